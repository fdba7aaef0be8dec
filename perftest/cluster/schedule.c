/* A round-robin tournament, by the circle method. */
#include "cluster/schedule.h"

#include "base/alloc.h"

#include <stdlib.h>

/* A rank's place in its group, the ranks that it is paired with: its host's with LINKS_INTRA,
 * otherwise all. */
struct position {
    unsigned first; /* where its group starts in `grouped` */
    unsigned index, size;
};

struct planner {
    struct cluster *cluster;
    enum link_scope scope;
    unsigned *grouped;
    struct position *positions; /* by rank */
    bool *covered;
    unsigned rounds;
};

static unsigned rounds_for(unsigned size)
{
    return size % 2 ? size : size - 1;
}

/* Two ranks are paired in the round that is the sum of their indices, modulo the number of rounds.
 * That pairs one with itself: it gets the last rank if the size is even, and is idle otherwise. */
static unsigned partner_of(unsigned index, unsigned size, unsigned round)
{
    unsigned circle = rounds_for(size);
    if (index == circle)
        return round % 2 ? (round + circle) / 2 : round / 2;
    unsigned other = (round + circle - index) % circle;
    return other == index && size % 2 == 0 ? circle : other;
}

static unsigned group_ranks(struct planner *planner)
{
    const struct cluster *cluster = planner->cluster;
    unsigned placed = 0, most_rounds = 0;
    for (unsigned leader = 0; leader < cluster->rank_count; leader++) {
        unsigned first = placed;
        if (planner->positions[leader].size)
            continue;
        for (unsigned rank = leader; rank < cluster->rank_count; rank++)
            if (rank == leader || planner->scope != LINKS_INTRA ||
                cluster_same_host(cluster, leader, rank))
                planner->grouped[placed++] = rank;
        for (unsigned i = first; i < placed; i++)
            planner->positions[planner->grouped[i]] =
                (struct position){first, i - first, placed - first};
        if (rounds_for(placed - first) > most_rounds)
            most_rounds = rounds_for(placed - first);
    }
    return most_rounds;
}

static void add_round(struct planner *planner, unsigned round, bool only_uncovered)
{
    struct cluster *cluster = planner->cluster;
    size_t before = cluster->link_count;
    for (unsigned rank = 0; rank < cluster->rank_count; rank++) {
        const struct position *position = &planner->positions[rank];
        if (round >= rounds_for(position->size))
            continue;
        unsigned other =
            planner->grouped[position->first + partner_of(position->index, position->size, round)];
        if (other <= rank ||
            (planner->scope == LINKS_INTER && cluster_same_host(cluster, rank, other)) ||
            (only_uncovered && planner->covered[rank] && planner->covered[other]))
            continue;
        cluster_add_link(cluster, rank, other, planner->rounds);
        cluster_add_link(cluster, other, rank, planner->rounds);
        planner->covered[rank] = planner->covered[other] = true;
    }
    planner->rounds += cluster->link_count > before;
}

unsigned schedule_plan(struct cluster *cluster, enum link_scope scope, unsigned sample)
{
    unsigned count = cluster->rank_count;
    struct planner planner = {cluster,
                              scope,
                              alloc_zeroed(count, sizeof(unsigned)),
                              alloc_zeroed(count, sizeof(struct position)),
                              alloc_zeroed(count, sizeof(bool)),
                              0};
    unsigned rounds = group_ranks(&planner);
    if (sample == 0 || sample > rounds)
        sample = rounds;
    /* Spread out, since neighbouring rounds pair a rank with neighbours of each other. */
    for (unsigned i = 0; i < sample; i++)
        add_round(&planner, i * rounds / sample, false);
    for (unsigned round = 0; sample < rounds && round < rounds; round++)
        add_round(&planner, round, true);
    cluster->planned = cluster->link_count;
    free(planner.covered);
    free(planner.positions);
    free(planner.grouped);
    return planner.rounds;
}
