/* Turns what a launch measured into the gate's evidence. */
#ifndef PERFTEST_LOCKSTEP_SAMPLES_H
#define PERFTEST_LOCKSTEP_SAMPLES_H

#include "gate/samples.h"
#include "lockstep/lockstep.h"

/* Adds two samples for each case: the first of `base`, and the second of `candidate`. */
bool launch_add_pair(const struct launch *launch, const struct launched_arm *base,
                     const struct launched_arm *candidate, size_t pair_number,
                     struct sample_set *set, struct error *error);

#endif
