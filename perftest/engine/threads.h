/* One thread for each flow. A UCX worker belongs to the thread that made it, so everything that
 * is done to a flow is a job for its thread. Between jobs, each thread does its flow's duty. */
#ifndef PERFTEST_ENGINE_THREADS_H
#define PERFTEST_ENGINE_THREADS_H

#include "engine/connection.h"

typedef bool crew_job(struct flow *flow, void *argument);

struct crew;

/* The array and the flows stay the caller's. */
bool crew_start(struct flow **flows, unsigned count, struct crew **crew, struct error *error);
void crew_stop(struct crew *crew);

/* Runs `job` on every thread and gives the first error. */
bool crew_run(struct crew *crew, crew_job *job, void *argument, struct error *error);
/* For jobs with traffic, where one thread's failure can leave others waiting for ever: returns at
 * the first error, and the crew is then of no more use. `argument` must outlive it. */
bool crew_run_traffic(struct crew *crew, crew_job *job, void *argument, struct error *error);

#endif
