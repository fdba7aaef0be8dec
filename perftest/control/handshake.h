/* The start of a TCP connection: a greeting that names the protocol's version, then a token.
 *
 * The listener polls all pending connections at once, so one that is silent or sends garbage does
 * not delay the others. */
#ifndef PERFTEST_CONTROL_HANDSHAKE_H
#define PERFTEST_CONTROL_HANDSHAKE_H

#include "control/channel.h"
#include "control/tcp.h"

#define CONTROL_PROTOCOL_VERSION 3
#define LISTENER_PENDING_MAX 256
#define HANDSHAKE_TOKEN_MAX 1024

struct pending_connection {
    struct channel channel;
    struct tcp_address address;
    double deadline;
    bool greeted;
};

struct listener {
    int socket;
    const char *token; /* NULL admits anyone who greets */
    size_t pending_count;
    struct pending_connection *pending;
};

/* The value of PERFTEST_TOKEN; NULL if it is unset or empty. */
bool handshake_token_from_environment(const char **token, struct error *error);

bool listener_open(struct listener *listener, const struct tcp_address *address, const char *token,
                   struct error *error);
void listener_close(struct listener *listener);

/* Waits up to `seconds`, and no more than 0.1, for a client with the right version and token. If
 * there is one, `admitted` becomes its connection and `introduction` what it said of itself. */
bool listener_accept(struct listener *listener, double seconds, struct channel *admitted,
                     json_t **introduction);

/* The client's side. Takes over `introduction`, which may be NULL. */
bool handshake_connect(const struct tcp_address *address, const char *token, json_t *introduction,
                       double timeout, struct channel *channel, struct error *error);

#endif
