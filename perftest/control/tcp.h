/* TCP sockets for the control connection: listening, connecting, and their addresses. */
#ifndef PERFTEST_CONTROL_TCP_H
#define PERFTEST_CONTROL_TCP_H

#include "base/error.h"

#include <stdint.h>

#define TCP_HOST_MAX 256

struct tcp_address {
    char host[TCP_HOST_MAX]; /* a name or a number; "" listens everywhere, on IPv4 and IPv6 */
    uint16_t port;           /* 0 listens on any free one */
    bool ipv6;               /* insist on IPv6; otherwise IPv4 is preferred */
};

struct tcp_label {
    char text[TCP_HOST_MAX + 16];
};

/* "host:port", or "[host]:port" */
struct tcp_label tcp_label(const struct tcp_address *address);

bool tcp_listen(const struct tcp_address *address, int *listener, struct error *error);
/* -1 if nobody is waiting. */
int tcp_accept(int listener);
/* Keeps trying for `timeout` seconds, since the other side may not be listening yet, and its name
 * may not resolve yet. */
bool tcp_connect(const struct tcp_address *address, double timeout, int *socket,
                 struct error *error);

struct tcp_address tcp_local_address(int socket);
struct tcp_address tcp_remote_address(int socket);

#endif
