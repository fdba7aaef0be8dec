/* The order of a run: survey, uplinks, rounds, checks within hosts, incast, soak, retests. */
#include "accept/campaign/steps.h"

#include "accept/judge/judge.h"
#include "accept/records.h"
#include "accept/schedule.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"

#include <stdlib.h>

/* Retests may take as many turns as all before them, and in a small cluster this many. */
#define LEAST_RETEST_TURNS 1000
#define JUDGEMENTS_MAX 40

void turn_add(struct turn *turn, struct sample sample)
{
    turn->samples = alloc_grow(turn->samples, turn->count, sizeof sample);
    turn->samples[turn->count++] = sample;
}

void campaign_write(struct campaign *campaign, json_t *record)
{
    if (campaign->write_failure.status == STATUS_OK)
        file_append_record(campaign->records, record, &campaign->write_failure);
    json_decref(record);
}

void campaign_keep(struct campaign *campaign, const struct sample *sample, uint32_t planned)
{
    struct cluster *cluster = campaign->cluster;
    struct sample *kept =
        planned == NO_SAMPLE ? cluster_add(cluster, *sample) : &cluster->samples[planned];
    if (planned != NO_SAMPLE) {
        *kept = *sample;
        kept->first = planned;
    }
    /* Millions of records are made only if somebody wants them. */
    if (campaign->records->path)
        campaign_write(campaign, cluster_sample_record(cluster, kept));
}

static bool records_are_safe(const struct campaign *campaign, struct error *error)
{
    if (campaign->write_failure.status != STATUS_OK)
        *error = campaign->write_failure;
    return campaign->write_failure.status == STATUS_OK;
}

bool campaign_measure(struct campaign *campaign, const struct turn *turn, struct error *error)
{
    campaign->cluster->turns++;
    for (size_t i = 0; i < turn->count; i++)
        turn->samples[i].turn = campaign->cluster->turns;
    bool measured = records_are_safe(campaign, error) &&
                    campaign->instrument.measure(campaign->instrument.context, turn, error);
    for (size_t i = 0; i < turn->count; i++)
        cluster_note_path(campaign->cluster, &turn->samples[i]);
    return measured;
}

/* Tells the instrument that as long will pass as this many samples take to judge. */
static void campaign_pause(const struct campaign *campaign, double samples)
{
    if (campaign->instrument.pause)
        campaign->instrument.pause(campaign->instrument.context,
                                   samples * JUDGING_SECONDS_A_SAMPLE);
}

void campaign_judge(struct campaign *campaign, struct verdict *verdict)
{
    campaign_pause(campaign, (double)campaign->cluster->sample_count);
    judge_cluster(campaign->cluster, campaign->criteria, verdict);
}

static void write_plan(struct campaign *campaign)
{
    campaign_write(campaign,
                   cluster_plan_record(campaign->cluster, criteria_describe(campaign->criteria)));
}

static bool finish_step(struct campaign *campaign, enum pending step)
{
    if (campaign->cluster->pending & step) {
        campaign->cluster->pending &= ~(unsigned)step;
        write_plan(campaign);
    }
    return true;
}

/* Where no switches are known, groups that the figures show are tested in their place. */
static bool load_inferred_uplinks(struct campaign *campaign, struct error *error)
{
    struct verdict verdict;
    if (campaign->fabric.knows_leaves || campaign->fabric.known_hosts < 2)
        return true;
    campaign_judge(campaign, &verdict);
    bool found = verdict.fabric.leaves_inferred;
    if (found) {
        grouping_set(&campaign->fabric.leaves, verdict.fabric.leaves.of,
                     campaign->cluster->rank_count);
        campaign->cluster->pending |= PENDING_UPLINKS;
        write_plan(campaign);
    }
    verdict_release(&verdict);
    return !found ||
           (loads_test_uplinks(campaign, error) && finish_step(campaign, PENDING_UPLINKS));
}

/* Doubts go before the routine, since their outcome decides which samples count. Once the turns
 * are spent, only what is about to be blamed is still measured again. */
static void queue_wishes(const struct campaign *campaign, const struct verdict *verdict,
                         bool is_late, struct queue *waiting)
{
    const struct cluster *cluster = campaign->cluster;
    for (int routine = 0; waiting->count == 0 && routine <= !campaign->plan.repeats_only_doubts;
         routine++)
        FOR_EACH (const struct wish, wish, verdict->wishes, verdict->wish_count)
            if (wish->routine == routine && (!is_late || verdict->grades[wish->like].blamed) &&
                sample_ends_are_fit(cluster, &cluster->samples[wish->like]))
                queue_add(waiting, *wish);
}

/* Measures what the judge wishes for, until it wishes for nothing or the turns are spent. */
static bool retest(struct campaign *campaign, struct error *error)
{
    const struct cluster *cluster = campaign->cluster;
    uint32_t last_turn =
        cluster->turns +
        (cluster->turns > LEAST_RETEST_TURNS ? cluster->turns : LEAST_RETEST_TURNS);
    struct queue waiting = {0};
    bool going = true;
    for (size_t i = 0, before = 0; going && i < JUDGEMENTS_MAX && cluster->sample_count > before;
         i++) {
        struct verdict verdict;
        before = cluster->sample_count;
        campaign_judge(campaign, &verdict);
        bool is_late = cluster->turns >= last_turn;
        waiting.count = 0;
        queue_wishes(campaign, &verdict, is_late, &waiting);
        if (verdict.wants_uplinks_again)
            going = loads_load_uplinks(campaign, error);
        for (unsigned leaf = 0; going && leaf < verdict.fabric.leaves.count; leaf++)
            if (verdict.uplinks[leaf].is_wished_alone)
                going = loads_load_uplink_alone(campaign, verdict.fabric.leaves.first[leaf], error);
        verdict_release(&verdict);
        while (going && waiting.count > 0 &&
               cluster->turns < last_turn + (is_late ? LEAST_RETEST_TURNS / 10 : 0)) {
            log_status("measuring again: %zu samples to go", waiting.count);
            going = turns_take(campaign, &waiting, TEST_RETEST, error);
        }
    }
    free(waiting.items);
    return going;
}

void campaign_plan(struct campaign *campaign)
{
    struct campaign_plan *plan = &campaign->plan;
    struct cluster *cluster = campaign->cluster;
    campaign_pause(campaign, (double)cluster->rank_count * cluster->rank_count);
    campaign->rounds = schedule_plan(cluster, plan->scope, plan->sample);
    fabric_init(&campaign->fabric, cluster);
    /* No link of a lone rack takes a port, so only a loopback tests those. */
    plan->loops_back |= plan->has_gpus && plan->scope & ~LINKS_INTRA &&
                        campaign->fabric.racks.count == 1 && campaign->fabric.hosts.count > 1;
    cluster->pending =
        (campaign->fabric.leaves.count > 1 && plan->scope & LINKS_INTER ? PENDING_UPLINKS : 0) |
        (plan->incast ? PENDING_INCAST : 0) |
        (plan->loops_back || (plan->has_gpus && plan->scope & LINKS_INTRA) ? PENDING_SELF_CHECKS
                                                                           : 0) |
        (plan->soak_seconds > 0 ? PENDING_SOAK : 0) | PENDING_RETESTS;
}

bool campaign_run(struct campaign *campaign, struct error *error)
{
    struct cluster *cluster = campaign->cluster;
    write_plan(campaign);
    bool going = loads_survey(campaign, error) &&
                 (!(cluster->pending & PENDING_UPLINKS) || loads_test_uplinks(campaign, error)) &&
                 finish_step(campaign, PENDING_UPLINKS);
    double soak_end = clock_seconds() + campaign->plan.soak_seconds;
    going = going && rounds_measure(campaign, error) && load_inferred_uplinks(campaign, error) &&
            loads_check_hosts(campaign, error) && finish_step(campaign, PENDING_SELF_CHECKS) &&
            loads_incast(campaign, error) && finish_step(campaign, PENDING_INCAST) &&
            rounds_soak(campaign, soak_end, error) && finish_step(campaign, PENDING_SOAK) &&
            retest(campaign, error) && finish_step(campaign, PENDING_RETESTS);
    log_clear_status();
    return records_are_safe(campaign, error) && going;
}

void campaign_release(struct campaign *campaign)
{
    fabric_release(&campaign->fabric);
    free(campaign->capacities);
}
