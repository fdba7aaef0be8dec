/* Starting and completing UCP's operations, within the windows.
 *
 * An operation that completes at once costs a test of the window and a test of its result. One
 * that does not takes a credit, and its callback gives the credit back. */
#ifndef PERFTEST_BACKEND_UCP_REQUESTS_H
#define PERFTEST_BACKEND_UCP_REQUESTS_H

#include "backend/ucp/backend.h"

/* Returns false. */
COLD bool requests_fail(struct flow *flow, ucs_status_t status);
COLD void requests_capture(struct protocol_flow *self, void *request);
void requests_watch_next_send(struct flow *flow);
void requests_forget_watched(struct protocol_flow *self);

/* For a send that takes nothing from the case, such as a signal. */
ucp_request_param_t requests_parameters(struct flow *flow);
/* Sets the case's own, once the buffers are registered. */
void requests_set_parameters(struct protocol_flow *self);

/* The length of what was received is proven by the payload check. */
void requests_on_received(void *request, ucs_status_t status, size_t length, void *argument);
void requests_on_tag_received(void *request, ucs_status_t status, const ucp_tag_recv_info_t *info,
                              void *argument);

static inline bool step(struct flow *flow)
{
    return flow_waited(flow, protocol_progress(flow));
}

static inline bool await_send_room(struct flow *flow)
{
    return flow_await(flow, &flow->send_credits, 1, protocol_progress);
}

static inline bool await_receive_room(struct flow *flow)
{
    return flow_await(flow, &flow->receive_credits, 1, protocol_progress);
}

static inline bool arrive(struct flow *flow)
{
    return flow_await(flow, &flow->receive_credits, flow->receive_window, protocol_progress);
}

static inline bool settle(struct flow *flow)
{
    return flow_await(flow, &flow->send_credits, flow->send_window, protocol_progress);
}

static inline bool track(struct flow *flow, ucs_status_ptr_t request, int64_t *credits)
{
    if (likely(request == NULL))
        return true;
    if (unlikely(UCS_PTR_IS_ERR(request)))
        return requests_fail(flow, UCS_PTR_STATUS(request));
    --*credits;
    return true;
}

static inline bool sent(struct flow *flow, ucs_status_ptr_t request)
{
    if (likely(request == NULL))
        return true;
    if (unlikely(protocol_of(flow)->watching) && !UCS_PTR_IS_ERR(request))
        requests_capture(protocol_of(flow), request);
    return track(flow, request, &flow->send_credits);
}

static inline bool posted(struct flow *flow, ucs_status_ptr_t request)
{
    return track(flow, request, &flow->receive_credits);
}

#endif
