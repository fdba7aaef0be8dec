/* Decides when a run in which nothing moves is given up, and finds out why it stalled. */
#ifndef PERFTEST_SUPERVISOR_STALL_H
#define PERFTEST_SUPERVISOR_STALL_H

#include "supervisor/event_loop.h"

/* Looks at `side->stalled`, and returns true while the side should wait on. */
bool stall_goes_on(const struct side *side, struct error *error);
/* Adds to a failed transfer that a port of its path is down, if one is. */
void stall_explain_failure(const struct side *side, struct error *error);

#endif
