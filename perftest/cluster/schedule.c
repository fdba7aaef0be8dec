/* A round-robin tournament, by the circle method. */
#include "cluster/schedule.h"

#include "base/alloc.h"

#include <stdlib.h>

/* The ranks that play each other: a host's with LINKS_INTRA, otherwise all. */
struct seat {
    unsigned first; /* where its league starts in `order` */
    unsigned index, size;
};

struct planner {
    struct cluster *cluster;
    enum link_scope scope;
    unsigned *order;
    struct seat *seats; /* by rank */
    bool *covered;
    unsigned rounds;
};

static unsigned rounds_for(unsigned players)
{
    return players % 2 ? players : players - 1;
}

/* Those whose numbers add up to the round meet. One is left to meet itself: it takes the last
 * player if the count is even, and rests otherwise. */
static unsigned opponent(unsigned player, unsigned players, unsigned round)
{
    unsigned circle = rounds_for(players);
    if (player == circle)
        return round % 2 ? (round + circle) / 2 : round / 2;
    unsigned other = (round + circle - player) % circle;
    return other == player && players % 2 == 0 ? circle : other;
}

static unsigned seat_ranks(struct planner *planner)
{
    const struct cluster *cluster = planner->cluster;
    unsigned seated = 0, most_rounds = 0;
    for (unsigned founder = 0; founder < cluster->rank_count; founder++) {
        unsigned first = seated;
        if (planner->seats[founder].size)
            continue;
        for (unsigned rank = founder; rank < cluster->rank_count; rank++)
            if (rank == founder || planner->scope != LINKS_INTRA ||
                cluster_same_host(cluster, founder, rank))
                planner->order[seated++] = rank;
        for (unsigned i = first; i < seated; i++)
            planner->seats[planner->order[i]] = (struct seat){first, i - first, seated - first};
        if (rounds_for(seated - first) > most_rounds)
            most_rounds = rounds_for(seated - first);
    }
    return most_rounds;
}

static void add_round(struct planner *planner, unsigned round, bool only_uncovered)
{
    struct cluster *cluster = planner->cluster;
    size_t before = cluster->link_count;
    for (unsigned rank = 0; rank < cluster->rank_count; rank++) {
        const struct seat *register_member = &planner->seats[rank];
        if (round >= rounds_for(register_member->size))
            continue;
        unsigned other =
            planner->order[register_member->first +
                           opponent(register_member->index, register_member->size, round)];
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
                              alloc_zeroed(count, sizeof(struct seat)),
                              alloc_zeroed(count, sizeof(bool)),
                              0};
    unsigned rounds = seat_ranks(&planner);
    if (sample == 0 || sample > rounds)
        sample = rounds;
    /* Spread out, since neighbouring rounds pair a rank with neighbours of each other. */
    for (unsigned i = 0; i < sample; i++)
        add_round(&planner, i * rounds / sample, false);
    for (unsigned round = 0; sample < rounds && round < rounds; round++)
        add_round(&planner, round, true);
    cluster->planned = cluster->link_count;
    free(planner.covered);
    free(planner.seats);
    free(planner.order);
    return planner.rounds;
}
