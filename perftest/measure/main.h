/* The phases of a case, and the body of the measuring process, which does their work. */
#ifndef PERFTEST_MEASURE_MAIN_H
#define PERFTEST_MEASURE_MAIN_H

#include "supervisor/child.h"

enum phase {
    PHASE_DISCOVER,
    PHASE_PLACE,
    PHASE_PREPARE,
    PHASE_CONNECT,
    PHASE_PASS,
    PHASE_TRACE,
    PHASE_PATH,
    PHASE_POISON,
    PHASE_SEND_PATTERN,
    PHASE_COMPARE,
    PHASE_COUNT
};

const char *phase_name(enum phase phase);
/* "while starting UCX", for messages. */
const char *phase_activity(enum phase phase);
/* If so, neither side's work can end without the other's. */
bool phase_has_traffic(enum phase phase);

/* Answers requests on `socket` until it closes. */
enum status phases_serve(int socket, const struct child_options *options,
                         struct counters *counters);

#endif
