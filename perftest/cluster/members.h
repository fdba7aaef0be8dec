/* The coordinator's connections to all ranks. It never measures: rank 0's share of that is a forked
 * child's, like any other rank's. */
#ifndef PERFTEST_CLUSTER_MEMBERS_H
#define PERFTEST_CLUSTER_MEMBERS_H

#include "base/process.h"
#include "cluster/cluster.h"
#include "control/bootstrap.h"

struct member {
    struct channel channel;
    struct child child; /* if it was forked here */
    char host[64];      /* where it listens; "" for this machine */
    uint16_t port;
    unsigned share, shares; /* of the CPUs near it */
    bool busy;              /* it owes an answer */
    json_t *answer;
    double silence;
};

struct roster {
    struct cluster *cluster;
    struct member *members; /* by rank */
    struct pollfd *watched;
    double timeout, last_look, last_beat;
    uint64_t tasks;
    /* Called when a rank gets a fault. */
    void (*on_fault)(void *context, unsigned rank);
    void *context;
};

void roster_init(struct roster *roster, struct cluster *cluster, unsigned size, double timeout);
/* Tells every rank how the run ended, and waits for those that were forked here. */
void roster_dismiss(struct roster *roster, enum status status);

/* Forks ranks 0 to `count` - 1, which listen on `listen_host`. */
bool roster_fork(struct roster *roster, unsigned count, const char *listen_host, double patience,
                 struct error *error);
/* Waits for the other ranks. One that has not come after `patience` seconds gets a fault. */
bool roster_gather(struct roster *roster, struct launch *launch, double patience,
                   struct error *error);

static inline bool roster_is_fit(const struct roster *roster, unsigned rank)
{
    return roster->cluster->ranks[rank].fault == 0;
}

void roster_set_fault(struct roster *roster, unsigned rank, const char *text);
/* Takes over `order`. The answer replaces the member's last. */
void roster_order(struct roster *roster, unsigned rank, const char *name, json_t *order);
/* Returns when no rank owes an answer. One that dies meanwhile gets a fault, and has none. Fails
 * only on a signal. */
bool roster_await(struct roster *roster, struct error *error);

#endif
