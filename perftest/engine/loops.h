/* The timed loops, each written once.
 *
 * They take a constant table of operations and are forced inline, so every test gets its own copy
 * with the operations inlined too. Per operation there is no indirect call, allocation, lock,
 * division or system call. */
#ifndef PERFTEST_ENGINE_LOOPS_H
#define PERFTEST_ENGINE_LOOPS_H

#include "base/clock.h"
#include "engine/connection.h"

/* Counts `iterations` that ended at `now`, and returns `now`. */
static inline uint64_t pattern_record(struct meter *meter, uint64_t then, uint64_t now,
                                      uint64_t iterations)
{
    histogram_add(&meter->batches, now - then);
    meter_count(&meter->ticks, now - then);
    meter_count(&meter->iterations, iterations);
    return now;
}

/* Filling a window takes no time, and draining it takes that of all its messages. Sampled apart
 * they would be nonsense, so a stream's start is held back and shares its samples with the end. */
struct stream_start {
    uint64_t ticks, iterations;
};

uint64_t pattern_record_start(struct meter *meter, uint64_t then, uint64_t iterations,
                              struct stream_start *start);
void pattern_record_end(const struct pass *pass, uint64_t then, uint64_t iterations,
                        const struct stream_start *start);
/* Waits until the receiver has the last byte, and tells the peer that we have its. */
bool pattern_finish_stream(struct flow *flow);

ALWAYS_INLINE bool pattern_send(struct flow *flow, const struct operations *operations,
                                struct outgoing *out, bool rotates)
{
    if (unlikely(!operations->send(flow, out)))
        return false;
    if (rotates) {
        flow_next_source(flow);
        *out = flow->outgoing;
    }
    return true;
}

ALWAYS_INLINE bool pattern_receive(struct flow *flow, const struct operations *operations,
                                   bool rotates)
{
    if (unlikely(!operations->receive(flow)))
        return false;
    if (rotates && !operations->moves_target)
        flow_next_target(flow);
    return true;
}

ALWAYS_INLINE bool pattern_ping(struct flow *flow, const struct pass *pass,
                                const struct operations *operations, bool rotates)
{
    struct meter *meter = pass->meter;
    struct outgoing out = flow->outgoing;
    uint64_t start = clock_ticks();
    if (!pattern_send(flow, operations, &out, rotates))
        return false;
    /* The clock is read while a message is on its way, so a sample runs from the end of one send to
     * the end of the next. The last has no next send, and takes the first one's time instead. */
    uint64_t then = clock_ticks(), first_send = then - start;
    for (uint64_t left = pass->iterations;; left--) {
        if (!pattern_receive(flow, operations, rotates) || unlikely(!operations->arrive(flow)))
            return false;
        if (unlikely(left == 1))
            break;
        if (!pattern_send(flow, operations, &out, rotates))
            return false;
        then = pattern_record(meter, then, clock_ticks(), 1);
    }
    pattern_record(meter, then - first_send, clock_ticks(), 1);
    return operations->settle(flow);
}

ALWAYS_INLINE bool pattern_pong(struct flow *flow, const struct pass *pass,
                                const struct operations *operations, bool rotates)
{
    struct outgoing out = flow->outgoing;
    for (uint64_t left = pass->iterations; left > 0; left--)
        if (!pattern_receive(flow, operations, rotates) || unlikely(!operations->arrive(flow)) ||
            !pattern_send(flow, operations, &out, rotates))
            return false;
    return operations->settle(flow);
}

/* With `receives`, the stream runs both ways, or from this process to itself. */
ALWAYS_INLINE bool pattern_stream(struct flow *flow, const struct pass *pass,
                                  const struct operations *operations, bool receives, bool rotates)
{
    const uint64_t batch = pass->batch, window = (uint64_t)flow->send_window;
    struct outgoing out = flow->outgoing;
    struct stream_start start = {0, 0};
    uint64_t then = clock_ticks();
    for (uint64_t left = pass->iterations;;) {
        uint64_t count = left / 2 < batch ? left : batch;
        for (uint64_t i = count; i > 0; i--)
            if (!pattern_send(flow, operations, &out, rotates) ||
                (receives && !pattern_receive(flow, operations, rotates)))
                return false;
        left -= count;
        if (left == 0) {
            bool finished = pattern_finish_stream(flow);
            pattern_record_end(pass, then, count, &start);
            return finished;
        }
        then = likely(start.iterations >= window)
                   ? pattern_record(pass->meter, then, clock_ticks(), count)
                   : pattern_record_start(pass->meter, then, count, &start);
    }
}

ALWAYS_INLINE bool pattern_sink(struct flow *flow, const struct pass *pass,
                                const struct operations *operations, bool rotates)
{
    for (uint64_t left = pass->iterations; left > 0; left--)
        if (!pattern_receive(flow, operations, rotates))
            return false;
    return pattern_finish_stream(flow);
}

ALWAYS_INLINE bool pattern_run(struct flow *flow, const struct pass *pass,
                               const struct operations *operations, bool rotates)
{
    if (operations->receive && flow->spec->test->pattern == PATTERN_PING_PONG)
        return flow->run->role == ROLE_CLIENT ? pattern_ping(flow, pass, operations, rotates)
                                              : pattern_pong(flow, pass, operations, rotates);
    if (!operations->receive || !flow_receives(flow))
        return pattern_stream(flow, pass, operations, false, rotates);
    if (flow_sends(flow))
        return pattern_stream(flow, pass, operations, true, rotates);
    return pattern_sink(flow, pass, operations, rotates);
}

/* Defines `static const struct operations NAME`, with loops of its own. */
#define DEFINE_OPERATIONS(name, ...)                                        \
    static bool name##_run(struct flow *flow, const struct pass *pass);     \
    static const struct operations name = {__VA_ARGS__, .run = name##_run}; \
    static bool name##_run(struct flow *flow, const struct pass *pass)      \
    {                                                                       \
        return pattern_run(flow, pass, &(name), false);                     \
    }

#endif
