/* The receiving half of one-sided ping-pongs, for both APIs. No receive call exists there, so a
 * side polls its buffer: for the message's last byte after a put, for a counter after an add. */
#ifndef PERFTEST_ENGINE_RMA_POLL_H
#define PERFTEST_ENGINE_RMA_POLL_H

#include "engine/connection.h"

/* Call once the buffers are filled; does nothing for other tests. */
bool stamps_begin_case(struct flow *flow);

bool stamps_write_through_module(struct flow *flow);
bool stamps_read_through_module(struct flow *flow, uint8_t *stamp);
bool stamps_count_is_wrong(struct flow *flow, uint64_t found);

/* The last message's reply has come, so the transport is done with the send buffer. */
static inline bool stamps_mark(struct flow *flow)
{
    flow->stamps.sent++;
    if (unlikely(!flow->stamps.plain_send))
        return stamps_write_through_module(flow);
    *(volatile uint8_t *)flow->stamps.outgoing = (uint8_t)flow->stamps.sent;
    return true;
}

static inline bool stamps_expect(struct flow *flow)
{
    flow->stamps.expected++;
    return true;
}

/* With -o there is no progress call unless our own send needs it. */
ALWAYS_INLINE bool stamps_wait(struct flow *flow, unsigned (*progress)(struct flow *))
{
    /* Polling flat out takes the cache line from the writer just as it needs it. */
    cpu_relax();
    bool progresses = flow->stamps.progresses || flow->send_credits < flow->send_window;
    return flow_waited(flow, progresses ? progress(flow) : 0);
}

ALWAYS_INLINE bool stamps_await_byte(struct flow *flow, unsigned (*progress)(struct flow *))
{
    for (;;) {
        uint8_t stamp;
        if (likely(flow->stamps.plain_receive))
            stamp = __atomic_load_n((uint8_t *)flow->stamps.incoming, __ATOMIC_ACQUIRE);
        else if (!stamps_read_through_module(flow, &stamp))
            return false;
        if (stamp == (uint8_t)flow->stamps.expected) {
            flow->idle_polls = 0;
            return true;
        }
        if (unlikely(!stamps_wait(flow, progress)))
            return false;
    }
}

/* Each add must raise the counter by exactly one, so every round trip checks the arithmetic. */
ALWAYS_INLINE bool stamps_await_count(struct flow *flow, unsigned (*progress)(struct flow *),
                                      bool narrow)
{
    const uint64_t mask = narrow ? UINT32_MAX : UINT64_MAX;
    for (void *counter = flow->stamps.incoming;;) {
        uint64_t count;
        if (likely(flow->stamps.plain_receive))
            count = narrow ? __atomic_load_n((uint32_t *)counter, __ATOMIC_ACQUIRE)
                           : __atomic_load_n((uint64_t *)counter, __ATOMIC_ACQUIRE);
        else if (!flow_read_word(flow, RECEIVE, counter, &count))
            return false;
        if (count != ((flow->stamps.expected - 1) & mask)) {
            flow->idle_polls = 0;
            return likely(count == (flow->stamps.expected & mask)) ||
                   stamps_count_is_wrong(flow, count);
        }
        if (unlikely(!stamps_wait(flow, progress)))
            return false;
    }
}

#endif
