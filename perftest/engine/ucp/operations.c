/* UCP's operations, as the loops call them.
 *
 * An operation that completes at once costs a test of the window and a test of its result. One
 * that does not takes a credit, and its callback gives the credit back. */
#include "base/alloc.h"
#include "engine/patterns.h"
#include "engine/stamps.h"
#include "engine/ucp/protocol.h"

#include <string.h>

#define TAG_MESSAGE 0x1337a880
#define TAG_SIGNAL 0x1337a881
#define AM_MESSAGE 0
#define AM_SIGNAL 1

static COLD bool transfer_failed(struct flow *flow, ucs_status_t status)
{
    /* UCX makes the endpoint regardless, and cancels the first message for want of a protocol. */
    if (status == UCS_ERR_CANCELED && flow->spec->error_mode == ERROR_MODE_FAILOVER)
        return flow_fail(flow, STATUS_UNAVAILABLE,
                         "UCX has no protocol with failover for this test on these transports; use "
                         "--error-mode peer");
    return flow_fail(flow, STATUS_BROKEN, "the transfer failed: %s", ucs_status_string(status));
}

static void on_sent(void *request, ucs_status_t status, void *argument)
{
    struct flow *flow = argument;
    const struct protocol_flow *self = argument;
    flow->send_credits++;
    if (unlikely(status != UCS_OK))
        transfer_failed(flow, status);
    /* The watched request is kept, even if it completes inside the call that starts it. */
    if (likely(!(self->send_parameters.op_attr_mask & UCP_OP_ATTR_FLAG_NO_IMM_CMPL) &&
               request != self->watched_request))
        ucp_request_free(request);
}

/* For streams and active messages; the length is proven by the payload check. */
static void on_received(void *request, ucs_status_t status, size_t length, void *argument)
{
    struct flow *flow = argument;
    (void)length;
    flow->receive_credits++;
    if (unlikely(status != UCS_OK))
        transfer_failed(flow, status);
    ucp_request_free(request);
}

static void on_tag_received(void *request, ucs_status_t status, const ucp_tag_recv_info_t *info,
                            void *argument)
{
    (void)info;
    on_received(request, status, 0, argument);
}

static inline bool step(struct flow *flow)
{
    return flow_waited(flow, protocol_progress(flow));
}

static inline bool await_credits(struct flow *flow, const int64_t *credits, int64_t least)
{
    while (unlikely(*credits < least))
        if (unlikely(!step(flow)))
            return false;
    return true;
}

static inline bool await_send_room(struct flow *flow)
{
    return await_credits(flow, &flow->send_credits, 1);
}

static inline bool await_receive_room(struct flow *flow)
{
    return await_credits(flow, &flow->receive_credits, 1);
}

static inline bool arrive(struct flow *flow)
{
    return await_credits(flow, &flow->receive_credits, flow->receive_window);
}

static inline bool settle(struct flow *flow)
{
    return await_credits(flow, &flow->send_credits, flow->send_window);
}

static COLD void capture_request(struct protocol_flow *self, void *request)
{
    protocol_describe_request(request, self->request_info);
    self->watching = false;
    self->watched_request = request;
    self->send_parameters.op_attr_mask &= ~(uint32_t)UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
}

void protocol_watch_next_send(struct flow *flow)
{
    struct protocol_flow *self = protocol_of(flow);
    self->watching = true;
    /* Only a request can be asked about, and this flag forces one. But with it, UCX sends an empty
     * stream message, and some versions take a list of pieces for plain bytes. */
    if (!test_is(flow->spec->test, ONLY(STREAM)) && !spec_is_scattered(flow->spec, SEND))
        self->send_parameters.op_attr_mask |= UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
}

static inline bool track(struct flow *flow, ucs_status_ptr_t request, int64_t *credits)
{
    if (likely(request == NULL))
        return true;
    if (unlikely(UCS_PTR_IS_ERR(request)))
        return transfer_failed(flow, UCS_PTR_STATUS(request));
    --*credits;
    return true;
}

static inline bool sent(struct flow *flow, ucs_status_ptr_t request)
{
    if (likely(request == NULL))
        return true;
    if (unlikely(protocol_of(flow)->watching) && !UCS_PTR_IS_ERR(request))
        capture_request(protocol_of(flow), request);
    return track(flow, request, &flow->send_credits);
}

static inline bool posted(struct flow *flow, ucs_status_ptr_t request)
{
    return track(flow, request, &flow->receive_credits);
}

static ucp_request_param_t signal_parameters(struct flow *flow)
{
    return (ucp_request_param_t){
        .op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA,
        .cb.send = on_sent,
        .user_data = flow,
    };
}

/* Tags */

static inline bool tag_send(struct flow *flow)
{
    struct protocol_flow *self = protocol_of(flow);
    return await_send_room(flow) &&
           sent(flow, ucp_tag_send_nbx(self->endpoint, flow->source, self->counts[SEND],
                                       TAG_MESSAGE, &self->send_parameters));
}

static inline bool tag_send_sync(struct flow *flow)
{
    struct protocol_flow *self = protocol_of(flow);
    return await_send_room(flow) &&
           sent(flow, ucp_tag_send_sync_nbx(self->endpoint, flow->source, self->counts[SEND],
                                            TAG_MESSAGE, &self->send_parameters));
}

static inline bool tag_receive(struct flow *flow)
{
    struct protocol_flow *self = protocol_of(flow);
    return await_receive_room(flow) &&
           posted(flow, ucp_tag_recv_nbx(self->worker, flow->target, self->counts[RECEIVE],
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
    return posted(flow, ucp_tag_msg_recv_nbx(self->worker, flow->target, self->counts[RECEIVE],
                                             message, &self->receive_parameters));
}

/* A wildcard receive cannot take a signal: none is posted beyond the messages that precede it. */
static bool tag_signal(struct flow *flow)
{
    ucp_request_param_t parameters = signal_parameters(flow);
    return track(flow,
                 ucp_tag_send_nbx(protocol_of(flow)->endpoint, NULL, 0, TAG_SIGNAL, &parameters),
                 &flow->send_credits);
}

static bool tag_await_signal(struct flow *flow)
{
    ucp_request_param_t parameters = signal_parameters(flow);
    parameters.cb.recv = on_tag_received;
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

/* Streams */

static inline bool stream_send(struct flow *flow)
{
    struct protocol_flow *self = protocol_of(flow);
    return await_send_room(flow) &&
           sent(flow, ucp_stream_send_nbx(self->endpoint, flow->source, self->counts[SEND],
                                          &self->send_parameters));
}

static inline bool stream_receive(struct flow *flow)
{
    struct protocol_flow *self = protocol_of(flow);
    size_t length;
    return await_receive_room(flow) &&
           posted(flow, ucp_stream_recv_nbx(self->endpoint, flow->target, self->counts[RECEIVE],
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
            return transfer_failed(flow, UCS_PTR_STATUS(data));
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
    ucp_request_param_t parameters = signal_parameters(flow);
    return track(flow,
                 ucp_stream_send_nbx(self->endpoint, &self->signal_bytes[SEND], 1, &parameters),
                 &flow->send_credits);
}

static bool stream_await_signal(struct flow *flow)
{
    struct protocol_flow *self = protocol_of(flow);
    ucp_request_param_t parameters = signal_parameters(flow);
    size_t length;
    parameters.cb.recv_stream = on_received;
    return posted(flow, ucp_stream_recv_nbx(self->endpoint, &self->signal_bytes[RECEIVE], 1,
                                            &length, &parameters)) &&
           arrive(flow);
}

DEFINE_OPERATIONS(stream, stream_send, stream_receive, arrive, settle, stream_signal,
                  stream_await_signal)
DEFINE_OPERATIONS(stream_data, stream_send, stream_take_data, arrive, settle, stream_signal,
                  stream_await_signal)

/* Active messages */

static inline bool message_send(struct flow *flow)
{
    struct protocol_flow *self = protocol_of(flow);
    return await_send_room(flow) &&
           sent(flow, ucp_am_send_nbx(self->endpoint, AM_MESSAGE, self->header, self->header_size,
                                      flow->source, self->counts[SEND], &self->send_parameters));
}

/* Nothing is posted. The credit only counts a message that the handler is to see. */
static inline bool message_expect(struct flow *flow)
{
    if (unlikely(!await_receive_room(flow)))
        return false;
    flow->receive_credits--;
    return true;
}

static void check_header(struct protocol_flow *self, const unsigned char *header, size_t size)
{
    if (size != self->header_size)
        flow_set_error(&self->flow, STATUS_CHECK_FAILED,
                       "a header of %zu bytes arrived in place of one of %zu", size,
                       self->header_size);
    for (size_t i = 0; i < size && !self->flow.failed; i++)
        if (header[i] != self->header[i])
            flow_set_error(&self->flow, STATUS_CHECK_FAILED,
                           "header mismatch at offset %zu: expected 0x%02x, found 0x%02x", i,
                           self->header[i], header[i]);
}

static ucs_status_t on_message(void *argument, const void *header, size_t header_size, void *data,
                               size_t size, const ucp_am_recv_param_t *details)
{
    struct protocol_flow *self = argument;
    struct flow *flow = argument;
    if (unlikely(flow->checking))
        check_header(self, header, header_size);
    if (details->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) {
        ucs_status_ptr_t request = ucp_am_recv_data_nbx(
            self->worker, data, flow->target, self->counts[RECEIVE], &self->receive_parameters);
        if (UCS_PTR_IS_ERR(request))
            transfer_failed(flow, UCS_PTR_STATUS(request));
        flow->receive_credits += request == NULL;
        flow->left_on_host = false;
        flow_next_target(flow);
        return UCS_OK;
    }
    if (unlikely(self->copies_eager || flow->checking)) {
        flow_copy_in(flow, 0, data, size);
        flow_next_target(flow);
    }
    flow->receive_credits++;
    return UCS_OK;
}

static ucs_status_t on_signal(void *argument, const void *header, size_t header_size, void *data,
                              size_t size, const ucp_am_recv_param_t *details)
{
    (void)header;
    (void)header_size;
    (void)data;
    (void)size;
    (void)details;
    ((struct flow *)argument)->signals++;
    return UCS_OK;
}

bool protocol_set_message_handlers(struct protocol_flow *self)
{
    static const ucp_am_recv_callback_t handlers[] = {
        [AM_MESSAGE] = on_message, [AM_SIGNAL] = on_signal};
    for (unsigned id = 0; id < COUNT_OF(handlers); id++) {
        ucp_am_handler_param_t parameters = {
            .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                          UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG,
            .id = id,
            .flags = UCP_AM_FLAG_WHOLE_MSG,
            .cb = handlers[id],
            .arg = self,
        };
        ucs_status_t status = ucp_worker_set_am_recv_handler(self->worker, &parameters);
        if (status != UCS_OK)
            return flow_fail(&self->flow, STATUS_BROKEN, "UCX cannot set a message handler: %s",
                             ucs_status_string(status));
    }
    return true;
}

static bool message_signal(struct flow *flow)
{
    ucp_request_param_t parameters = signal_parameters(flow);
    parameters.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
    parameters.flags = UCP_AM_SEND_FLAG_EAGER;
    return track(
        flow,
        ucp_am_send_nbx(protocol_of(flow)->endpoint, AM_SIGNAL, NULL, 0, NULL, 0, &parameters),
        &flow->send_credits);
}

static bool message_await_signal(struct flow *flow)
{
    if (!await_credits(flow, &flow->signals, 1))
        return false;
    flow->signals--;
    return true;
}

DEFINE_OPERATIONS(message, message_send, message_expect, arrive, settle, message_signal,
                  message_await_signal, .moves_target = true)

/* One-sided operations */

static inline bool put_send(struct flow *flow)
{
    struct protocol_flow *self = protocol_of(flow);
    return await_send_room(flow) &&
           sent(flow, ucp_put_nbx(self->endpoint, flow->source, flow->size, flow->remote_address,
                                  self->key, &self->send_parameters));
}

static inline bool put_send_stamped(struct flow *flow)
{
    return stamps_mark(flow) && put_send(flow);
}

static inline bool put_arrive(struct flow *flow)
{
    return stamps_await_byte(flow, protocol_progress);
}

static inline bool get_send(struct flow *flow)
{
    struct protocol_flow *self = protocol_of(flow);
    return await_send_room(flow) &&
           sent(flow, ucp_get_nbx(self->endpoint, flow->source, flow->size, flow->remote_address,
                                  self->key, &self->send_parameters));
}

static inline bool atomic_send(struct flow *flow)
{
    struct protocol_flow *self = protocol_of(flow);
    return await_send_room(flow) &&
           sent(flow, ucp_atomic_op_nbx(self->endpoint, self->atomic, flow->source, 1,
                                        flow->remote_address, self->key, &self->send_parameters));
}

/* A put that is complete here may still be on its way; only a flush says that it has landed. */
bool protocol_flush(struct flow *flow)
{
    ucp_request_param_t parameters = signal_parameters(flow);
    return settle(flow) &&
           track(flow, ucp_ep_flush_nbx(protocol_of(flow)->endpoint, &parameters),
                 &flow->send_credits) &&
           settle(flow);
}

DEFINE_OPERATIONS(put, put_send, .settle = protocol_flush)
DEFINE_OPERATIONS(put_polled, put_send_stamped, stamps_expect, put_arrive, protocol_flush)
DEFINE_OPERATIONS(get, get_send, .settle = settle)
DEFINE_OPERATIONS(atomic, atomic_send, .settle = protocol_flush)

static const struct operations *operations_for(const struct spec *spec)
{
    switch (spec->test->operation) {
    case OPERATION_TAG:
        return spec->probe ? &tag_probed : &tag;
    case OPERATION_TAG_SYNC:
        return spec->probe ? &tag_sync_probed : &tag_sync;
    case OPERATION_STREAM:
        return spec->stream_mode == STREAM_RECV_DATA ? &stream_data : &stream;
    case OPERATION_AM:
        return &message;
    case OPERATION_PUT:
        return spec->test->pattern == PATTERN_PING_PONG ? &put_polled : &put;
    case OPERATION_GET:
        return &get;
    default:
        return &atomic;
    }
}

void protocol_choose_operations(struct protocol_flow *self)
{
    struct flow *flow = &self->flow;
    const struct spec *spec = flow->spec;
    flow->operations = operations_for(spec);
    flow->left_on_host =
        flow_receives(flow) && !memory_is_host_class(&flow->run->memory[RECEIVE]) &&
        (flow->operations == &stream_data || (flow->operations == &message && !spec->am_copy));
    self->tag_mask = spec->wildcard ? 0 : (ucp_tag_t)-1;
    self->copies_eager = spec->am_copy;
    self->atomic = test_is(spec->test, ALL_CSWAP)  ? UCP_ATOMIC_OP_CSWAP
                   : test_is(spec->test, ALL_SWAP) ? UCP_ATOMIC_OP_SWAP
                                                   : UCP_ATOMIC_OP_ADD;
    self->request_info[0] = '\0';
    self->watching = false;
    self->header_size = flow->operations == &message ? spec_header_size(spec) : 0;
    self->header = alloc_bytes(self->header_size);
    for (size_t i = 0; i < self->header_size; i++)
        self->header[i] = (unsigned char)(payload_seed(ROLE_CLIENT, flow->index, i) >> 8);
}

/* No memory type is passed: applications leave its detection to UCX, and pay for it. */
static ucp_request_param_t common_parameters(struct protocol_flow *self, enum direction direction)
{
    const struct spec *spec = self->flow.spec;
    ucp_request_param_t parameters = signal_parameters(&self->flow);
    if (spec->test->pattern != PATTERN_PING_PONG)
        parameters.op_attr_mask |= UCP_OP_ATTR_FLAG_MULTI_SEND;
    if (spec_is_scattered(spec, direction) || test_is(spec->test, ALL_ATOMIC)) {
        parameters.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE;
        parameters.datatype = test_is(spec->test, ALL_ATOMIC) ? ucp_dt_make_contig(spec->size.total)
                                                              : ucp_dt_make_iov();
    }
    if (spec->preregistered && self->registrations[direction]) {
        parameters.op_attr_mask |= UCP_OP_ATTR_FIELD_MEMH;
        parameters.memh = self->registrations[direction];
    }
    return parameters;
}

void protocol_set_parameters(struct protocol_flow *self)
{
    const struct test *test = self->flow.spec->test;
    ucp_request_param_t *send = &self->send_parameters, *receive = &self->receive_parameters;
    *send = common_parameters(self, SEND);
    *receive = common_parameters(self, RECEIVE);
    if (test_is(test, ALL_ATOMIC & ~ALL_ADD) && flow_sends(&self->flow)) {
        send->op_attr_mask |= UCP_OP_ATTR_FIELD_REPLY_BUFFER;
        send->reply_buffer = self->flow.regions[SEND].address + ATOMIC_REPLY_OFFSET;
    }
    if (test_is(test, ALL_TAG)) {
        receive->cb.recv = on_tag_received;
    } else if (test_is(test, ONLY(STREAM))) {
        receive->cb.recv_stream = on_received;
        receive->op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
        receive->flags = UCP_STREAM_RECV_FLAG_WAITALL;
    } else {
        receive->cb.recv_am = on_received;
    }
}
