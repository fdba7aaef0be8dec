/* One thread's end of a connection: the state that the loops share with both of UCX's APIs. */
#ifndef PERFTEST_ENGINE_CONNECTION_H
#define PERFTEST_ENGINE_CONNECTION_H

#include "engine/engine.h"
#include "memory/payload.h"

struct flow;

struct pass {
    uint64_t iterations;
    uint64_t batch;
    struct meter *meter;
};

/* The arguments of the next send. The loops work on a copy, which the compiler can keep in
 * registers: loading them for every call costs a tenth of a small put. */
struct outgoing {
    void *endpoint;
    void *source;
    size_t count; /* of bytes, or of pieces if `source` lists those */
    uint64_t remote_address;
    union {
        void *handle;   /* UCP's */
        uintptr_t word; /* UCT's */
    } key;
};

/* What a test is made of. Each function returns false once the flow has failed. */
struct operations {
    /* Starts one, keeping within the window. */
    bool (*send)(struct flow *flow, const struct outgoing *out);
    bool (*receive)(struct flow *flow); /* the same; NULL if the target takes no part */
    bool (*arrive)(struct flow *flow);  /* waits for all that receive() has asked for */
    bool (*settle)(struct flow *flow);  /* waits for all that send() has started */
    /* An empty message that keeps its place among the others; NULL in one-sided tests. */
    bool (*signal)(struct flow *flow);
    bool (*await_signal)(struct flow *flow);
    bool moves_target; /* a callback calls flow_next_target(), so the loop must not */
    bool (*run)(struct flow *flow, const struct pass *pass); /* set by DEFINE_OPERATIONS */
};

/* A buffer, with what decides whether the next case can keep it. */
struct region {
    struct memory memory;
    char *address; /* NULL if there is none */
    uint64_t size;
    uint64_t numa_node;
    bool from_ucx, nonblocking;
};

/* UCP or UCT. Functions that take a flow run on its thread, and put their errors in it. */
struct backend {
    size_t flow_size; /* of a struct that starts with struct flow */
    bool (*open)(const struct engine_case *run, void **context, struct error *error);
    void (*close)(void *context);
    bool (*open_flow)(struct flow *flow, void *context);
    void (*close_flow)(struct flow *flow);
    /* Refuses what the transport cannot do, or else picks the flow's operations. */
    bool (*admit)(struct flow *flow);
    /* Registers a region, allocating it first if `from_ucx`. */
    bool (*map)(struct flow *flow, enum direction direction);
    void (*unmap)(struct flow *flow, enum direction direction);
    bool (*offer)(struct flow *flow, json_t *offer);
    bool (*connect)(struct flow *flow, const json_t *peer_offer);
    /* Drops what belongs to this case alone, such as the peer's key. */
    void (*end_case)(struct flow *flow);
    bool (*flush)(struct flow *flow);
    unsigned (*progress)(struct flow *flow);
    /* Called in long waits. Returns true if it slept. */
    bool (*idle)(struct flow *flow);
    void (*watch_next_send)(struct flow *flow); /* optional */
    void (*describe_path)(struct flow *flow, struct path_report *report);
};

/* What a thread does between jobs. */
enum duty {
    DUTY_NONE,
    DUTY_ATTEND, /* the peer may still need progress here to finish its part */
    DUTY_SERVE,  /* the peer's operations are being timed against this side */
};

/* The same place in each of the --buffers. For a scattered message: each one's list of pieces. */
struct slots {
    char *first;
    uint64_t step;
    uint64_t index;
};

/* How a one-sided ping-pong sees a message arrive: a byte or counter in the buffer changes. */
struct stamps {
    char *outgoing, *incoming;
    uint64_t sent, expected;
    bool plain_send, plain_receive; /* the CPU can reach them */
    bool progresses;
};

struct flow {
    /* Room in the windows. Only operations that do not complete at once take any. */
    int64_t send_credits, receive_credits;
    struct outgoing outgoing;
    void *target; /* as handed to UCX */
    uint64_t size;
    struct meter *meter;
    uint32_t idle_polls, rest_mask;
    bool failed;
    bool checking; /* every message must reach its receive buffer, to be compared */
    int64_t send_window, receive_window;
    int64_t signals; /* arrived and not yet awaited */
    uint64_t operand, comparand;
    struct stamps stamps;

    const struct engine_case *run;
    const struct spec *spec;
    const struct backend *backend;
    const struct operations *operations;
    unsigned index;
    enum duty duty;
    int doorbell; /* an eventfd that rings for each job, to end a sleep */
    bool crowded;
    bool left_on_host; /* messages stayed in UCX's own buffers, short of the GPU */
    int cpu;
    uint64_t idle_since;
    uint64_t pass_start, pass_ticks;
    uint64_t sequence[2]; /* of checked messages, by direction */
    uint64_t remote_first, remote_step;
    struct region regions[2];
    struct shape shapes[2];
    struct slots slots[2];
    struct error error;
    struct meter untimed;
};

/* UCX reads addresses and keys without being told their length. */
#define PEER_BYTES_LEAST 4096

/* An atomic's reply lies behind its argument in the send buffer. */
#define ATOMIC_REPLY_OFFSET 8

/* Keeps the first error only: the rest follow from it. */
void flow_set_error(struct flow *flow, enum status status, const char *format, ...) PRINTF_LIKE(3);
#define flow_fail(...) (flow_set_error(__VA_ARGS__), false)
/* For a call that was given &flow->error. */
bool flow_adopt(struct flow *flow, bool succeeded);

/* Resets the counters for a new case. */
void flow_begin_case(struct flow *flow, const struct engine_case *run);
void flow_set_crowded(struct flow *flow, bool crowded);
/* Backends call this once the regions are there, for each direction in use. */
void flow_aim(struct flow *flow, enum direction direction, void *first, uint64_t step);
void flow_rewind(struct flow *flow);
bool flow_set_operands(struct flow *flow, uint64_t operand, uint64_t comparand);
/* An atomic's word, of the case's size. */
bool flow_read_word(struct flow *flow, enum direction direction, const char *at, uint64_t *word);
bool flow_write_word(struct flow *flow, enum direction direction, char *at, uint64_t word);

/* The message in the current one of the --buffers. */
struct payload flow_payload(struct flow *flow, enum direction direction);
/* For messages that arrive in UCX's own buffers. */
bool flow_copy_in(struct flow *flow, uint64_t offset, const void *bytes, size_t size);

static inline bool flow_sends(const struct flow *flow)
{
    return spec_uses_buffer(flow->spec, flow->run->role, SEND);
}

static inline bool flow_receives(const struct flow *flow)
{
    return spec_uses_buffer(flow->spec, flow->run->role, RECEIVE);
}

static inline bool flow_receives_on_device(const struct flow *flow)
{
    return flow_receives(flow) && !memory_is_host_class(&flow->run->memory[RECEIVE]);
}

static inline void *flow_advance(struct flow *flow, struct slots *slots)
{
    slots->index = slots->index + 1 == flow->spec->buffers ? 0 : slots->index + 1;
    return slots->first + slots->index * slots->step;
}

static inline void flow_next_source(struct flow *flow)
{
    flow->outgoing.source = flow_advance(flow, &flow->slots[SEND]);
    flow->outgoing.remote_address =
        flow->remote_first + flow->slots[SEND].index * flow->remote_step;
}

static inline void flow_next_target(struct flow *flow)
{
    flow->target = flow_advance(flow, &flow->slots[RECEIVE]);
}

bool flow_rest(struct flow *flow);

/* One turn of any wait, given what UCX's progress call returned. There is no time limit here: the
 * supervisor watches the meter, and ends a process in which nothing moves. */
static inline bool flow_waited(struct flow *flow, unsigned events)
{
    if (events == 0)
        return likely(++flow->idle_polls & flow->rest_mask) || flow_rest(flow);
    flow->idle_polls = 0;
    meter_count(&flow->meter->activity, 1);
    return !flow->failed;
}

ALWAYS_INLINE bool flow_await(struct flow *flow, const int64_t *counter, int64_t least,
                              unsigned (*progress)(struct flow *))
{
    while (unlikely(*counter < least))
        if (unlikely(!flow_waited(flow, progress(flow))))
            return false;
    return true;
}

/* Waits for one of what `counter` counts, and takes it. */
ALWAYS_INLINE bool flow_take(struct flow *flow, int64_t *counter,
                             unsigned (*progress)(struct flow *))
{
    if (unlikely(!flow_await(flow, counter, 1, progress)))
        return false;
    --*counter;
    return true;
}

#endif
