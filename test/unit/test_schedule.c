/* The schedule's promises, on seeded clusters whose hosts have uneven numbers of ranks. */
#include "unit.h"

#include "cluster/schedule.h"

#define RANKS_MAX 40

static bool in_scope(const struct cluster *cluster, enum link_scope scope, unsigned a, unsigned b)
{
    return a != b &&
           (scope == LINKS_ALL || cluster_same_host(cluster, a, b) == (scope == LINKS_INTRA));
}

static void check_plan(unsigned ranks, enum link_scope scope, unsigned sample)
{
    static const char *const hosts[] = {"a", "b", "c", "d", "e"};
    bool planned[RANKS_MAX][RANKS_MAX] = {{false}};
    unsigned next_free_round[RANKS_MAX] = {0};
    struct cluster cluster;
    cluster_init(&cluster);
    cluster_reserve_ranks(&cluster, ranks);
    for (unsigned rank = 0; rank < ranks; rank++)
        cluster.ranks[rank].host = cluster_intern(&cluster, hosts[draw_below(5)]);
    unsigned rounds = schedule_plan(&cluster, scope, sample);
    if (scope == LINKS_ALL && sample == 0)
        assert_int_equal(rounds, ranks % 2 ? ranks : ranks - 1);

    for (size_t i = 0; i < cluster.link_count; i++) {
        const struct link *link = &cluster.links[i];
        assert_true(in_scope(&cluster, scope, link->from, link->to));
        assert_int_equal(link->from, cluster.links[i ^ 1].to);
        assert_false(planned[link->from][link->to]);
        assert_in_range(link->round, next_free_round[link->from], rounds - 1);
        planned[link->from][link->to] = true;
        next_free_round[link->from] = link->round + 1U;
    }
    for (unsigned a = 0; a < ranks; a++)
        for (unsigned b = 0; b < ranks; b++)
            if (in_scope(&cluster, scope, a, b))
                assert_true(sample ? next_free_round[a] > 0 : planned[a][b]);
    cluster_release(&cluster);
}

static void every_link_in_scope_is_planned_once(void **state)
{
    (void)state;
    for (unsigned ranks = 2; ranks <= RANKS_MAX; ranks++)
        for (int scope = LINKS_ALL; scope <= LINKS_INTER; scope++)
            check_plan(ranks, scope, 0);
}

static void a_sample_reaches_every_rank(void **state)
{
    (void)state;
    for (unsigned ranks = 2; ranks <= RANKS_MAX; ranks++)
        for (int scope = LINKS_ALL; scope <= LINKS_INTER; scope++)
            check_plan(ranks, scope, 1 + (unsigned)draw_below(4));
}

int main(void)
{
    const struct CMUnitTest cases[] = {cmocka_unit_test(every_link_in_scope_is_planned_once),
                                       cmocka_unit_test(a_sample_reaches_every_rank)};
    return cmocka_run_group_tests(cases, NULL, NULL);
}
