/* Stops retesting an ailing part once more would tell nothing new. Its healthy partners share its
 * bad links, but keep their claim to a retest of their other links. */
#include "cluster/retest.h"

#include "base/alloc.h"
#include "base/compiler.h"

#include <stdlib.h>

#define ENOUGH_FOR_HOST 12
#define ENOUGH_FOR_ALL 64

void triage_init(struct triage *triage, const struct cluster *cluster, const bool *suspects)
{
    *triage = (struct triage){.cluster = cluster,
                              .ailing = alloc_zeroed(cluster->rank_count, sizeof(bool)),
                              .host_streaks =
                                  alloc_zeroed(json_array_size(cluster->texts), sizeof(unsigned))};
    /* Over a third, since a rank that is slow one way has half of its links sound. */
    int *balances = alloc_zeroed(cluster->rank_count, sizeof *balances);
    for (size_t i = 0; i < cluster->link_count; i++) {
        balances[cluster->links[i].from] += suspects[i] ? 2 : -1;
        balances[cluster->links[i].to] += suspects[i] ? 2 : -1;
    }
    for (uint32_t rank = 0; rank < cluster->rank_count; rank++)
        triage->ailing[rank] = balances[rank] > 0;
    free(balances);
}

void triage_release(struct triage *triage)
{
    free(triage->host_streaks);
    free(triage->ailing);
}

static unsigned *host_streak(const struct triage *triage, unsigned rank)
{
    return &triage->host_streaks[triage->cluster->ranks[rank].host];
}

static bool has_ailing_end(const struct triage *triage, const struct link *link)
{
    return triage->ailing[link->from] || triage->ailing[link->to];
}

static bool is_settled(const struct triage *triage, unsigned rank)
{
    return triage->ailing[rank] && *host_streak(triage, rank) >= ENOUGH_FOR_HOST;
}

bool triage_wants(const struct triage *triage, const struct link *link)
{
    return triage->streaks[has_ailing_end(triage, link)] < ENOUGH_FOR_ALL &&
           (cluster_same_host(triage->cluster, link->from, link->to) ||
            (!is_settled(triage, link->from) && !is_settled(triage, link->to)));
}

void triage_note(struct triage *triage, const struct link *link, bool cleared)
{
    unsigned *streaks[] = {&triage->streaks[has_ailing_end(triage, link)],
                           host_streak(triage, link->from), host_streak(triage, link->to)};
    for (size_t i = 0; i < COUNT_OF(streaks); i++)
        *streaks[i] = cleared ? 0 : *streaks[i] + 1;
}
