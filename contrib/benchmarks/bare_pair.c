/* Two processes that run bare UCP loops on order, and sleep in between: the yardstick for perftest
 * between two processes.
 *
 * Usage: bare_pair CLIENT_CPU SERVER_CPU
 *
 * Stdin is a socket. Each line on it, "TEST SIZE WINDOW ITERATIONS", is answered with a double:
 * the seconds from when both sides were ready until both were done. A payload that did not arrive
 * gives exit 1. */
#include "bare_pair_loops.h"

#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define PACKED_MAX 65536
#define FILL 0x5a

static const struct test {
    const char *name;
    uint64_t features;
    void (*loop)(struct side self, uint64_t iterations);
    bool client_receives, server_receives;
} tests[] = {
    {"tag_lat", UCP_FEATURE_TAG, tag_lat, true, true},
    {"tag_bw", UCP_FEATURE_TAG, tag_bw, false, true},
    {"ucp_am_lat", UCP_FEATURE_AM, am_lat, true, true},
    {"ucp_am_bw", UCP_FEATURE_AM, am_bw, false, true},
    {"ucp_put_lat", UCP_FEATURE_RMA, put_lat, true, true},
    {"ucp_put_bw", UCP_FEATURE_RMA, put_bw, false, true},
    {"ucp_get", UCP_FEATURE_RMA, get, true, false},
    {NULL, 0, NULL, false, false},
};

/* The server is a fork of the client, so the pointer holds there too. */
struct order {
    const struct test *test; /* NULL ends the program */
    size_t size;
    unsigned window;
    uint64_t iterations;
};

struct pair {
    struct side side;
    int socket;
    _Atomic uint64_t *meetings; /* shared, and counted by both sides */
    struct order last;
    ucp_context_h context;
    struct buffer source, target;
};

static void require(bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "bare: %s failed: %s\n", what, strerror(errno));
    exit(EXIT_FAILURE);
}

static void meet(const struct pair *pair)
{
    uint64_t both_here = (atomic_fetch_add(pair->meetings, 1) | 1) + 1;
    while (atomic_load(pair->meetings) < both_here)
        ucp_worker_progress(pair->side.worker);
}

/* What it returns lasts until the next call. */
static const void *swap(const struct pair *pair, const void *own, size_t size)
{
    static _Alignas(uint64_t) char other[PACKED_MAX];
    require(send(pair->socket, own, size, 0) >= 0 && recv(pair->socket, other, PACKED_MAX, 0) > 0,
            "talking to the other side");
    return other;
}

static void flush(const struct pair *pair)
{
    complete(pair->side.worker, ucp_worker_flush_nbx(pair->side.worker, &no_parameters));
    meet(pair);
}

static void open_connection(struct pair *pair, uint64_t features)
{
    struct side *side = &pair->side;
    const ucp_am_handler_param_t handler = {
        .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                      UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG,
        .id = AM_ID,
        .flags = UCP_AM_FLAG_WHOLE_MSG,
        .cb = on_message,
        .arg = side};
    ucp_address_t *address;
    size_t size;
    start_ucp(features, &pair->context, &side->worker);
    if (features & UCP_FEATURE_AM)
        check(ucp_worker_set_am_recv_handler(side->worker, &handler), "setting a handler");
    check(ucp_worker_get_address(side->worker, &address, &size), "ucp_worker_get_address");
    side->endpoint = connect_to(side->worker, swap(pair, address, size));
    ucp_worker_release_address(side->worker, address);
    flush(pair);
}

static void close_connection(struct pair *pair)
{
    complete(pair->side.worker, ucp_ep_close_nbx(pair->side.endpoint, &no_parameters));
    meet(pair);
    ucp_worker_destroy(pair->side.worker);
    ucp_cleanup(pair->context);
}

static void swap_keys(struct pair *pair, const struct buffer *exposed)
{
    struct side *side = &pair->side;
    uint64_t address = (uintptr_t)exposed->address;
    void *key;
    size_t size;
    side->remote_address = *(const uint64_t *)swap(pair, &address, sizeof address);
    check(ucp_rkey_pack(pair->context, exposed->registration, &key, &size), "ucp_rkey_pack");
    check(ucp_ep_rkey_unpack(side->endpoint, swap(pair, key, size), &side->key),
          "ucp_ep_rkey_unpack");
    ucp_rkey_buffer_release(key);
}

static void open_case(struct pair *pair, const struct order *order)
{
    struct side *side = &pair->side;
    pair->source = allocate(pair->context, order->size, FILL);
    pair->target = allocate(pair->context, order->size, 0);
    side->source = pair->source.address;
    side->target = pair->target.address;
    side->size = order->size;
    /* A put ping-pong must not take what is there at the start for a message. */
    side->source[side->size - 1] = 0;
    if (order->test->features & UCP_FEATURE_RMA)
        swap_keys(pair, order->test->loop == get ? &pair->source : &pair->target);
}

/* An eager active message leaves the target alone; the loops have counted those. */
static void close_case(struct pair *pair)
{
    struct side *side = &pair->side;
    const struct test *test = pair->last.test;
    flush(pair);
    if ((side->is_client ? test->client_receives : test->server_receives) &&
        !(test->features & UCP_FEATURE_AM && *side->target == 0) &&
        memcmp(side->source, side->target, side->size) != 0)
        check(UCS_ERR_IO_ERROR, "the payload check");
    if (test->features & UCP_FEATURE_RMA)
        ucp_rkey_destroy(side->key);
    meet(pair);
    ucp_mem_unmap(pair->context, pair->target.registration);
    ucp_mem_unmap(pair->context, pair->source.registration);
}

/* As in perftest, tests of one family share a connection. */
static void prepare(struct pair *pair, const struct order *order)
{
    const struct test *before = pair->last.test, *next = order->test;
    bool same_case = before == next && pair->last.size == order->size;
    bool same_family = before && next && before->features == next->features;
    if (before && !same_case)
        close_case(pair);
    if (before && !same_family)
        close_connection(pair);
    if (next && !same_family)
        open_connection(pair, next->features);
    if (next && !same_case)
        open_case(pair, order);
    pair->side.window = order->window;
    pair->last = *order;
}

static struct order read_order(void)
{
    struct order order = {.test = tests};
    char name[32];
    /* NOLINTNEXTLINE(cert-err34-c): contrib/bench writes these numbers, and they fit. */
    int fields = scanf("%31s %zu %u %" SCNu64, name, &order.size, &order.window, &order.iterations);
    if (fields == EOF)
        return (struct order){0};
    while (order.test->name && strcmp(name, order.test->name) != 0)
        order.test++;
    if (fields != 4 || !order.test->name || order.size == 0 || order.window == 0 ||
        order.window > WINDOW_MAX)
        check(UCS_ERR_INVALID_PARAM, "reading an order");
    return order;
}

static void obey_orders(struct pair *pair)
{
    for (;;) {
        struct order order;
        if (pair->side.is_client)
            order = read_order();
        require((pair->side.is_client ? send(pair->socket, &order, sizeof order, 0)
                                      : recv(pair->socket, &order, sizeof order, 0)) > 0,
                "passing on an order");
        prepare(pair, &order);
        if (!order.test)
            return;
        /* As in perftest, a ping-pong starts with a round trip outside the clock. */
        if (order.test->client_receives && order.test->server_receives)
            order.test->loop(pair->side, 1);
        meet(pair);
        double start = now();
        order.test->loop(pair->side, order.iterations);
        meet(pair);
        double seconds = now() - start;
        if (pair->side.is_client)
            require(send(STDIN_FILENO, &seconds, sizeof seconds, 0) > 0, "answering");
    }
}

/* Otherwise the client would spin for ever, waiting for a server that has failed. */
static void on_server_exit(int number, siginfo_t *details, void *context)
{
    (void)number;
    (void)context;
    if (details->si_code != CLD_EXITED || details->si_status != 0)
        _exit(EXIT_FAILURE);
}

static void bind_to(const char *cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(strtoul(cpu, NULL, 10), &set);
    require(sched_setaffinity(0, sizeof set, &set) == 0, "binding to a CPU");
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: bare_pair CLIENT_CPU SERVER_CPU\n", stderr);
        return 2;
    }
    const struct sigaction watch = {.sa_sigaction = on_server_exit,
                                    .sa_flags = SA_SIGINFO | SA_NOCLDSTOP | SA_RESTART};
    struct pair pair = {.meetings = mmap(NULL, sizeof *pair.meetings, PROT_READ | PROT_WRITE,
                                         MAP_SHARED | MAP_ANONYMOUS, -1, 0)};
    int ends[2];
    require(pair.meetings != MAP_FAILED && socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0 &&
                sigaction(SIGCHLD, &watch, NULL) == 0,
            "setting up");
    pid_t server = fork();
    require(server >= 0, "fork");
    pair.side.is_client = server > 0;
    pair.socket = ends[pair.side.is_client];
    if (!pair.side.is_client)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    bind_to(argv[pair.side.is_client ? 1 : 2]);
    obey_orders(&pair);
    if (pair.side.is_client)
        wait(NULL);
    return 0;
}
