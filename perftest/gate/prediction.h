/* Judges a few new runs by the spread of many earlier ones, where ranks can say nothing: one run
 * is the worst of thirty by chance too often, however much worse it is. */
#ifndef PERFTEST_GATE_PREDICTION_H
#define PERFTEST_GATE_PREDICTION_H

#include "gate/hodges_lehmann.h"

/* The difference of the means, within Student's prediction interval. It assumes that the values are
 * normal, and that the candidate's scatter no less than the baseline's, of which it needs at least
 * two. */
struct shift prediction_shift(const double *base, size_t base_count, const double *candidate,
                              size_t candidate_count, double tail);

#endif
