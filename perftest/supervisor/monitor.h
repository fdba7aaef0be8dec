/* Reads this side's hardware while a timed run lasts: its ceiling, its devices' counters and the
 * measuring process's CPU time. Nothing here can fail a run. */
#ifndef PERFTEST_SUPERVISOR_MONITOR_H
#define PERFTEST_SUPERVISOR_MONITOR_H

#include "supervisor/event_loop.h"

/* The side's result must have its path. */
struct monitor *monitor_start(const struct side *side);
void monitor_tick(struct monitor *monitor);
/* Frees the monitor. */
void monitor_finish(struct monitor *monitor, struct readings *readings);

#endif
