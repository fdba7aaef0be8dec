/* Starting and completing UCT's operations. UCT queues nothing: an operation that returns
 * UCS_ERR_NO_RESOURCE is tried again after progress. */
#ifndef PERFTEST_BACKEND_UCT_COMPLETION_H
#define PERFTEST_BACKEND_UCT_COMPLETION_H

#include "backend/uct/backend.h"

#define AM_MESSAGE 0
#define AM_ACK 1
#define AM_SIGNAL 2

typedef ucs_status_t attempt(struct uct_connection *self, const struct outgoing *out);

/* Returns false. */
COLD bool completion_fail(struct connection *conn, ucs_status_t status);
void completion_begin_case(struct uct_connection *self);
bool completion_flush(struct connection *conn);

/* Pack callbacks for bcopy, given the connection: its message, or its count of unacked ones. */
size_t completion_pack(void *destination, void *argument);
size_t completion_pack_ack(void *destination, void *argument);

/* The argument for completion_pack(). A loop has the buffer's address only in a register. */
static inline void *packing(struct uct_connection *self, const struct outgoing *out)
{
    self->conn.outgoing.source = out->source;
    return self;
}

static inline ucs_status_t packed(ssize_t length)
{
    return likely(length >= 0) ? UCS_OK : (ucs_status_t)length;
}

static inline ucs_status_t try_control(struct uct_connection *self, uint8_t id)
{
    ucs_status_t status = packed(uct_ep_am_bcopy(self->endpoint, id, completion_pack_ack, self, 0));
    if (status == UCS_OK)
        self->unacked = 0;
    return status;
}

/* Acks are sent from every wait, so two sides that both wait for credits cannot deadlock. */
static inline unsigned poll_iface(struct connection *conn)
{
    struct uct_connection *self = uct_connection_of(conn);
    unsigned events = compat_worker_progress(&self->iface.worker);
    if (unlikely(self->unacked >= self->ack_threshold)) {
        ucs_status_t status = try_control(self, AM_ACK);
        if (unlikely(status != UCS_OK && status != UCS_ERR_NO_RESOURCE))
            completion_fail(conn, status);
    }
    return events;
}

static inline bool step(struct connection *conn)
{
    return connection_count_poll(conn, poll_iface(conn));
}

static inline bool await_completions(struct uct_connection *self, int most_count)
{
    while (unlikely(self->completion.count > most_count))
        if (unlikely(!step(&self->conn)))
            return false;
    return true;
}

/* With `completes`, the operation was given the completion, and so counts towards the window. */
ALWAYS_INLINE bool post(struct connection *conn, const struct outgoing *out, attempt *try_once,
                        bool completes)
{
    struct uct_connection *self = uct_connection_of(conn);
    if (completes && !await_completions(self, self->completion_limit))
        return false;
    for (;;) {
        ucs_status_t status = try_once(self, out);
        if (likely(status == UCS_OK))
            return true;
        if (completes && status == UCS_INPROGRESS) {
            self->completion.count++;
            return true;
        }
        if (unlikely(status != UCS_ERR_NO_RESOURCE))
            return completion_fail(conn, status);
        if (unlikely(!step(conn)))
            return false;
    }
}

static inline bool wait_send(struct connection *conn)
{
    struct uct_connection *self = uct_connection_of(conn);
    return await_completions(self, 1) &&
           (self->completion.status == UCS_OK || completion_fail(conn, self->completion.status));
}

#endif
