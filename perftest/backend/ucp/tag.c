/* Tagged messages, synchronous or not, received at once or after a probe. */
#include "backend/ucp/requests.h"
#include "engine/loops.h"

#define TAG_MESSAGE 0x1337a880
#define TAG_SIGNAL 0x1337a881

static inline bool tag_send(struct flow *flow, const struct outgoing *out)
{
    struct protocol_flow *self = protocol_of(flow);
    return await_send_room(flow) &&
           sent(flow, ucp_tag_send_nbx(out->endpoint, out->source, out->count, TAG_MESSAGE,
                                       &self->send_parameters));
}

static inline bool tag_send_sync(struct flow *flow, const struct outgoing *out)
{
    struct protocol_flow *self = protocol_of(flow);
    return await_send_room(flow) &&
           sent(flow, ucp_tag_send_sync_nbx(out->endpoint, out->source, out->count, TAG_MESSAGE,
                                            &self->send_parameters));
}

static inline bool tag_receive(struct flow *flow)
{
    struct protocol_flow *self = protocol_of(flow);
    return await_receive_room(flow) &&
           posted(flow, ucp_tag_recv_nbx(self->worker, flow->target, self->receive_count,
                                         TAG_MESSAGE, self->tag_mask, &self->receive_parameters));
}

static inline bool tag_probe_and_receive(struct flow *flow)
{
    struct protocol_flow *self = protocol_of(flow);
    ucp_tag_recv_info_t info;
    ucp_tag_message_h message;
    if (!await_receive_room(flow))
        return false;
    while (!(message = ucp_tag_probe_nb(self->worker, TAG_MESSAGE, self->tag_mask, 1, &info)))
        if (unlikely(!step(flow)))
            return false;
    return posted(flow, ucp_tag_msg_recv_nbx(self->worker, flow->target, self->receive_count,
                                             message, &self->receive_parameters));
}

/* A wildcard receive cannot take a signal: none is posted beyond the messages that precede it. */
static bool tag_signal(struct flow *flow)
{
    ucp_request_param_t parameters = requests_parameters(flow);
    return track(flow,
                 ucp_tag_send_nbx(protocol_of(flow)->endpoint, NULL, 0, TAG_SIGNAL, &parameters),
                 &flow->send_credits);
}

static bool tag_await_signal(struct flow *flow)
{
    ucp_request_param_t parameters = requests_parameters(flow);
    parameters.cb.recv = requests_on_tag_received;
    return posted(flow, ucp_tag_recv_nbx(protocol_of(flow)->worker, NULL, 0, TAG_SIGNAL,
                                         (ucp_tag_t)-1, &parameters)) &&
           arrive(flow);
}

DEFINE_OPERATIONS(tag, tag_send, tag_receive, arrive, settle, tag_signal, tag_await_signal)
DEFINE_OPERATIONS(tag_probed, tag_send, tag_probe_and_receive, arrive, settle, tag_signal,
                  tag_await_signal)
DEFINE_OPERATIONS(tag_sync, tag_send_sync, tag_receive, arrive, settle, tag_signal,
                  tag_await_signal)
DEFINE_OPERATIONS(tag_sync_probed, tag_send_sync, tag_probe_and_receive, arrive, settle, tag_signal,
                  tag_await_signal)

const struct operations *protocol_choose_tags(struct protocol_flow *self)
{
    const struct spec *spec = self->flow.spec;
    self->tag_mask = spec->wildcard ? 0 : (ucp_tag_t)-1;
    if (test_is(spec->test, ONLY(TAG_SYNC)))
        return spec->probe ? &tag_sync_probed : &tag_sync;
    return spec->probe ? &tag_probed : &tag;
}
