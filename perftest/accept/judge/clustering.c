/* Where no switch is known, finds groups of hosts that act as leaves, by correlation clustering.
 * A fast link draws two hosts together, and a slow or lossy one keeps them
 * apart. Slow links weigh more, because a link across a busy uplink is fast whenever it runs alone.
 */
#include "accept/judge/stages.h"
#include "base/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PASSES_MAX 8
/* The table of weights is quadratic. */
#define HOSTS_MAX 4096

struct clustering {
    unsigned hosts;
    int32_t *weights; /* for each pair of hosts */
    unsigned *groups; /* by host */
    int64_t *pulls;   /* by group */
};

/* SLOW_WEIGHT for a link that shows `sign`, 1 for one that does not, and 0 if it says nothing. */
static int weight_of(const struct verdict *verdict, const struct sample *link, enum symptom sign)
{
    const struct grade *grade = grade_of(verdict, link);
    if (link->test != TEST_ROUND || grade->peers == 0 || link->retired ||
        sample_zone(verdict->cluster, link) != ZONE_NETWORK)
        return 0;
    double least = grade->peers * (1 - verdict->criteria->tolerances[LINK_BANDWIDTH]);
    bool shows =
        sign == SYMPTOM_SLOW ? link->speed.bytes_per_second < least : grade_has(grade, sign);
    return shows ? SLOW_WEIGHT : 1;
}

/* Moves one host, or with `whole_group` its group, to the group that draws it most. */
static bool move(struct clustering *clustering, unsigned host, bool whole_group)
{
    unsigned own = clustering->groups[host], best = own, hosts = clustering->hosts;
    memset(clustering->pulls, 0, hosts * sizeof *clustering->pulls);
    for (unsigned mover = 0; mover < hosts; mover++)
        if (whole_group ? clustering->groups[mover] == own : mover == host)
            for (unsigned other = 0; other < hosts; other++)
                clustering->pulls[clustering->groups[other]] +=
                    clustering->weights[(size_t)mover * hosts + other];
    if (whole_group)
        clustering->pulls[own] = 0;
    for (unsigned group = 0; group < hosts; group++)
        best = clustering->pulls[group] > clustering->pulls[best] ? group : best;
    for (unsigned mover = 0; mover < hosts; mover++)
        if (whole_group ? clustering->groups[mover] == own : mover == host)
            clustering->groups[mover] = best;
    return best != own;
}

static void settle(struct clustering *clustering)
{
    bool *tried = alloc_zeroed(clustering->hosts, sizeof *tried), moved = true;
    for (unsigned host = 0; host < clustering->hosts; host++)
        clustering->groups[host] = host;
    for (int pass = 0; moved && pass < PASSES_MAX; pass++) {
        moved = false;
        memset(tried, 0, clustering->hosts * sizeof *tried);
        for (unsigned host = 0; host < clustering->hosts; host++)
            moved |= move(clustering, host, false);
        for (unsigned host = 0; host < clustering->hosts; host++) {
            if (!tried[clustering->groups[host]])
                moved |= move(clustering, host, true);
            tried[clustering->groups[host]] = true;
        }
    }
    free(tried);
}

/* A slow host is fast to nobody, and ends up alone. It is no switch, so it joins a neighbour, whose
 * switch it most likely shares. Returns the number of groups with several hosts. */
static unsigned absorb_loners(struct clustering *clustering, bool *loners)
{
    unsigned *sizes = alloc_zeroed(clustering->hosts, sizeof *sizes), count = 0, neighbour = 0;
    for (unsigned host = 0; host < clustering->hosts; host++)
        count += ++sizes[clustering->groups[host]] == 2;
    for (unsigned host = clustering->hosts; host-- > 0;)
        if (!(loners[host] = sizes[clustering->groups[host]] < 2))
            neighbour = clustering->groups[host];
    for (unsigned host = 0; host < clustering->hosts; host++)
        neighbour = clustering->groups[host] = loners[host] ? neighbour : clustering->groups[host];
    free(sizes);
    return count;
}

/* Noise can be cut into groups too, but not into ones that leave nearly all slow links between.
 * A healthy network may lose packets on half of its links, so loss must also beat the best cut that
 * chance would offer. */
static bool is_clear(const struct verdict *verdict, enum symptom sign, const unsigned *groups,
                     unsigned group_count, const bool *loners)
{
    const struct fabric *fabric = &verdict->fabric;
    double counts[2][2] = {{0}}; /* between groups or not; slow or not */
    FOR_EACH_SAMPLE (link, fabric->cluster) {
        unsigned from = fabric->hosts.of[link->from], to = fabric->hosts.of[link->to];
        int weight = weight_of(verdict, link, sign);
        if (weight != 0 && !loners[from] && !loners[to])
            counts[groups[from] != groups[to]][weight < 0]++;
    }
    double inside = counts[0][1] / (counts[0][0] + counts[0][1]);
    double between = counts[1][1] / (counts[1][0] + counts[1][1]);
    if (sign == SYMPTOM_LOSSY &&
        odds_gain_over_rest(counts[1][1], counts[1][0], counts[0][1], counts[0][0]) <
            ODDS_TO_BLAME + fabric->hosts.count * log(group_count))
        return false;
    return counts[1][1] >= TRIES && between >= SLOW_BETWEEN_LEAVES &&
           between >= LEAF_CONTRAST * inside;
}

static void infer_leaves(struct verdict *verdict, enum symptom sign)
{
    struct fabric *fabric = &verdict->fabric;
    const struct cluster *cluster = fabric->cluster;
    unsigned hosts = fabric->hosts.count;
    if (fabric->knows_leaves || fabric->leaves_inferred || hosts < 4 || hosts > HOSTS_MAX)
        return;
    size_t slow = 0;
    FOR_EACH_SAMPLE (link, cluster)
        slow += weight_of(verdict, link, sign) < 0;
    if (slow < TRIES)
        return;
    struct clustering clustering = {hosts, alloc_zeroed((size_t)hosts * hosts, sizeof(int32_t)),
                                    alloc_zeroed(hosts, sizeof(unsigned)),
                                    alloc_zeroed(hosts, sizeof(int64_t))};
    FOR_EACH_SAMPLE (link, cluster) {
        size_t from = fabric->hosts.of[link->from], to = fabric->hosts.of[link->to];
        clustering.weights[to * hosts + from] = clustering.weights[from * hosts + to] +=
            weight_of(verdict, link, sign);
    }
    settle(&clustering);
    bool *loners = alloc_zeroed(hosts, sizeof *loners);
    unsigned group_count = absorb_loners(&clustering, loners);
    if (group_count > 1 && is_clear(verdict, sign, clustering.groups, group_count, loners)) {
        uint32_t *keys = alloc_zeroed(cluster->rank_count, sizeof *keys);
        for (unsigned rank = 0; rank < cluster->rank_count; rank++)
            keys[rank] = clustering.groups[fabric->hosts.of[rank]];
        fabric_infer_leaves(fabric, keys);
        free(keys);
    }
    free(loners);
    free(clustering.pulls);
    free(clustering.groups);
    free(clustering.weights);
}

void judge_infer_leaves(struct verdict *verdict)
{
    infer_leaves(verdict, SYMPTOM_SLOW);
    infer_leaves(verdict, SYMPTOM_LOSSY);
}
