/* Whole campaigns on three leaves of four hosts, whose ranks outnumber their CPUs. */
#include "unit.h"

#include "accept/campaign/campaign.h"
#include "accept/judge/judge.h"
#include "accept/schedule.h"
#include "base/text.h"

#define HOSTS 12
#define WIRE_RATE 12e6F
#define TRIALS 20

struct machine {
    struct cluster cluster;
    unsigned victim, percent; /* that host is slow in so many of its samples */
    float factor;
    bool has_bad_spine; /* it slows an eighth of the samples between leaves, and none dips */
    bool is_crowded;    /* no switch is known, and links that run at once get half each */
};

/* The CPUs cost a fifth of the samples in a wide turn 25%, and any sample may dip deeply. */
static bool measure(void *context, const struct turn *turn, struct error *error)
{
    struct machine *machine = context;
    (void)error;
    FOR_EACH (struct sample, link, turn->samples, turn->count) {
        bool is_hit = (link->from == machine->victim || link->to == machine->victim) &&
                      draw_below(100) < machine->percent;
        is_hit |= machine->has_bad_spine && link->from / 4 != link->to / 4 && draw_below(8) == 0;
        float share = is_hit                                                ? machine->factor
                      : link->test == TEST_UPLINK || machine->has_bad_spine ? 1
                      : draw_below(200) == 0                  ? 0.2F + (float)draw_below(40) / 100
                      : turn->count > 2 && draw_below(5) == 0 ? 0.75F
                                                              : 1;
        if (machine->is_crowded)
            share = is_hit || turn->count > 1 ? 0.5F : 1;
        link->state = LINK_MEASURED;
        link->transports = cluster_intern(&machine->cluster, "tcp");
        link->kind = cluster_intern(&machine->cluster, "network");
        link->speed = (struct speed){share * WIRE_RATE, 2e-5F};
    }
    return true;
}

static void accept_machine(struct machine *machine, struct verdict *verdict)
{
    static const struct criteria criteria = {.limits[REACH_INTER][LINK_BANDWIDTH] = 1,
                                             .tolerances = {0.2, 1}};
    struct cluster *cluster = &machine->cluster;
    struct output_file no_records = {0};
    struct campaign campaign = {
        {.scope = LINKS_ALL}, cluster, &criteria, {machine, measure, NULL}, .records = &no_records};
    cluster_init(cluster);
    cluster_reserve_ranks(cluster, HOSTS);
    for (unsigned rank = 0; rank < HOSTS; rank++) {
        char name[16];
        TEXT_FORMAT(name, "n%u", rank);
        cluster->ranks[rank].host = cluster_intern(cluster, name);
        TEXT_FORMAT(name, "leaf%u", rank / 4);
        cluster->ranks[rank].leaf = machine->is_crowded ? 0 : cluster_intern(cluster, name);
        cluster->ranks[rank].oversubscribed = true;
    }
    campaign_plan(&campaign);
    assert_true(campaign_run(&campaign, &(struct error){0}));
    campaign_release(&campaign);
    judge_cluster(cluster, &criteria, verdict);
}

static void a_healthy_fabric_passes_without_spending_its_retests(void **state)
{
    (void)state;
    for (int trial = 0; trial < TRIALS; trial++) {
        struct machine machine = {.percent = 0};
        struct verdict verdict;
        accept_machine(&machine, &verdict);
        assert_int_equal(verdict.status, STATUS_OK);
        assert_in_range(machine.cluster.turns, 48, 999);
        verdict_release(&verdict);
        cluster_release(&machine.cluster);
    }
}

static void the_cpus_hide_no_fault_that_comes_and_goes(void **state)
{
    (void)state;
    for (int trial = 0; trial < TRIALS; trial++) {
        struct machine machine = {.victim = (unsigned)draw_below(HOSTS),
                                  .percent = trial % 2 ? 50 : 25,
                                  .factor = trial % 2 ? 0.72F : 0.4F};
        struct verdict verdict;
        accept_machine(&machine, &verdict);
        assert_int_equal(verdict.finding_count, 1);
        assert_int_equal(verdict.findings->part, PART_HOST);
        assert_int_equal(verdict.findings->rank, machine.victim);
        verdict_release(&verdict);
        cluster_release(&machine.cluster);
    }
}

/* In some runs, the first slow samples all happen to cross one leaf. */
static void a_bad_spine_is_not_put_down_to_a_leaf(void **state)
{
    (void)state;
    for (int trial = 0; trial < 3 * TRIALS; trial++) {
        struct machine machine = {.factor = 0.1F, .has_bad_spine = true};
        struct verdict verdict;
        accept_machine(&machine, &verdict);
        assert_int_equal(verdict.finding_count, 1);
        assert_int_equal(verdict.findings->part, PART_PATHS);
        verdict_release(&verdict);
        cluster_release(&machine.cluster);
    }
}

static void links_that_all_slow_each_other_hide_no_slow_host(void **state)
{
    (void)state;
    for (unsigned victim = 0; victim < HOSTS; victim++) {
        struct machine machine = {.victim = victim, .percent = 100, .is_crowded = true};
        struct verdict verdict;
        accept_machine(&machine, &verdict);
        assert_int_equal(verdict.finding_count, 1);
        assert_int_equal(verdict.findings->part, PART_HOST);
        assert_int_equal(verdict.findings->rank, victim);
        verdict_release(&verdict);
        cluster_release(&machine.cluster);
    }
}

int main(void)
{
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(a_healthy_fabric_passes_without_spending_its_retests),
        cmocka_unit_test(the_cpus_hide_no_fault_that_comes_and_goes),
        cmocka_unit_test(a_bad_spine_is_not_put_down_to_a_leaf),
        cmocka_unit_test(links_that_all_slow_each_other_hide_no_slow_host),
    };
    return cmocka_run_group_tests(cases, NULL, NULL);
}
