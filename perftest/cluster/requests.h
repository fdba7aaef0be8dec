/* What the coordinator on rank 0 asks of each rank's agent, and what the agent answers.
 *
 * The ranks of a pair talk to each other directly, as an ordinary client and server, so rank 0
 * carries only requests and figures. */
#ifndef PERFTEST_CLUSTER_REQUESTS_H
#define PERFTEST_CLUSTER_REQUESTS_H

#include "base/wire.h"
#include "control/handshake.h"
#include "model/query.h"

enum request_kind {
    REQUEST_HELLO,
    REQUEST_PLACE,   /* choose a GPU and a NIC, try the memory, and listen for partners */
    REQUEST_SERVE,   /* be the server of a link */
    REQUEST_MEASURE, /* be its client */
    REQUEST_SHUT_DOWN,
    REQUEST_KIND_COUNT
};

/* The tables say which kind uses which members. */
struct request {
    enum request_kind kind;

    json_t *spec;
    unsigned local_rank;
    char token[HANDSHAKE_TOKEN_MAX]; /* admits partners */
    bool nearest_nic;

    uint64_t task; /* tells this link's partner from one that is late for an earlier link */
    unsigned share, shares;
    bool oversubscribed;
    char host[TCP_HOST_MAX]; /* of the server; "" for the coordinator's */
    unsigned port;
    char pci[PCI_ADDRESS_SIZE]; /* of the server's GPU */
    bool with_latency;

    enum status status; /* of the whole run */
};

struct answer {
    char host[MACHINE_NAME_MAX], machine[MACHINE_NAME_MAX];

    unsigned port;
    struct rank_place place;

    struct path path;
    double bytes_per_second, latency;
};

json_t *request_encode(const struct request *request);
/* The caller releases the request's spec, also after a failure. */
bool request_decode(const json_t *frame, struct request *request, struct error *error);

json_t *answer_encode(enum request_kind kind, const struct error *outcome,
                      const struct answer *answer);
/* Fails with the agent's outcome, if that is bad. */
bool answer_decode(enum request_kind kind, const json_t *frame, struct answer *answer,
                   struct error *error);

#endif
