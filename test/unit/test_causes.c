/* The rules of --explain, on made-up ladders. */
#include "unit.h"

#include "base/text.h"
#include "explain/explanation.h"
#include "options/settings.h"

#include <string.h>

static struct explanation explanation;

static void rung(enum rung_kind kind, double figure, const char *transport, enum staging staging)
{
    struct rung *own = &explanation.rungs[kind];
    *own = (struct rung){true, .figure = figure, .path.staging = staging};
    TEXT_FORMAT(own->options, "option-%d", kind);
    transports_add(&own->path.transports[ROLE_CLIENT], transport);
}

static void plain(enum rung_kind kind, double figure)
{
    rung(kind, figure, "rc_mlx5/mlx5_0:1", STAGING_DIRECT);
}

static int begin(void **state)
{
    (void)state;
    memset(&explanation, 0, sizeof explanation);
    explanation.spec = *spec_defaults();
    explanation.spec.test = test_find("tag_bw");
    explanation.spec.size.total = MIB;
    TEXT_COPY(explanation.spec.memory[SEND], "cuda");
    TEXT_COPY(explanation.spec.memory[RECEIVE], "cuda");
    explanation.by_bandwidth = true;
    explanation.cpu_share = 1;
    plain(RUNG_OWN, 10);
    plain(RUNG_AGAIN, 10.5);
    return 0;
}

static const char *cause(void)
{
    explanation_find_cause(&explanation);
    return explanation.cause;
}

static void small_differences_name_no_cause(void **state)
{
    (void)state;
    for (int trial = 0; trial < 1000; trial++) {
        for (enum rung_kind kind = RUNG_OWN; kind < RUNG_UCT; kind++)
            plain(kind, 10 + (double)draw_below(280) / 100);
        assert_string_equal(cause(), "unknown");
    }
}

static void one_gain_is_a_cause_and_two_alike_are_none(void **state)
{
    (void)state;
    plain(RUNG_WINDOW, 20);
    assert_string_equal(cause(), "option");
    assert_non_null(strstr(explanation.sentence, "the window"));
    plain(RUNG_LARGER, 22);
    assert_string_equal(cause(), "unknown");
    plain(RUNG_LARGER, 40);
    assert_string_equal(cause(), "option");
    assert_non_null(strstr(explanation.sentence, "the message size"));
    plain(RUNG_AGAIN, 30);
    assert_string_equal(cause(), "unsteady");
    explanation.cpu_share = 0.5;
    assert_string_equal(cause(), "busy");
}

static void for_latency_less_is_better(void **state)
{
    (void)state;
    explanation.by_bandwidth = false;
    plain(RUNG_TAG, 20);
    assert_string_equal(cause(), "unknown");
    plain(RUNG_UCT, 5);
    assert_string_equal(cause(), "protocol");
}

static void a_ceiling_explains_only_a_figure_near_it(void **state)
{
    (void)state;
    TEXT_COPY(explanation.narrowest, "mlx5_0");
    explanation.ceiling = (struct ceiling){11, .degraded = false};
    assert_string_equal(cause(), "ceiling");
    explanation.ceiling.degraded = true;
    assert_string_equal(cause(), "degraded-link");
    explanation.ceiling.bytes_per_second = 30;
    assert_string_equal(cause(), "unknown");
    explanation.ceiling.bytes_per_second = 5;
    assert_string_equal(cause(), "unknown");
    explanation.ceiling = (struct ceiling){11, .is_port = true};
    explanation.fastest_port.bytes_per_second = 22;
    assert_string_equal(cause(), "slow-port");
}

static void an_error_is_a_cause_only_if_it_stays_or_did_harm(void **state)
{
    (void)state;
    TEXT_COPY(explanation.rungs[RUNG_OWN].fault_counter, "mlx5_0:1/symbol_error");
    assert_string_equal(cause(), "unknown");
    TEXT_COPY(explanation.rungs[RUNG_AGAIN].fault_counter, "mlx5_0:1/symbol_error");
    assert_string_equal(cause(), "device-errors");
    plain(RUNG_AGAIN, 20);
    assert_string_equal(cause(), "device-errors");
}

static void host_memory_is_evidence_only_on_the_same_transport(void **state)
{
    (void)state;
    rung(RUNG_HOST_MEMORY, 20, "cma/memory", STAGING_DIRECT);
    assert_string_equal(cause(), "unknown");
    plain(RUNG_HOST_MEMORY, 20);
    assert_string_equal(cause(), "option");
    explanation.rungs[RUNG_OWN].path.staging = STAGING_STAGED;
    assert_string_equal(cause(), "staged");
    plain(RUNG_HOST_MEMORY, 10);
    assert_string_equal(cause(), "unknown");
}

static void a_slower_contrast_is_no_bound(void **state)
{
    (void)state;
    plain(RUNG_UCT, 3);
    plain(RUNG_COPY, 3);
    assert_string_equal(cause(), "unknown");
    plain(RUNG_UCT, 11);
    assert_string_equal(cause(), "transport");
    plain(RUNG_COPY, 11);
    assert_string_equal(cause(), "copy-engine");
}

static void figures_name_no_cause_without_the_second_run(void **state)
{
    static const struct {
        enum rung_kind kind;
        double figure;
    } contrasts[] = {{RUNG_WINDOW, 20}, {RUNG_UCT, 20}, {RUNG_UCT, 10}, {RUNG_COPY, 10}};
    for (size_t i = 0; i < COUNT_OF(contrasts); i++) {
        begin(state);
        plain(contrasts[i].kind, contrasts[i].figure);
        assert_string_not_equal(cause(), "unknown");
        explanation.rungs[RUNG_AGAIN].figure = 0;
        assert_string_equal(cause(), "unknown");
        explanation.rungs[RUNG_AGAIN] = (struct rung){0};
        assert_string_equal(cause(), "unknown");
        assert_non_null(strstr(explanation.sentence, "not repeated"));
    }
    explanation.rungs[RUNG_OWN].path.staging = STAGING_STAGED;
    assert_string_equal(cause(), "staged");
}

int main(void)
{
    const struct CMUnitTest cases[] = {
        cmocka_unit_test_setup(small_differences_name_no_cause, begin),
        cmocka_unit_test_setup(one_gain_is_a_cause_and_two_alike_are_none, begin),
        cmocka_unit_test_setup(for_latency_less_is_better, begin),
        cmocka_unit_test_setup(a_ceiling_explains_only_a_figure_near_it, begin),
        cmocka_unit_test_setup(host_memory_is_evidence_only_on_the_same_transport, begin),
        cmocka_unit_test_setup(an_error_is_a_cause_only_if_it_stays_or_did_harm, begin),
        cmocka_unit_test_setup(a_slower_contrast_is_no_bound, begin),
        cmocka_unit_test_setup(figures_name_no_cause_without_the_second_run, begin),
    };
    return cmocka_run_group_tests(cases, NULL, NULL);
}
