/* Stops retesting a degraded host's links once enough of them in a row were confirmed bad. The
 * hosts at the other ends of those links still get their other suspect links retested. */
#include "cluster/retest.h"

#include "base/alloc.h"
#include "base/compiler.h"

#include <stdlib.h>

#define ENOUGH_FOR_HOST 12
#define ENOUGH_FOR_ALL 64

void retest_plan_init(struct retest_plan *retest_plan, const struct cluster *cluster,
                      const bool *suspects)
{
    *retest_plan =
        (struct retest_plan){.cluster = cluster,
                             .degraded = alloc_zeroed(cluster->rank_count, sizeof(bool)),
                             .host_streaks = alloc_zeroed(cluster->texts.count, sizeof(unsigned))};
    /* Degraded means over a third suspect: a rank that is slow one way has only half bad. */
    int *balances = alloc_zeroed(cluster->rank_count, sizeof *balances);
    for (size_t i = 0; i < cluster->link_count; i++) {
        balances[cluster->links[i].from] += suspects[i] ? 2 : -1;
        balances[cluster->links[i].to] += suspects[i] ? 2 : -1;
    }
    for (uint32_t rank = 0; rank < cluster->rank_count; rank++)
        retest_plan->degraded[rank] = balances[rank] > 0;
    free(balances);
}

void retest_plan_release(struct retest_plan *retest_plan)
{
    free(retest_plan->host_streaks);
    free(retest_plan->degraded);
}

static unsigned *host_streak(const struct retest_plan *retest_plan, unsigned rank)
{
    return &retest_plan->host_streaks[retest_plan->cluster->ranks[rank].host];
}

static bool has_degraded_end(const struct retest_plan *retest_plan, const struct link *link)
{
    return retest_plan->degraded[link->from] || retest_plan->degraded[link->to];
}

static bool is_confirmed(const struct retest_plan *retest_plan, unsigned rank)
{
    return retest_plan->degraded[rank] && *host_streak(retest_plan, rank) >= ENOUGH_FOR_HOST;
}

bool retest_plan_wants(const struct retest_plan *retest_plan, const struct link *link)
{
    return retest_plan->streaks[has_degraded_end(retest_plan, link)] < ENOUGH_FOR_ALL &&
           (cluster_same_host(retest_plan->cluster, link->from, link->to) ||
            (!is_confirmed(retest_plan, link->from) && !is_confirmed(retest_plan, link->to)));
}

void retest_plan_note(struct retest_plan *retest_plan, const struct link *link, bool cleared)
{
    unsigned *streaks[] = {&retest_plan->streaks[has_degraded_end(retest_plan, link)],
                           host_streak(retest_plan, link->from),
                           host_streak(retest_plan, link->to)};
    for (size_t i = 0; i < COUNT_OF(streaks); i++)
        *streaks[i] = cleared ? 0 : *streaks[i] + 1;
}
