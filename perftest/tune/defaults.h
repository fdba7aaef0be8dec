/* Chooses the UCX variables that matter for a plan. */
#ifndef PERFTEST_TUNE_DEFAULTS_H
#define PERFTEST_TUNE_DEFAULTS_H

#include "tune/variables.h"

/* Depends on the plan alone, so that two ranks choose alike. Fails if none matters. */
bool defaults_add(struct variables *variables, const struct plan *plan, struct error *error);

/* Whether a setting could change anything, going by a case of the baseline. */
bool defaults_can_matter(const struct variable *variable, const char *setting,
                         const json_t *record);

#endif
