/* Rows from counters that are filled by hand. */
#include "unit.h"

#include "base/clock.h"
#include "options/settings.h"
#include "supervisor/progress.h"

#include <math.h>

static struct spec spec;
static struct counters counters;
static struct result result;
static struct progress progress;

static bool ignore_row(void *context, int thread, const struct row *row, struct error *error)
{
    (void)context;
    (void)thread;
    (void)row;
    (void)error;
    return true;
}

static void count(uint64_t iterations, double seconds)
{
    counter_add(&counters.iterations, iterations);
    counter_add(&counters.ticks, (uint64_t)(seconds / clock_seconds_per_tick()));
}

/* The final row's rate after one progress row of 1000 messages a second. */
static double final_rate(uint64_t last_iterations, double last_seconds)
{
    struct error error;
    spec = *spec_defaults();
    spec.test = test_find("tag_bw");
    counters.iterations = counters.ticks = 0;
    result_init(&result, "", &spec);
    result.per_sample = 1;
    progress_start(&progress, &counters, &result);
    count(1000, 1);
    progress.next_row = 0;
    assert_true(progress_tick(&progress, &(struct observer){.print_row = ignore_row}, &error));
    count(last_iterations, last_seconds);
    progress_conclude(&progress, 0);
    return result.row.recent.messages_per_second;
}

static bool refuse_row(void *context, int thread, const struct row *row, struct error *error)
{
    (void)context;
    (void)row;
    return fail(error, STATUS_BROKEN, "a row for thread %d", thread);
}

static void no_row_is_printed_for_the_first_window(void **state)
{
    (void)state;
    struct error error;
    final_rate(2000, 2);
    counters.iterations = 11;
    progress.next_row = 0;
    assert_true(progress_tick(&progress, &(struct observer){.print_row = refuse_row}, &error));
}

static void the_average_covers_the_time_since_the_last_row(void **state)
{
    (void)state;
    assert_true(fabs(final_rate(1000, 0.5) - 2000) < 20);
}

static void a_last_stretch_that_only_drains_the_window_joins_the_one_before(void **state)
{
    (void)state;
    assert_true(fabs(final_rate(1, 0.032) - 1001 / 1.032) < 10);
}

int main(void)
{
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(no_row_is_printed_for_the_first_window),
        cmocka_unit_test(the_average_covers_the_time_since_the_last_row),
        cmocka_unit_test(a_last_stretch_that_only_drains_the_window_joins_the_one_before),
    };
    clock_init();
    return cmocka_run_group_tests(cases, NULL, NULL);
}
