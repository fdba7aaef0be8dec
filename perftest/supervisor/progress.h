/* Reads the meters of a timed run: for progress rows while it lasts, and for its result. */
#ifndef PERFTEST_SUPERVISOR_PROGRESS_H
#define PERFTEST_SUPERVISOR_PROGRESS_H

#include "supervisor/event_loop.h"

#define WATCH_SAMPLES 64

struct reading {
    double iterations; /* per thread */
    double seconds;
};

struct watch {
    const struct meter *meters;
    struct result *result;
    double started, next_row, next_sample, sample_interval;
    struct reading shown[SPEC_THREADS_MAX + 1]; /* in the last row; the sum's comes first */
    struct reading shown_before;                /* the sum in the row before the last */
    struct reading samples[WATCH_SAMPLES];
    size_t sample_count;
};

/* `result` must have its batch size. */
void watch_start(struct watch *watch, const struct meter *meters, struct result *result);
bool watch_tick(struct watch *watch, const struct observer *observer, struct error *error);

/* Fills in the figures. `seconds` is the span of all threads, or 0 if the run was cut short. */
void watch_conclude(struct watch *watch, double seconds);

/* How long a run of -n iterations will take in all; 0 if that cannot be told yet. */
double watch_expected_seconds(const struct watch *watch);

/* The second half's rate over the first half's; 1 if the run was too short to tell. */
double watch_rate_shift(const struct watch *watch);

#endif
