/* The little of PMIx that a launch needs. The library is loaded only under a PMIx launcher, so
 * nodes without it can run everything else. */
#ifndef PERFTEST_CONTROL_PMIX_CLIENT_H
#define PERFTEST_CONTROL_PMIX_CLIENT_H

#include "base/error.h"

#include <stddef.h>

/* Whether a PMIx launcher started this process. */
bool pmix_is_present(void);

bool pmix_start(unsigned *rank, unsigned *size, struct error *error);
/* Gives every rank the `text` of rank 0. All ranks must call it. */
bool pmix_broadcast(char *text, size_t size, double timeout, struct error *error);
/* Call it before forking: the library has a thread of its own. */
void pmix_stop(void);

#endif
