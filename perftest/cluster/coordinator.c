/* Measures the rounds, and then retests each suspect link alone. */
#include "cluster/coordinator.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "cluster/agent.h"
#include "cluster/records.h"
#include "cluster/retest.h"
#include "cluster/rounds.h"

#include <math.h>
#include <stdlib.h>

#define RETEST_CYCLES 3

static void write_record(struct coordinator *run, json_t *record)
{
    if (run->write_failure.status == STATUS_OK)
        file_append_record(run->records, record, &run->write_failure);
    json_decref(record);
}

static void write_rank(void *context, unsigned rank)
{
    struct coordinator *run = context;
    write_record(run, cluster_rank_record(run->cluster, rank));
}

static bool records_are_safe(const struct coordinator *run, struct error *error)
{
    if (run->write_failure.status != STATUS_OK)
        *error = run->write_failure;
    return run->write_failure.status == STATUS_OK;
}

void coordinator_print_schedule(const struct coordinator *run, FILE *stream)
{
    const struct cluster *cluster = run->cluster;
    for (size_t i = 0; i < cluster->link_count; i += 2) {
        const struct link *link = &cluster->links[i];
        if (i == 0 || link->round != link[-1].round)
            fprintf(stream, "%sround %u:", i ? "\n" : "", link->round + 1U);
        fprintf(stream, " %u-%u", link->from, link->to);
    }
    double turns = run->serial ? (double)cluster->link_count : 2.0 * run->rounds;
    fprintf(stream, "\n%u ranks, %zu pairs in %u rounds; expected time %s %s, without retests\n",
            cluster->rank_count, cluster->link_count / 2, run->rounds,
            run->spec->length.seconds > 0 ? "about" : "more than",
            units_seconds(turns * agent_seconds_per_link(run->spec)).text);
}

/* A pair's two directions lie side by side, and are measured one after the other. */
static bool measure_pairs(struct coordinator *run, struct link *links, size_t pairs,
                          struct error *error)
{
    for (size_t direction = 0; direction < 2; direction++) {
        if (!rounds_measure(&run->members, links + direction, pairs, 2, true, error))
            return false;
        for (size_t i = 0; i < pairs; i++)
            write_record(run, cluster_link_record(run->cluster, &links[2 * i + direction]));
    }
    return records_are_safe(run, error);
}

static bool measure_rounds(struct coordinator *run, struct error *error)
{
    struct cluster *cluster = run->cluster;
    double started = clock_seconds();
    for (size_t done = 0, end; done < cluster->link_count; done = end) {
        struct link *first = &cluster->links[done];
        for (end = done + 2; !run->serial && end < cluster->link_count &&
                             cluster->links[end].round == first->round;)
            end += 2;
        double each = done ? (clock_seconds() - started) / (double)done
                           : 2 * agent_seconds_per_link(run->spec) / (double)end;
        log_status("round %u of %u, about %s left", first->round + 1U, run->rounds,
                   units_seconds(each * (double)(cluster->link_count - done)).text);
        if (!measure_pairs(run, first, (end - done) / 2, error))
            return false;
    }
    return true;
}

static void keep_best(struct speed *best, const struct speed *sample)
{
    best->bytes_per_second = fmaxf(best->bytes_per_second, sample->bytes_per_second);
    if (sample->latency > 0 && (best->latency == 0 || sample->latency < best->latency))
        best->latency = sample->latency;
}

static bool measure_alone(struct coordinator *run, const struct link *link, bool with_latency,
                          struct link *trial, struct error *error)
{
    *trial = (struct link){.from = link->from, .to = link->to};
    return rounds_measure(&run->members, trial, 1, 1, with_latency, error);
}

/* Measures the suspect and a healthy reference link in turn, so that whatever slows the whole
 * machine slows both. Noise only ever slows a link, so the best figure of each counts. */
static bool retest(struct coordinator *run, struct link *link, const struct assessment *assessment,
                   struct error *error)
{
    bool with_latency = assessment->bases[LINK_LATENCY] != BASIS_NONE;
    for (int cycle = 0;
         cycle < RETEST_CYCLES && !link_retest_clears(link, assessment, run->criteria); cycle++) {
        struct link trial;
        if (!measure_alone(run, link, with_latency, &trial, error))
            return false;
        link->retest = trial.state;
        if (trial.state != LINK_MEASURED) {
            link->text = trial.text;
            break;
        }
        keep_best(&link->alone, &trial.speed);
        if (assessment->reference_link == NO_LINK)
            continue;
        struct link *reference = &run->cluster->links[assessment->reference_link];
        if (!measure_alone(run, reference, with_latency, &trial, error))
            return false;
        /* A wrong payload counts wherever it shows. */
        if (trial.state == LINK_CORRUPT) {
            reference->state = LINK_CORRUPT;
            reference->text = trial.text;
            write_record(run, cluster_link_record(run->cluster, reference));
        }
        keep_best(&link->reference, &trial.speed);
    }
    write_record(run, cluster_retest_record(run->cluster, link));
    return records_are_safe(run, error);
}

static bool is_suspect(const struct coordinator *run, const struct link *link,
                       const struct assessment *assessment)
{
    return assessment->flaws & (FLAW_BANDWIDTH | FLAW_LATENCY | FLAW_DISAGREES) &&
           link->state == LINK_MEASURED && members_is_fit(&run->members, link->from) &&
           members_is_fit(&run->members, link->to);
}

static bool retest_suspects(struct coordinator *run, struct error *error)
{
    struct cluster *cluster = run->cluster;
    struct assessment *assessments = link_check_all(cluster, run->criteria);
    bool *suspects = alloc_zeroed(cluster->link_count, sizeof *suspects), going = true;
    size_t count = 0, seen = 0;
    struct retest_plan retest_plan;
    for (size_t i = 0; i < cluster->link_count; i++)
        count += suspects[i] = is_suspect(run, &cluster->links[i], &assessments[i]);
    retest_plan_init(&retest_plan, cluster, suspects);
    for (size_t i = 0; going && i < cluster->link_count; i++) {
        struct link *link = &cluster->links[i];
        seen += suspects[i];
        /* Asked again, since a rank can die during the retests. */
        if (!is_suspect(run, link, &assessments[i]) || !retest_plan_wants(&retest_plan, link))
            continue;
        log_status("retesting suspect %zu of %zu alone: %u -> %u", seen, count, link->from,
                   link->to);
        going = retest(run, link, &assessments[i], error);
        retest_plan_note(&retest_plan, link,
                         link_retest_clears(link, &assessments[i], run->criteria));
    }
    retest_plan_release(&retest_plan);
    free(suspects);
    free(assessments);
    return going;
}

bool coordinator_measure(struct coordinator *run, struct error *error)
{
    run->members.on_fault = write_rank;
    run->members.context = run;
    for (unsigned rank = 0; rank < run->cluster->rank_count; rank++)
        write_rank(run, rank);
    bool measured =
        records_are_safe(run, error) && measure_rounds(run, error) && retest_suspects(run, error);
    log_clear_status();
    return measured;
}
