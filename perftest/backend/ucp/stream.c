/* Byte streams, received into our buffer or taken from UCX's own. */
#include "backend/ucp/requests.h"
#include "engine/loops.h"

static inline bool stream_send(struct flow *flow, const struct outgoing *out)
{
    struct protocol_flow *self = protocol_of(flow);
    return await_send_room(flow) &&
           sent(flow, ucp_stream_send_nbx(out->endpoint, out->source, out->count,
                                          &self->send_parameters));
}

static inline bool stream_receive(struct flow *flow)
{
    struct protocol_flow *self = protocol_of(flow);
    size_t length;
    return await_receive_room(flow) &&
           posted(flow, ucp_stream_recv_nbx(self->endpoint, flow->target, self->receive_count,
                                            &length, &self->receive_parameters));
}

/* Each piece is a fragment of one send, so none reaches past the end of a message. */
static inline bool stream_take_data(struct flow *flow)
{
    ucp_ep_h endpoint = protocol_of(flow)->endpoint;
    for (uint64_t taken = 0; taken < flow->size;) {
        size_t length;
        void *data = ucp_stream_recv_data_nb(endpoint, &length);
        if (unlikely(UCS_PTR_IS_ERR(data)))
            return requests_fail(flow, UCS_PTR_STATUS(data));
        if (!data) {
            if (unlikely(!step(flow)))
                return false;
            continue;
        }
        if (unlikely(flow->checking) && !flow_copy_in(flow, taken, data, length))
            return false;
        ucp_stream_data_release(endpoint, data);
        taken += length;
    }
    return true;
}

static bool stream_signal(struct flow *flow)
{
    struct protocol_flow *self = protocol_of(flow);
    ucp_request_param_t parameters = requests_parameters(flow);
    return track(flow,
                 ucp_stream_send_nbx(self->endpoint, &self->signal_bytes[SEND], 1, &parameters),
                 &flow->send_credits);
}

static bool stream_await_signal(struct flow *flow)
{
    struct protocol_flow *self = protocol_of(flow);
    ucp_request_param_t parameters = requests_parameters(flow);
    size_t length;
    parameters.cb.recv_stream = requests_on_received;
    return posted(flow, ucp_stream_recv_nbx(self->endpoint, &self->signal_bytes[RECEIVE], 1,
                                            &length, &parameters)) &&
           arrive(flow);
}

DEFINE_OPERATIONS(stream, stream_send, stream_receive, arrive, settle, stream_signal,
                  stream_await_signal)
DEFINE_OPERATIONS(stream_data, stream_send, stream_take_data, arrive, settle, stream_signal,
                  stream_await_signal)

const struct operations *protocol_choose_streams(struct protocol_flow *self)
{
    struct flow *flow = &self->flow;
    if (flow->spec->stream_mode == STREAM_RECV)
        return &stream;
    flow->left_on_host = flow_receives_on_device(flow);
    return &stream_data;
}
