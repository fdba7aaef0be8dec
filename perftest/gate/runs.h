/* What whole runs say about the evidence in two files: which are in both, and which stop short. */
#ifndef PERFTEST_GATE_RUNS_H
#define PERFTEST_GATE_RUNS_H

#include "gate/matching.h"

/* A run that both variants hold, figure for figure, is no evidence of a change. This takes it out
 * of each variant that has other runs, and counts it in the set. */
void runs_drop_shared(struct sample_set *set);

/* Sets `has_gap` in each match that some run of the candidate lacks, though that run otherwise
 * repeats one that has it. A run is complete if runs with just its cases are about as common in the
 * baseline: both files may join the runs of several commands. */
void runs_find_gaps(struct matching *matching);

#endif
