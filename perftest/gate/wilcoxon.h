/* The null distributions of Wilcoxon's two rank tests.
 *
 * The critical value k is the largest for which the test's statistic is below k with a chance of at
 * most `tail`. The k-th smallest and k-th largest pairwise estimates then bound a confidence
 * interval that errs on each side with at most that chance. 0 means that the samples are too small
 * for any interval. `tail` is below 0.5. */
#ifndef PERFTEST_GATE_WILCOXON_H
#define PERFTEST_GATE_WILCOXON_H

#include <stddef.h>
#include <stdint.h>

/* Rank-sum (Mann-Whitney) test of two samples. Exact while the smaller has at most 50 values. */
uint64_t wilcoxon_critical_unpaired(size_t first_count, size_t second_count, double tail);
/* Signed-rank test of differences. Exact up to 100 of them. */
uint64_t wilcoxon_critical_paired(size_t count, double tail);

/* The smallest sample, on each side, that has an interval. `tail` must be above 0. */
size_t wilcoxon_needed_unpaired(double tail);
size_t wilcoxon_needed_paired(double tail);

#endif
