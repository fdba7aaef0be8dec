/* The body of the measuring process. */
#ifndef PERFTEST_RUN_PHASES_H
#define PERFTEST_RUN_PHASES_H

#include "run/worker.h"

/* Answers requests on `socket` until it closes. */
enum status phases_serve(int socket, const struct worker_options *options, struct meter *meters);

#endif
