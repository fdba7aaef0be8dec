/* The histogram's error bound, against the sorted samples themselves. */
#include "unit.h"

#include "model/histogram.h"

#include <math.h>
#include <stdlib.h>

#define ERROR_BOUND (1.0 / 128)
#define SAMPLES_MAX 3000

static struct histogram histogram;

static void expect_within_bound(double found, uint64_t exact)
{
    assert_true(fabs(found - (double)exact) <= ERROR_BOUND * (double)exact);
}

/* Between the extremes, so that the exact minimum and maximum cannot help. */
static double stored_as(uint64_t value)
{
    histogram_clear(&histogram);
    histogram_add(&histogram, 0);
    histogram_add(&histogram, value);
    histogram_add(&histogram, UINT64_MAX);
    return histogram_percentile(&histogram, 50);
}

static void small_values_are_exact(void **state)
{
    (void)state;
    for (uint64_t value = 0; value < 128; value++)
        assert_true(stored_as(value) == (double)value);
}

static void any_value_is_within_the_bound(void **state)
{
    (void)state;
    for (unsigned bit = 0; bit < 64; bit++)
        for (uint64_t power = (uint64_t)1 << bit, value = power - 1; value <= power + 1; value++)
            expect_within_bound(stored_as(value), value);
    expect_within_bound(stored_as(UINT64_MAX), UINT64_MAX);
    for (int i = 0; i < 3000; i++) {
        uint64_t value = draw_magnitude(64);
        expect_within_bound(stored_as(value), value);
    }
}

static int ascending(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

static void percentiles_are_within_the_bound(void **state)
{
    (void)state;
    static const size_t thousandths[] = {1, 250, 500, 900, 990, 999};
    static uint64_t samples[SAMPLES_MAX];
    for (int round = 0; round < 200; round++) {
        size_t count = round % 4 ? 1 + draw_below(SAMPLES_MAX) : 1000;
        uint64_t floor = draw_magnitude(20);
        unsigned spread = 1 + (unsigned)draw_below(40);
        histogram_clear(&histogram);
        for (size_t i = 0; i < count; i++)
            histogram_add(&histogram, samples[i] = floor + draw_magnitude(spread));
        qsort(samples, count, sizeof *samples, ascending);

        assert_true(histogram_percentile(&histogram, 0) == (double)samples[0]);
        assert_true(histogram_percentile(&histogram, 100) == (double)samples[count - 1]);
        for (size_t i = 0; i < sizeof thousandths / sizeof *thousandths; i++)
            expect_within_bound(histogram_percentile(&histogram, (double)thousandths[i] / 10),
                                samples[(thousandths[i] * count + 999) / 1000 - 1]);
    }
}

static void one_outlier_in_a_thousand_is_beyond_p99_9(void **state)
{
    (void)state;
    histogram_clear(&histogram);
    assert_true(histogram_percentile(&histogram, 50) == 0);
    for (int i = 0; i < 999; i++)
        histogram_add(&histogram, 100);
    histogram_add(&histogram, 1000000);
    assert_true(histogram_percentile(&histogram, 99.9) == 100);
    expect_within_bound(histogram_percentile(&histogram, 99.95), 1000000);
}

static void merging_equals_adding_to_one(void **state)
{
    (void)state;
    static struct histogram parts[3], sum;
    histogram_clear(&histogram);
    histogram_clear(&sum);
    for (int i = 0; i < 3; i++)
        histogram_clear(&parts[i]);
    /* The last part stays empty. */
    for (int i = 0; i < 1000; i++) {
        uint64_t value = 5 + draw_magnitude(50);
        histogram_add(&histogram, value);
        histogram_add(&parts[draw_below(2)], value);
    }
    for (int i = 0; i < 3; i++)
        histogram_merge(&sum, &parts[i]);
    assert_memory_equal(&sum, &histogram, sizeof sum);
}

int main(void)
{
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(small_values_are_exact),
        cmocka_unit_test(any_value_is_within_the_bound),
        cmocka_unit_test(percentiles_are_within_the_bound),
        cmocka_unit_test(one_outlier_in_a_thousand_is_beyond_p99_9),
        cmocka_unit_test(merging_equals_adding_to_one),
    };
    return cmocka_run_group_tests(cases, NULL, NULL);
}
