/* Which GPU a side or a rank takes. GPUs are told apart by PCI address, since each process may see
 * its own selection of them under the same numbers. */
#ifndef PERFTEST_MEASURE_GPUS_H
#define PERFTEST_MEASURE_GPUS_H

#include "memory/memory.h"
#include "model/phases.h"

/* Gives at least one. */
bool gpus_list(const struct memory *memory, struct gpu_list *gpus, struct error *error);

/* The first GPU that is not number `taken` of `others`, which is on the same machine. */
unsigned gpus_first_but(const struct gpu_list *gpus, const struct gpu_list *others, uint64_t taken);
/* A host's ranks take one GPU of each package before a second partition of any. */
unsigned gpus_for_rank(const struct gpu_list *gpus, unsigned local_rank);

#endif
