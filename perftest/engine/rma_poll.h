/* The receiving half of one-sided ping-pongs, for both APIs. No receive call exists there, so a
 * side polls its buffer: for the message's last byte after a put, for a counter after an add. */
#ifndef PERFTEST_ENGINE_RMA_POLL_H
#define PERFTEST_ENGINE_RMA_POLL_H

#include "engine/connection.h"

/* Call once the buffers are filled; does nothing for other tests. */
bool rma_poll_begin_case(struct connection *conn);

bool rma_poll_write_through_module(struct connection *conn);
bool rma_poll_read_through_module(struct connection *conn, uint8_t *stamp);
bool rma_poll_count_is_wrong(struct connection *conn, uint64_t found);

/* Changes the last byte of the next message. That is safe because the reply to the previous one
 * has come, so the transport is done with the send buffer. */
static inline bool rma_poll_mark(struct connection *conn)
{
    conn->polling.sent++;
    if (unlikely(!conn->polling.plain_send))
        return rma_poll_write_through_module(conn);
    *(volatile uint8_t *)conn->polling.outgoing = (uint8_t)conn->polling.sent;
    return true;
}

static inline bool rma_poll_expect(struct connection *conn)
{
    conn->polling.expected++;
    return true;
}

/* With -o there is no progress call unless our own send needs it. */
ALWAYS_INLINE bool rma_poll_pause(struct connection *conn,
                                  unsigned (*progress)(struct connection *))
{
    /* Polling flat out takes the cache line from the writer just as it needs it. */
    cpu_relax();
    bool progresses = conn->polling.progresses || conn->send_credits < conn->send_window;
    return connection_count_poll(conn, progresses ? progress(conn) : 0);
}

ALWAYS_INLINE bool rma_poll_wait_byte(struct connection *conn,
                                      unsigned (*progress)(struct connection *))
{
    for (;;) {
        uint8_t stamp;
        if (likely(conn->polling.plain_receive))
            stamp = __atomic_load_n((uint8_t *)conn->polling.incoming, __ATOMIC_ACQUIRE);
        else if (!rma_poll_read_through_module(conn, &stamp))
            return false;
        if (stamp == (uint8_t)conn->polling.expected) {
            conn->idle_polls = 0;
            return true;
        }
        if (unlikely(!rma_poll_pause(conn, progress)))
            return false;
    }
}

/* Each add must raise the counter by exactly one, so every round trip checks the arithmetic. */
ALWAYS_INLINE bool rma_poll_wait_count(struct connection *conn,
                                       unsigned (*progress)(struct connection *), bool narrow)
{
    const uint64_t mask = narrow ? UINT32_MAX : UINT64_MAX;
    for (void *counter = conn->polling.incoming;;) {
        uint64_t count;
        if (likely(conn->polling.plain_receive))
            count = narrow ? __atomic_load_n((uint32_t *)counter, __ATOMIC_ACQUIRE)
                           : __atomic_load_n((uint64_t *)counter, __ATOMIC_ACQUIRE);
        else if (!connection_read_word(conn, RECEIVE, counter, &count))
            return false;
        if (count != ((conn->polling.expected - 1) & mask)) {
            conn->idle_polls = 0;
            return likely(count == (conn->polling.expected & mask)) ||
                   rma_poll_count_is_wrong(conn, count);
        }
        if (unlikely(!rma_poll_pause(conn, progress)))
            return false;
    }
}

#endif
