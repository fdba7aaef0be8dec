/* Finds this process's rank in a job that someone else launched, and the way to rank 0. */
#ifndef PERFTEST_CONTROL_BOOTSTRAP_H
#define PERFTEST_CONTROL_BOOTSTRAP_H

#include "control/handshake.h"

struct launch_options {
    const char *rendezvous;   /* HOST[:PORT] or :PORT; NULL asks PMIx */
    const char *bind_address; /* or NULL */
    uint16_t port;            /* where `rendezvous` names none */
    double patience;
};

struct launch {
    unsigned rank, size;
    struct tcp_address address; /* of rank 0; its `ipv6` may be set before launch_open() */
    char token[DOOR_TOKEN_MAX]; /* "" if there is none */
    struct door door;           /* open on rank 0 */
    bool by_pmix;
};

/* Gives the rank and size. Call launch_close() even after a failure. */
bool launch_identify(const struct launch_options *options, struct launch *launch,
                     struct error *error);
/* Opens rank 0's door, and tells the others where it is. */
bool launch_open(const struct launch_options *options, struct launch *launch, struct error *error);
void launch_close(struct launch *launch);

bool launch_is_loopback(const char *host);

/* On any rank but 0. */
bool launch_join(const struct launch *launch, double patience, struct channel *channel,
                 struct error *error);
/* On rank 0: waits a moment for a rank of this job that is not in `joined`, and marks it. */
bool launch_admit(struct launch *launch, bool *joined, unsigned *rank, struct channel *channel);

#endif
