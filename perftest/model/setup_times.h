/* What one side spent on setting a case up. */
#ifndef PERFTEST_MODEL_SETUP_TIMES_H
#define PERFTEST_MODEL_SETUP_TIMES_H

/* In seconds, of the slowest thread. A time is 0 if the case did not take that step: it kept what
 * an earlier case had made, or it ended before. */
struct setup_times {
    double context;      /* and its workers */
    double allocation;   /* by a module */
    double registration; /* where UCX allocates, that too, since one call does both */
    double connection;   /* making the endpoint, and unpacking the peer's key */
    /* The first pass, of one iteration, in which UCX does what it had put off. */
    double first_iteration;
};

#endif
