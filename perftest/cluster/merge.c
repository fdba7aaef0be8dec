/* Renumbers the later run's ranks and texts. */
#include "cluster/merge.h"

#include "base/alloc.h"

#include <stdlib.h>

static text_id adopt_text(struct cluster *cluster, const struct cluster *later, text_id id)
{
    return cluster_intern(cluster, cluster_text(later, id));
}

/* Each of the first `known` ranks is taken once at most, since ranks may share a place. */
static bool merge_ranks(struct cluster *cluster, const struct cluster *later, unsigned *numbers,
                        struct error *error)
{
    unsigned known = cluster->rank_count;
    bool *taken = alloc_zeroed(known, sizeof *taken), fits = true;
    for (unsigned i = 0; fits && i < later->rank_count; i++) {
        struct rank rank = later->ranks[i];
        text_id *texts[] = {&rank.host, &rank.pci, &rank.nic, &rank.fault};
        for (size_t text = 0; text < COUNT_OF(texts); text++)
            *texts[text] = adopt_text(cluster, later, *texts[text]);
        unsigned number = 0;
        while (number < known &&
               (taken[number] || !rank.host || cluster->ranks[number].host != rank.host ||
                cluster->ranks[number].place != rank.place))
            number++;
        if (number < known)
            taken[number] = true;
        else
            number = cluster->rank_count;
        fits = number < CLUSTER_RANKS_MAX;
        cluster_reserve_ranks(cluster, number + 1);
        cluster->ranks[numbers[i] = number] = rank;
    }
    free(taken);
    return fits || fail(error, STATUS_USAGE, "together they have over %d ranks", CLUSTER_RANKS_MAX);
}

static void merge_links(struct cluster *cluster, const struct cluster *later,
                        const unsigned *numbers)
{
    size_t side = cluster->rank_count;
    uint32_t *index = alloc_zeroed(side * side, sizeof *index); /* each pair's link, plus 1 */
    for (uint32_t i = 0; i < cluster->link_count; i++)
        index[cluster->links[i].from * side + cluster->links[i].to] = i + 1;
    for (size_t i = 0; i < later->link_count; i++) {
        struct link link = later->links[i];
        text_id *texts[] = {&link.text, &link.protocol, &link.devices[0], &link.devices[1]};
        for (size_t text = 0; text < COUNT_OF(texts); text++)
            *texts[text] = adopt_text(cluster, later, *texts[text]);
        link.from = (uint16_t)numbers[link.from];
        link.to = (uint16_t)numbers[link.to];
        uint32_t known = index[link.from * side + link.to];
        if (!known)
            *cluster_add_link(cluster, 0, 0, 0) = link;
        else if (link.state != LINK_PLANNED)
            cluster->links[known - 1] = link;
    }
    free(index);
}

static uint64_t links_cut_off(const struct cluster *cluster)
{
    return cluster->planned > cluster->link_count ? cluster->planned - cluster->link_count : 0;
}

bool cluster_merge(struct cluster *cluster, const struct cluster *later, struct error *error)
{
    if (cluster->spec && later->spec && !json_equal(cluster->spec, later->spec))
        return fail(error, STATUS_USAGE,
                    "it was not measured with the same -t, -s and -m and other options");
    if (!cluster->spec)
        cluster->spec = json_incref(later->spec);

    uint64_t known = cluster->rank_count, missing = links_cut_off(cluster);
    size_t before = cluster->link_count;
    /* A file that was cut short does not say which links it lacks, unless it planned them all. */
    bool planned_all = cluster->planned == known * (known - 1);
    unsigned *numbers = alloc_zeroed(later->rank_count, sizeof *numbers);
    bool merged = merge_ranks(cluster, later, numbers, error);
    if (merged)
        merge_links(cluster, later, numbers);
    free(numbers);
    for (size_t i = before; planned_all && missing > 0 && i < cluster->link_count; i++)
        missing -= cluster->links[i].from < known && cluster->links[i].to < known;
    cluster->planned = cluster->link_count + missing + links_cut_off(later);
    return merged;
}
