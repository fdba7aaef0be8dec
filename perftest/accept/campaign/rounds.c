/* Measures the planned links: once, and in a soak again and again. */
#include "accept/campaign/steps.h"
#include "accept/judge/constants.h"
#include "accept/judge/judge.h"
#include "accept/schedule.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"

#include <math.h>
#include <stdlib.h>

/* A round with a failure that takes this long has waited for a time-out. */
#define COSTLY_SECONDS 1

/* The planned links are the first samples, round by round. */
static size_t round_end(const struct cluster *cluster, size_t start)
{
    size_t end = start;
    while (end < cluster->link_count &&
           cluster->samples[end].round == cluster->samples[start].round)
        end++;
    return end;
}

/* Each link of a part that is known to fail would cost a time-out. */
static void give_up_doomed_links(struct campaign *campaign, size_t start)
{
    struct cluster *cluster = campaign->cluster;
    struct verdict verdict;
    campaign_judge(campaign, &verdict);
    FOR_EACH (struct sample, link, cluster->samples + start, cluster->link_count - start)
        link->reason = verdict_dooms(&verdict, link)
                           ? cluster_intern(cluster, "all links like it had failed")
                           : 0;
    verdict_release(&verdict);
}

static bool note_failure(const struct cluster *cluster, size_t start, size_t end)
{
    FOR_EACH (const struct sample, link, cluster->samples + start, end - start) {
        if (link->state == LINK_FAILED) {
            log_note("link %u -> %u failed: %s", link->from, link->to,
                     cluster_text(cluster, link->reason));
            return true;
        }
    }
    return false;
}

static bool measure_round(struct campaign *campaign, size_t start, size_t end,
                          enum sample_test test, struct error *error)
{
    struct cluster *cluster = campaign->cluster;
    struct queue waiting = {0};
    double started = clock_seconds();
    bool going = true;
    for (uint32_t i = (uint32_t)start; i < end; i++) {
        struct sample *link = &cluster->samples[i];
        if (test == TEST_ROUND && !sample_ends_are_fit(cluster, link))
            link->reason = cluster_intern(cluster, "one of its ranks could not take part");
        if (test == TEST_ROUND && link->reason)
            campaign_keep(campaign, link, i);
        else if (test == TEST_ROUND ||
                 (link->state == LINK_MEASURED && sample_ends_are_fit(cluster, link)))
            queue_add(&waiting, (struct wish){.like = i});
    }
    while (going && waiting.count > 0)
        going = turns_take(campaign, &waiting, test, error);
    free(waiting.items);
    if (going && test == TEST_ROUND && note_failure(cluster, start, end) &&
        clock_seconds() - started >
            COSTLY_SECONDS + (double)cluster->link_count * JUDGING_SECONDS_A_SAMPLE / 10)
        give_up_doomed_links(campaign, end);
    return going;
}

static bool measure_rounds(struct campaign *campaign, enum sample_test test, double deadline,
                           struct error *error)
{
    const struct cluster *cluster = campaign->cluster;
    double started = clock_seconds();
    bool going = true;
    for (size_t start = 0, end; going && start < cluster->link_count && clock_seconds() < deadline;
         start = end) {
        double left = test == TEST_ROUND ? (clock_seconds() - started) / (double)start *
                                               (double)(cluster->link_count - start)
                                         : deadline - clock_seconds();
        end = round_end(cluster, start);
        log_status("%sround %u of %u%s%s",
                   test == TEST_ROUND ? "" : "soak: ", cluster->samples[start].round + 1U,
                   campaign->rounds, isfinite(left) ? ", time left: " : "",
                   isfinite(left) ? units_seconds(left).text : "");
        going = measure_round(campaign, start, end, test, error);
    }
    return going;
}

static double count_turns(const struct campaign *campaign, bool of_network)
{
    const struct cluster *cluster = campaign->cluster;
    struct queue waiting = {0}, turn = {0};
    size_t turns = 0;
    for (size_t start = 0, end; start < cluster->link_count; start = end) {
        for (end = round_end(cluster, start); start < end; start++)
            if (!of_network || sample_zone(cluster, &cluster->samples[start]) == ZONE_NETWORK)
                queue_add(&waiting, (struct wish){.like = (uint32_t)start});
        for (; waiting.count > 0 && !campaign->plan.serial; turns++)
            turns_fill(campaign, &waiting, &turn);
    }
    free(waiting.items);
    free(turn.items);
    return (double)(turns + waiting.count);
}

struct turn_counts campaign_count_turns(const struct campaign *campaign)
{
    const struct cluster *cluster = campaign->cluster;
    const struct campaign_plan *plan = &campaign->plan;
    const struct grouping *hosts = &campaign->fabric.hosts;
    double ends = 0, each = ceil((double)cluster->rank_count / hosts->count);
    bool has_gpus = plan->has_gpus && plan->scope & LINKS_INTRA;
    FOR_EACH (const struct sample, link, cluster->samples, cluster->link_count)
        ends += 2 * (sample_zone(cluster, link) == ZONE_NETWORK);
    double repeats = ends > 0 && !plan->repeats_only_doubts
                         ? SAMPLES_A_NIC * campaign->fabric.nics.count / ends - 1
                         : 0;
    double host_turns = plan->serial ? hosts->count : 1;
    return (struct turn_counts){
        count_turns(campaign, false), repeats > 0 ? repeats * count_turns(campaign, true) : 0,
        host_turns * each * (2 * has_gpus + plan->loops_back),
        host_turns * 2 * has_gpus + (cluster->pending & PENDING_UPLINKS ? 2 : 0) +
            (plan->incast ? fmax(host_turns, fmin(hosts->count, plan->incast + 1)) : 0)};
}

bool rounds_soak(struct campaign *campaign, double end, struct error *error)
{
    const struct cluster *cluster = campaign->cluster;
    bool going = true;
    for (uint32_t before = 0; going && clock_seconds() < end && cluster->turns > before;) {
        before = cluster->turns;
        going = measure_rounds(campaign, TEST_SOAK, end, error);
    }
    return going;
}

bool rounds_measure(struct campaign *campaign, struct error *error)
{
    return measure_rounds(campaign, TEST_ROUND, INFINITY, error);
}
