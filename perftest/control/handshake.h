/* The start of a TCP connection: a greeting that names the protocol's version, then a token.
 *
 * A door watches all callers at once, so one that stays silent or talks nonsense delays nobody. */
#ifndef PERFTEST_CONTROL_HANDSHAKE_H
#define PERFTEST_CONTROL_HANDSHAKE_H

#include "control/channel.h"
#include "control/tcp.h"

#define CONTROL_PROTOCOL_VERSION 2
#define DOOR_CALLERS_MAX 256
#define DOOR_TOKEN_MAX 1024

struct caller {
    struct channel channel;
    struct tcp_address address;
    double deadline;
    bool greeted;
};

struct door {
    int listener;
    const char *token; /* NULL admits anyone who greets */
    size_t caller_count;
    struct caller *callers;
};

/* The value of PERFTEST_TOKEN; NULL if it is unset or empty. */
bool door_token_from_environment(const char **token, struct error *error);

bool door_open(struct door *door, const struct tcp_address *address, const char *token,
               struct error *error);
void door_close(struct door *door);

/* Waits up to `seconds`, and no more than 0.1, for a caller with the right version and token. If
 * there is one, `admitted` becomes its connection and `introduction` what it said of itself. */
bool door_admit(struct door *door, double seconds, struct channel *admitted, json_t **introduction);

/* The caller's side. Takes over `introduction`, which may be NULL. */
bool door_knock(const struct tcp_address *address, const char *token, json_t *introduction,
                double patience, struct channel *channel, struct error *error);

#endif
