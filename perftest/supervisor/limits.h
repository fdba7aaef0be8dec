/* Holds a result against the limits of its spec. */
#ifndef PERFTEST_SUPERVISOR_LIMITS_H
#define PERFTEST_SUPERVISOR_LIMITS_H

#include "model/result.h"

/* Turns a good outcome into a failed check that names every limit that was missed. A skipped case
 * with a limit fails, since the limit was not checked. */
void limits_judge(struct result *result);

#endif
