/* One case, from the first look at the hardware to the payload check. */
#ifndef PERFTEST_SUPERVISOR_CASE_H
#define PERFTEST_SUPERVISOR_CASE_H

#include "supervisor/event_loop.h"

/* Both sides call this together, and get the same outcome. Only the client gets figures. */
void case_run(struct side *side, struct result *result);

#endif
