/* UCP's puts, gets and atomics. */
#include "backend/ucp/requests.h"
#include "engine/loops.h"
#include "engine/rma_poll.h"

static inline ucs_status_ptr_t put_start(struct flow *flow, const struct outgoing *out)
{
    return ucp_put_nbx(out->endpoint, out->source, out->count, out->remote_address, out->key.handle,
                       &protocol_of(flow)->send_parameters);
}

/* A stream of puts has nothing to do between two, so the one that fills the window may as well
 * wait for room. The others then never look at the window. */
static inline bool put_send(struct flow *flow, const struct outgoing *out)
{
    ucs_status_ptr_t request = put_start(flow, out);
    return likely(request == NULL) || (sent(flow, request) && await_send_room(flow));
}

static inline bool put_send_stamped(struct flow *flow, const struct outgoing *out)
{
    return stamps_mark(flow) && await_send_room(flow) && sent(flow, put_start(flow, out));
}

static inline bool put_arrive(struct flow *flow)
{
    return stamps_await_byte(flow, protocol_progress);
}

static inline bool get_send(struct flow *flow, const struct outgoing *out)
{
    struct protocol_flow *self = protocol_of(flow);
    return await_send_room(flow) &&
           sent(flow, ucp_get_nbx(out->endpoint, out->source, out->count, out->remote_address,
                                  out->key.handle, &self->send_parameters));
}

static inline bool atomic_send(struct flow *flow, const struct outgoing *out)
{
    struct protocol_flow *self = protocol_of(flow);
    return await_send_room(flow) &&
           sent(flow,
                ucp_atomic_op_nbx(out->endpoint, self->atomic, out->source, 1, out->remote_address,
                                  out->key.handle, &self->send_parameters));
}

/* A put that is complete here may still be on its way; only a flush says that it has landed. */
bool protocol_flush(struct flow *flow)
{
    ucp_request_param_t parameters = requests_parameters(flow);
    return settle(flow) &&
           track(flow, ucp_ep_flush_nbx(protocol_of(flow)->endpoint, &parameters),
                 &flow->send_credits) &&
           settle(flow);
}

DEFINE_OPERATIONS(put, put_send, .settle = protocol_flush)
DEFINE_OPERATIONS(put_polled, put_send_stamped, stamps_expect, put_arrive, protocol_flush)
DEFINE_OPERATIONS(get, get_send, .settle = settle)
DEFINE_OPERATIONS(atomic, atomic_send, .settle = protocol_flush)

const struct operations *protocol_choose_one_sided(struct protocol_flow *self)
{
    const struct test *test = self->flow.spec->test;
    if (test_is(test, ALL_PUT))
        return test->pattern == PATTERN_PING_PONG ? &put_polled : &put;
    if (test_is(test, ALL_GET))
        return &get;
    self->atomic = test_is(test, ALL_CSWAP)  ? UCP_ATOMIC_OP_CSWAP
                   : test_is(test, ALL_SWAP) ? UCP_ATOMIC_OP_SWAP
                                             : UCP_ATOMIC_OP_ADD;
    return &atomic;
}
