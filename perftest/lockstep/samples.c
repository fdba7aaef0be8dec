/* Pairs the figures of two arms. */
#include "lockstep/samples.h"

#include "base/text.h"

#include <math.h>

/* The two figures get the ratio that the slices show. The mean and the tail keep the figures of all
 * slices together, since they are there to count the rare delays that a median leaves out. */
static void pair_figures(struct sample pair[VARIANT_COUNT], const struct arm_case *base,
                         const struct arm_case *candidate)
{
    enum metric metric = pair[VARIANT_BASE].metric;
    if (base->outcome.status != STATUS_OK || candidate->outcome.status != STATUS_OK ||
        (metric != METRIC_RATE && metric != METRIC_P50))
        return;
    enum slice_figure figure = metric == METRIC_RATE ? SLICE_RATE : SLICE_P50;
    for (int variant = 0; metric == METRIC_RATE && variant < VARIANT_COUNT; variant++)
        pair[variant].whole = pair[variant].figure;
    pair[VARIANT_BASE].figure = launch_median(base, figure);
    pair[VARIANT_NEW].figure =
        pair[VARIANT_BASE].figure * exp(launch_log_ratio(base, candidate, figure));
}

bool launch_add_pair(const struct launch *launch, const struct launched_arm *base,
                     const struct launched_arm *candidate, size_t pair_number,
                     struct sample_set *set, struct error *error)
{
    char pair[24];
    TEXT_FORMAT(pair, "%zu", pair_number);
    for (size_t i = 0; i < launch->case_count; i++) {
        size_t first = set->count;
        if (!samples_add(set, VARIANT_BASE, pair, base->cases[i].record, error) ||
            !samples_add(set, VARIANT_NEW, pair, candidate->cases[i].record, error))
            return false;
        if (set->count != first + VARIANT_COUNT)
            return fail(error, STATUS_BROKEN, "a program gave no result for a case");
        pair_figures(&set->samples[first], &base->cases[i], &candidate->cases[i]);
    }
    return true;
}
