/* One case, from the first look at the hardware to the payload check. */
#ifndef PERFTEST_RUN_CASE_H
#define PERFTEST_RUN_CASE_H

#include "run/side.h"

/* Both sides call this together, and get the same outcome. Only the client gets figures. */
void case_run(struct side *side, struct result *result);

#endif
