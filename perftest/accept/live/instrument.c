/* Pairs ranks up, starts them together, and takes their figures. */
#include "accept/live/instrument.h"

#include "accept/live/cases.h"
#include "accept/records.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "control/messages.h"
#include "job/flows.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define COUNTERS_SECONDS 5
/* Once links are known to be quick, one need not be silent for long to be given up. That goes all
 * the more for a rank whose links keep failing, each of which would hold up a whole turn. */
#define SHORT_TIMEOUT 8
#define SHORTEST_TIMEOUT 2
#define FAILURES_IN_A_ROW 3
#define TURNS_OF_PATIENCE 5

/* How far one link of a turn has come. */
struct trial {
    enum {
        TRIAL_LEFT_OUT,
        TRIAL_GOING,
        TRIAL_ENDED
    } state;
    double timeout, latency, longest_stall, seconds, pass_seconds;
};

static double timeout_for(const struct job_instrument *instrument, unsigned rank, unsigned target)
{
    double timeout = instrument->ranks->timeout;
    bool keeps_failing = instrument->failures[rank] >= FAILURES_IN_A_ROW ||
                         instrument->failures[target] >= FAILURES_IN_A_ROW;
    if (!instrument->may_shorten_timeout || instrument->usual_seconds == 0)
        return timeout;
    return fmin(timeout, ceil(fmax(keeps_failing ? SHORTEST_TIMEOUT : SHORT_TIMEOUT,
                                   TURNS_OF_PATIENCE * instrument->usual_seconds)));
}

static struct meeting meeting_for(const struct job_instrument *instrument, unsigned rank,
                                  unsigned target)
{
    return ranks_meeting(instrument->ranks, rank, target, timeout_for(instrument, rank, target));
}

static void request_servers(struct job_instrument *instrument, const struct turn *turn)
{
    FOR_EACH (const struct sample, link, turn->samples, turn->count)
        if (link->from != link->to && sample_ends_are_fit(instrument->campaign->cluster, link))
            ranks_request(instrument->ranks, link->to,
                          &(struct request){REQUEST_SERVE, .meeting = meeting_for(
                                                               instrument, link->to, link->to)});
}

/* Sends `request` to the sender of each link that is still going, and notes their answers. A link
 * has ended once it has failed, or its last case is closed. This takes over the request's spec. */
static bool take_step(struct job_instrument *instrument, const struct turn *turn,
                      struct trial *trials, struct request request, struct error *error)
{
    const struct cluster *cluster = instrument->campaign->cluster;
    for (size_t i = 0; i < turn->count; i++) {
        const struct sample *link = &turn->samples[i];
        request.meeting = meeting_for(instrument, link->from, link->to);
        trials[i].timeout = request.meeting.timeout;
        if (link->test == TEST_LOOPBACK)
            TEXT_COPY(request.nic, cluster_text(cluster, link->devices[0]));
        if (trials[i].state == TRIAL_GOING)
            ranks_request(instrument->ranks, link->from, &request);
    }
    json_decref(request.spec);
    bool going = ranks_wait(instrument->ranks, false, error);
    for (size_t i = 0; i < turn->count; i++) {
        struct trial *trial = &trials[i];
        struct answer answer;
        struct error ignored;
        if (trial->state != TRIAL_GOING)
            continue;
        bool is_fine =
            ranks_answer(instrument->ranks, turn->samples[i].from, &answer,
                         request.goes_to_close ? result_wire : NULL, &instrument->result, &ignored);
        if (is_fine && request.has_sequel)
            trial->latency = instrument->result.row.percentile;
        else if (!is_fine || request.goes_to_close)
            trial->state = TRIAL_ENDED;
        trial->longest_stall = fmax(trial->longest_stall, answer.longest_stall);
        trial->seconds += answer.seconds;
        trial->pass_seconds += answer.pass_seconds;
    }
    return going;
}

/* Small messages go first, so that a path which drops only large frames is seen as that. The timed
 * runs of a turn's links start together, once all have warmed up. */
static bool take_steps(struct job_instrument *instrument, const struct turn *turn,
                       struct trial *trials, struct error *error)
{
    const struct spec *spec = instrument->spec;
    enum sample_test test = turn->samples->test;
    request_servers(instrument, turn);
    return (!test_is_of_link(test) ||
            take_step(instrument, turn, trials,
                      (struct request){REQUEST_OPEN, .spec = cases_latency(spec),
                                       .goes_to_close = true, .has_sequel = true},
                      error)) &&
           take_step(instrument, turn, trials,
                     (struct request){REQUEST_OPEN, .spec = cases_bandwidth(spec, test),
                                      .goes_to_close = test_is_check(test)},
                     error) &&
           take_step(instrument, turn, trials,
                     (struct request){REQUEST_PASS, .goes_to_close = true}, error) &&
           ranks_wait(instrument->ranks, true, error);
}

static text_id intern_names(struct cluster *cluster, const struct transports *used,
                            enum name_part part)
{
    char names[1024];
    transports_join(used, part, ",", names, sizeof names);
    return cluster_intern(cluster, names);
}

/* Devices differ from rank to rank by design, so the transports' names are kept apart from them. */
static void take_path(struct cluster *cluster, const struct path *path, struct sample *link)
{
    link->transports = intern_names(cluster, &path->transports[ROLE_CLIENT], NAME_TRANSPORT);
    link->protocol = cluster_intern(cluster, path->protocol);
    link->staging = (uint8_t)path->staging;
    link->kind = cluster_intern(cluster, path->link);
    link->width = path->has_link_width ? (uint16_t)(path->link_width + 1) : 0;
    for (int role = ROLE_CLIENT; role <= ROLE_SERVER; role++)
        if (!link->devices[role])
            link->devices[role] = intern_names(cluster, &path->transports[role], NAME_DEVICE);
}

/* A test that UCX does not offer, or that the job's set-up prevents, says nothing about the link,
 * which stays unmeasured. The rank keeps the latter, so that no such run can pass. */
static void take_failure(struct campaign *campaign, struct error *outcome, struct sample *link)
{
    struct rank *rank = &campaign->cluster->ranks[link->from];
    link->reason = cluster_intern(campaign->cluster, outcome->text);
    if (!status_is_skip(outcome->status)) {
        link->state = outcome->status == STATUS_CHECK_FAILED ? LINK_CORRUPT : LINK_FAILED;
    } else if (outcome->status == STATUS_UNAVAILABLE && link->from != link->to && !rank->obstacle) {
        rank->obstacle = link->reason;
        campaign_write(campaign, cluster_rank_record(campaign->cluster, link->from));
    }
}

static struct counter_rise *counter_of(struct cluster *cluster, struct rank *rank, const char *name)
{
    text_id text = cluster_intern(cluster, name);
    FOR_EACH (struct counter_rise, counter, rank->counters, rank->counter_count)
        if (counter->name == text)
            return counter;
    rank->counters = alloc_resize(rank->counters, rank->counter_count + 1, sizeof *rank->counters);
    rank->counters[rank->counter_count] = (struct counter_rise){.name = text};
    return &rank->counters[rank->counter_count++];
}

/* A GPU's counters can be read only by a measuring process, and its PCIe speed only under load. */
static void keep_gpu_state(struct campaign *campaign, const struct readings *readings,
                           unsigned number, bool was_loaded)
{
    struct cluster *cluster = campaign->cluster;
    struct rank *rank = &cluster->ranks[number];
    const struct ceiling *ceiling = &readings->route.ceiling;
    const char *pci = cluster_text(cluster, rank->pci), *state = strstr(ceiling->state, "PCIe Gen");
    bool is_slowed = *pci && was_loaded && ceiling->degraded && !ceiling->is_gpu_link && state &&
                     strstr(ceiling->device, pci) && !rank->slowed_pcie;
    bool has_changed = is_slowed;
    if (is_slowed)
        rank->slowed_pcie = cluster_intern(cluster, state);
    FOR_EACH (const struct device_counter, counter, readings->counters, readings->counter_count) {
        if (*pci && text_starts_with(counter->name, pci) && counter->rise > 0 &&
            counter_is_of_port(counter->name)) {
            counter_of(cluster, rank, counter->name)->rise += counter->rise;
            has_changed = true;
        }
    }
    if (has_changed)
        campaign_write(campaign, cluster_rank_record(cluster, number));
}

static void take_figures(struct job_instrument *instrument, const struct trial *trial,
                         struct sample *link)
{
    struct cluster *cluster = instrument->campaign->cluster;
    const struct result *result = &instrument->result;
    struct answer answer;
    struct error outcome;
    if (!ranks_answer(instrument->ranks, link->from, &answer, result_wire, &instrument->result,
                      &outcome)) {
        if (trial->latency > 0 && answer.last_stall >= trial->timeout / 2 && !result->has_path)
            error_set(&outcome, STATUS_BROKEN,
                      "small messages pass, and large ones stall for %g s. Check the MTU of both "
                      "ports, and of the switch ports between them",
                      trial->timeout);
        take_failure(instrument->campaign, &outcome, link);
        return;
    }
    if (link->test == TEST_LOOPBACK &&
        transports_count_among(&result->path.transports[ROLE_CLIENT], "ib") == 0) {
        link->reason = cluster_intern(cluster, "UCX did not send it through the port");
        return;
    }
    /* A link has one direction, and the sum of both would hide a slow one. */
    const struct figures *figures = instrument->spec->bidirectional && link->from != link->to
                                        ? &result->directions[ROLE_CLIENT]
                                        : &result->row.overall;
    link->state = LINK_MEASURED;
    take_path(cluster, &result->path, link);
    link->speed = (struct speed){(float)figures->bytes_per_second, (float)trial->latency};
    link->ceiling = (float)cases_ceiling(instrument->spec, link->test, result);
    /* A copy's one process reads both GPUs. */
    bool reads_both = link->from != link->to && result->path.is_copy;
    for (int end = 0; end < (link->from == link->to ? 1 : 2); end++)
        keep_gpu_state(instrument->campaign, &result->readings[end && !reads_both],
                       end ? link->to : link->from, link->ceiling > 0);
    if (link->from == link->to)
        return;
    link->stall = (float)trial->longest_stall;
    instrument->setup_seconds =
        fmax(instrument->setup_seconds, trial->seconds - trial->pass_seconds);
    if (trial->longest_stall < 1)
        instrument->usual_seconds = fmax(instrument->usual_seconds, trial->seconds);
    const struct device_counter *resent = cases_retransmissions(result);
    if (resent) {
        link->counter = cluster_intern(cluster, resent->name);
        link->retransmissions = (uint32_t)resent->rise;
    }
}

/* The other counters show retransmissions, which are put down to the link at hand. */
static bool keep_port_counters(struct cluster *cluster, const struct readings *readings,
                               struct rank *rank)
{
    bool has_risen = false;
    FOR_EACH (const struct device_counter, counter, readings->counters, readings->counter_count) {
        if (!counter->shows_fault || !counter_is_of_port(counter->name))
            continue;
        struct counter_rise *known = counter_of(cluster, rank, counter->name);
        has_risen |= counter->rise > known->rise;
        known->rise = counter->rise;
    }
    return has_risen;
}

bool instrument_read_counters(struct job_instrument *instrument, struct error *error)
{
    struct cluster *cluster = instrument->campaign->cluster;
    struct readings *readings = instrument->result.readings;
    instrument->counters_read_at = clock_seconds();
    for (unsigned rank = 0; rank < cluster->rank_count; rank++)
        if (!cluster->ranks[rank].fault)
            ranks_request(instrument->ranks, rank, &(struct request){.kind = REQUEST_COUNTERS});
    if (!ranks_wait(instrument->ranks, true, error))
        return false;
    for (unsigned number = 0; number < cluster->rank_count; number++) {
        struct rank *rank = &cluster->ranks[number];
        struct answer answer;
        struct error ignored;
        if (rank->fault ||
            !ranks_answer(instrument->ranks, number, &answer, readings_wire, readings, &ignored))
            continue;
        /* The time is written anew as it grows by half, since errors are judged by the hour. */
        bool is_stale = rank->counter_count > 0 && answer.seconds > 1.5 * rank->seconds;
        if (!keep_port_counters(cluster, readings, rank) && !is_stale)
            continue;
        rank->seconds = (float)answer.seconds;
        campaign_write(instrument->campaign, cluster_rank_record(cluster, number));
    }
    return true;
}

static void count_failure(struct job_instrument *instrument, const struct sample *link)
{
    for (int end = 0; end < 2 && link->state != LINK_PLANNED; end++) {
        uint16_t *failures = &instrument->failures[end ? link->to : link->from];
        *failures = link->state == LINK_FAILED ? *failures + (*failures < FAILURES_IN_A_ROW) : 0;
    }
}

struct streamed_turn {
    const struct job_instrument *instrument;
    struct sample **links;
};

static void take_flow(void *context, size_t flow, enum role role, struct result *result,
                      json_t *record)
{
    const struct streamed_turn *turn = context;
    struct sample *link = turn->links[flow];
    (void)record;
    keep_gpu_state(turn->instrument->campaign, &result->readings[role],
                   pattern_rank_of(result->spec,
                                   (struct pattern_flow){.from = link->from, .to = link->to}, role),
                   true);
    if (!result->measured)
        return;
    link->state = LINK_MEASURED;
    take_path(turn->instrument->campaign->cluster, &result->path, link);
    link->speed.bytes_per_second = (float)result->row.overall.bytes_per_second;
    link->ceiling = (float)cases_ceiling(turn->instrument->spec, link->test, result);
}

/* What a flow between hosts can expect, by the fastest link so far and the busiest rank; or 0. */
static double flow_rate(const struct cluster *cluster, const struct turn *turn)
{
    unsigned(*flows)[2] = alloc_zeroed(cluster->rank_count, sizeof *flows);
    double best = 0, most = 1;
    FOR_EACH (const struct sample, flow, turn->samples, turn->count)
        most = fmax(most, fmax(++flows[flow->from][0], ++flows[flow->to][1]));
    free(flows);
    FOR_EACH (const struct sample, link, cluster->samples, cluster->sample_count)
        if (link->test <= TEST_SURVEY && sample_reach(cluster, link) == REACH_INTER)
            best = fmax(best, link->speed.bytes_per_second);
    return sample_reach(cluster, turn->samples) == REACH_INTER ? best / most : 0;
}

/* The flows fail together, which says nothing about any one of them. So they stay unmeasured. */
static bool stream(struct job_instrument *instrument, const struct turn *turn, struct error *error)
{
    struct cluster *cluster = instrument->campaign->cluster;
    struct spec *spec =
        cases_streamed(instrument->spec, turn->samples->test, flow_rate(cluster, turn));
    struct pattern_flow *items = alloc_zeroed(turn->count, sizeof *items);
    struct streamed_turn streamed = {instrument,
                                     alloc_zeroed(turn->count, sizeof(struct sample *))};
    struct flows flows = {instrument->ranks, spec, items, 0, take_flow, &streamed};
    struct error outcome = {STATUS_BROKEN, "one of its ranks could not take part"};
    FOR_EACH (struct sample, link, turn->samples, turn->count) {
        streamed.links[flows.count] = link;
        items[flows.count] = (struct pattern_flow){.from = link->from, .to = link->to};
        flows.count += sample_ends_are_fit(cluster, link);
    }
    bool measured = flows.count > 0 && flows_stream(&flows, &outcome);
    bool is_corrupt = outcome.status == STATUS_CHECK_FAILED && !instrument->ranks->is_past_deadline;
    FOR_EACH (struct sample, link, turn->samples, measured ? 0 : turn->count) {
        link->state = is_corrupt ? LINK_CORRUPT : LINK_PLANNED;
        link->reason = cluster_intern(cluster, outcome.text);
    }
    free(streamed.links);
    free(items);
    free(spec);
    return ranks_wait(instrument->ranks, true, error) &&
           instrument_read_counters(instrument, error);
}

static bool measure(void *context, const struct turn *turn, struct error *error)
{
    struct job_instrument *instrument = context;
    struct cluster *cluster = instrument->campaign->cluster;
    const struct line *lines = instrument->ranks->job.lines;
    if (cases_share(turn->samples->test))
        return stream(instrument, turn, error);
    struct trial *trials = alloc_zeroed(turn->count, sizeof *trials);
    bool is_clean = true;
    instrument->ranks->turns++;
    instrument->setup_seconds = 0;
    for (size_t i = 0; i < turn->count; i++)
        trials[i].state =
            sample_ends_are_fit(cluster, &turn->samples[i]) ? TRIAL_GOING : TRIAL_LEFT_OUT;
    bool going = take_steps(instrument, turn, trials, error);
    /* At the deadline the finished links count. After a signal, a failure may be its effect. */
    for (size_t i = 0; i < turn->count && (going || instrument->ranks->is_past_deadline); i++) {
        struct sample *link = &turn->samples[i];
        if (!sample_ends_are_fit(cluster, link))
            link->reason = cluster_intern(cluster, "one of its ranks could not take part");
        else if (trials[i].state == TRIAL_ENDED && lines[link->from].frame && !lines[link->to].loss)
            take_figures(instrument, &trials[i], link);
        count_failure(instrument, link);
        is_clean &= link->state == LINK_MEASURED && link->stall < 1;
    }
    free(trials);
    return going &&
           ((is_clean && clock_seconds() < instrument->counters_read_at + COUNTERS_SECONDS) ||
            instrument_read_counters(instrument, error));
}

static void pause_ranks(void *context, double seconds)
{
    if (seconds > 0.1)
        job_pause(&((struct job_instrument *)context)->ranks->job, seconds);
}

struct instrument instrument_of(struct job_instrument *instrument)
{
    instrument->counters_read_at = clock_seconds();
    return (struct instrument){instrument, measure, pause_ranks};
}
