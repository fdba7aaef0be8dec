/* Starting and completing UCT's operations. UCT queues nothing: an operation that finds no room
 * says so, and is tried again after progress. */
#ifndef PERFTEST_BACKEND_UCT_COMPLETION_H
#define PERFTEST_BACKEND_UCT_COMPLETION_H

#include "backend/uct/backend.h"

#define AM_MESSAGE 0
#define AM_CONFIRM 1
#define AM_SIGNAL 2

typedef ucs_status_t attempt(struct transport_flow *self, const struct outgoing *out);

/* Returns false. */
COLD bool posting_fail(struct flow *flow, ucs_status_t status);
void posting_begin_case(struct transport_flow *self);
unsigned posting_progress(struct flow *flow);
bool posting_flush(struct flow *flow);

/* Callbacks for bcopy operations, given the flow: its message, or its count of what is owed. */
size_t posting_pack(void *destination, void *argument);
size_t posting_pack_owed(void *destination, void *argument);

static inline ucs_status_t packed(ssize_t length)
{
    return likely(length >= 0) ? UCS_OK : (ucs_status_t)length;
}

static inline ucs_status_t try_control(struct transport_flow *self, uint8_t id)
{
    ucs_status_t status = packed(uct_ep_am_bcopy(self->endpoint, id, posting_pack_owed, self, 0));
    if (status == UCS_OK)
        self->owed = 0;
    return status;
}

/* Confirmations go out from every wait, so two sides that both wait for room cannot deadlock. */
static inline unsigned progress(struct flow *flow)
{
    struct transport_flow *self = transport_of(flow);
    unsigned events = compat_worker_progress(&self->interface.worker);
    if (unlikely(self->owed >= self->confirm_at)) {
        ucs_status_t status = try_control(self, AM_CONFIRM);
        if (unlikely(status != UCS_OK && status != UCS_ERR_NO_RESOURCE))
            posting_fail(flow, status);
    }
    return events;
}

static inline bool step(struct flow *flow)
{
    return flow_waited(flow, progress(flow));
}

static inline bool await_completions(struct transport_flow *self, int most_count)
{
    while (unlikely(self->completion.count > most_count))
        if (unlikely(!step(&self->flow)))
            return false;
    return true;
}

/* With `completes`, the operation was given the completion, and so counts towards the window. */
ALWAYS_INLINE bool post(struct flow *flow, const struct outgoing *out, attempt *try_once,
                        bool completes)
{
    struct transport_flow *self = transport_of(flow);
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
            return posting_fail(flow, status);
        if (unlikely(!step(flow)))
            return false;
    }
}

static inline bool settle(struct flow *flow)
{
    struct transport_flow *self = transport_of(flow);
    return await_completions(self, 1) &&
           (self->completion.status == UCS_OK || posting_fail(flow, self->completion.status));
}

#endif
