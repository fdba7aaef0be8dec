/* Sockets. */
#include "control/tcp.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"
#include "control/channel.h"

#include <errno.h>
#include <math.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SOCKET_TYPE (SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK)
#define IPV4_PREFIX "::ffff:"

struct tcp_label tcp_label(const struct tcp_address *address)
{
    struct tcp_label label;
    bool bracket = strchr(address->host, ':') != NULL;
    TEXT_FORMAT(label.text, "%s%s%s:%u", bracket ? "[" : "", *address->host ? address->host : "*",
                bracket ? "]" : "", address->port);
    return label;
}

static bool resolve(const struct tcp_address *address, struct addrinfo **list, struct error *error)
{
    char port[8];
    TEXT_FORMAT(port, "%u", address->port);
    struct addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    int failure = EAI_NONAME;
    for (int ipv6 = address->ipv6; failure && ipv6 <= 1; ipv6++) {
        hints.ai_family = ipv6 ? AF_INET6 : AF_INET;
        failure = getaddrinfo(address->host, port, &hints, list);
    }
    return failure == 0 || fail(error, STATUS_BROKEN, "cannot find an %saddress for '%s': %s",
                                address->ipv6 ? "IPv6 " : "", address->host, gai_strerror(failure));
}

static bool system_has_ipv6(void)
{
    int trial = socket(AF_INET6, SOCKET_TYPE, 0);
    return trial >= 0 && close(trial) == 0;
}

/* With small segments, the control connection still works on a path that drops large frames, and
 * can report that. */
static int open_socket(int family)
{
    const int segment_bytes = 1200;
    int opened = socket(family, SOCKET_TYPE, 0);
    if (opened >= 0)
        setsockopt(opened, IPPROTO_TCP, TCP_MAXSEG, &segment_bytes, sizeof segment_bytes);
    return opened;
}

static void enable(int socket, int level, int option)
{
    setsockopt(socket, level, option, &(int){1}, sizeof(int));
}

bool tcp_listen(const struct tcp_address *address, int *listener, struct error *error)
{
    struct tcp_address own = *address;
    struct addrinfo *list;
    if (!*own.host)
        TEXT_COPY(own.host, own.ipv6 || system_has_ipv6() ? "::" : "0.0.0.0");
    if (!resolve(&own, &list, error))
        return false;
    *listener = open_socket(list->ai_family);
    if (*listener >= 0) {
        enable(*listener, SOL_SOCKET, SO_REUSEADDR);
        /* So "::" takes IPv4 too, whatever the system's default is. */
        setsockopt(*listener, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    }
    bool listening = *listener >= 0 && bind(*listener, list->ai_addr, list->ai_addrlen) == 0 &&
                     listen(*listener, SOMAXCONN) == 0;
    if (!listening) {
        error_set(error, STATUS_BROKEN, "cannot listen on %s: %s%s", tcp_label(address).text,
                  strerror(errno), errno == EADDRINUSE ? "; pick another port" : "");
        if (*listener >= 0)
            close(*listener);
        *listener = -1;
    }
    freeaddrinfo(list);
    return listening;
}

int tcp_accept(int listener)
{
    int socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (socket >= 0)
        enable(socket, IPPROTO_TCP, TCP_NODELAY);
    return socket;
}

/* Returns 0 or an errno. */
static int finish_connecting(int socket, double deadline)
{
    struct pollfd watched = {socket, POLLOUT, 0};
    while (poll(&watched, 1, channel_poll_milliseconds(deadline)) <= 0)
        if (clock_seconds() >= deadline || process_interruption())
            return ETIMEDOUT;
    int failure = 0;
    getsockopt(socket, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure});
    if (failure)
        return failure;

    /* Retrying an unused local port can, by TCP's simultaneous open, connect a socket to itself. */
    struct tcp_address local = tcp_local_address(socket), remote = tcp_remote_address(socket);
    return local.port == remote.port && text_equal(local.host, remote.host) ? ECONNREFUSED : 0;
}

static int try_connecting(const struct addrinfo *target, double deadline, int *connected)
{
    int attempt = open_socket(target->ai_family);
    if (attempt < 0)
        return errno;
    int failure = connect(attempt, target->ai_addr, target->ai_addrlen) == 0 || errno == EINPROGRESS
                      ? finish_connecting(attempt, deadline)
                      : errno;
    if (failure) {
        close(attempt);
        return failure;
    }
    enable(attempt, IPPROTO_TCP, TCP_NODELAY);
    *connected = attempt;
    return 0;
}

/* Tries each address at least once, and goes round them until `until`. Returns 0 or an errno. */
static int try_addresses(const struct addrinfo *list, double until, double deadline, int *socket)
{
    /* An address that drops packets must leave time to try the host's other addresses. */
    const double attempt_seconds = 3;
    const int pause_milliseconds = 20;
    for (const struct addrinfo *target = list;; target = target->ai_next ? target->ai_next : list) {
        int failure =
            try_connecting(target, fmin(deadline, clock_seconds() + attempt_seconds), socket);
        if (!failure || process_interruption() ||
            clock_seconds() >= (target->ai_next ? deadline : until))
            return failure;
        poll(NULL, 0, pause_milliseconds);
    }
}

bool tcp_connect(const struct tcp_address *address, double timeout, int *socket,
                 struct error *error)
{
    /* Under Kubernetes a name appears, or moves, as its pod starts. Asking more often than this
     * would flood the name server in a large job. */
    const double lookup_seconds = 1;
    double deadline = clock_seconds() + timeout;
    bool noted = false;
    do {
        struct addrinfo *list;
        double next_lookup = fmin(deadline, clock_seconds() + lookup_seconds);
        if (resolve(address, &list, error)) {
            int failure = try_addresses(list, next_lookup, deadline, socket);
            freeaddrinfo(list);
            if (!failure)
                return true;
            error_set(error, STATUS_BROKEN, "%s", strerror(failure));
            continue;
        }
        if (!noted)
            log_note("%s; trying again for up to %g s", error->text, timeout);
        noted = true;
        while (clock_seconds() < next_lookup && !process_interruption())
            poll(NULL, 0, channel_poll_milliseconds(next_lookup));
    } while (clock_seconds() < deadline && !process_interruption());
    if (process_check_interruption(error))
        error_prefix(error, "cannot connect to %s after trying for %g s: ", tcp_label(address).text,
                     timeout);
    return false;
}

static struct tcp_address describe(int socket, bool remote)
{
    struct tcp_address address = {.host = "?"};
    struct sockaddr_storage storage = {0};
    struct sockaddr *raw = (struct sockaddr *)&storage;
    socklen_t size = sizeof storage;
    char port[8] = "0";
    if ((remote ? getpeername(socket, raw, &size) : getsockname(socket, raw, &size)) == 0)
        getnameinfo(raw, size, address.host, sizeof address.host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV);
    address.port = (uint16_t)strtoul(port, NULL, 10);
    /* An IPv6 socket shows an IPv4 peer with this prefix, which a host without IPv6 cannot use. */
    if (text_starts_with(address.host, IPV4_PREFIX) && strchr(address.host, '.'))
        memmove(address.host, address.host + strlen(IPV4_PREFIX),
                sizeof address.host - strlen(IPV4_PREFIX));
    address.ipv6 = strchr(address.host, ':') != NULL;
    return address;
}

struct tcp_address tcp_local_address(int socket)
{
    return describe(socket, false);
}

struct tcp_address tcp_remote_address(int socket)
{
    return describe(socket, true);
}
