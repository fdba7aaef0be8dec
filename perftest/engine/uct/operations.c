/* UCT's operations, as the loops call them. UCT queues nothing: an operation that finds no room
 * says so, and is tried again after progress. */
#include "engine/patterns.h"
#include "engine/stamps.h"
#include "engine/uct/transport.h"

#include <string.h>

#define AM_MESSAGE 0
#define AM_CONFIRM 1
#define AM_SIGNAL 2

typedef ucs_status_t attempt(struct transport_flow *self);

static COLD bool transfer_failed(struct flow *flow, ucs_status_t status)
{
    return flow_fail(flow, STATUS_BROKEN, "the transfer failed: %s", ucs_status_string(status));
}

static inline ucs_status_t packed(ssize_t length)
{
    return likely(length >= 0) ? UCS_OK : (ucs_status_t)length;
}

static size_t pack_owed(void *destination, void *argument)
{
    memcpy(destination, &((struct transport_flow *)argument)->owed, sizeof(int64_t));
    return sizeof(int64_t);
}

static inline ucs_status_t try_control(struct transport_flow *self, uint8_t id)
{
    ucs_status_t status = packed(uct_ep_am_bcopy(self->endpoint, id, pack_owed, self, 0));
    if (status == UCS_OK)
        self->owed = 0;
    return status;
}

/* Confirmations go out from every wait, so two sides that both wait for room cannot deadlock. */
static inline unsigned progress(struct flow *flow)
{
    struct transport_flow *self = transport_of(flow);
    unsigned events = interface_progress(&self->interface);
    if (unlikely(self->owed >= self->confirm_at)) {
        ucs_status_t status = try_control(self, AM_CONFIRM);
        if (unlikely(status != UCS_OK && status != UCS_ERR_NO_RESOURCE))
            transfer_failed(flow, status);
    }
    return events;
}

unsigned transport_progress(struct flow *flow)
{
    return progress(flow);
}

static inline bool step(struct flow *flow)
{
    return flow_waited(flow, progress(flow));
}

static inline bool await_least(struct flow *flow, const int64_t *counter, int64_t least)
{
    while (unlikely(*counter < least))
        if (unlikely(!step(flow)))
            return false;
    return true;
}

static inline bool await_completions(struct transport_flow *self, int most_count)
{
    while (unlikely(self->completion.count > most_count))
        if (unlikely(!step(&self->flow)))
            return false;
    return true;
}

/* `completes` says that the operation was given the completion, and so counts towards the window.
 */
ALWAYS_INLINE bool post(struct flow *flow, attempt *try_once, bool completes)
{
    struct transport_flow *self = transport_of(flow);
    if (completes && !await_completions(self, self->completion_limit))
        return false;
    for (;;) {
        ucs_status_t status = try_once(self);
        if (likely(status == UCS_OK))
            return true;
        if (completes && status == UCS_INPROGRESS) {
            self->completion.count++;
            return true;
        }
        if (unlikely(status != UCS_ERR_NO_RESOURCE))
            return transfer_failed(flow, status);
        if (unlikely(!step(flow)))
            return false;
    }
}

static bool settle(struct flow *flow)
{
    struct transport_flow *self = transport_of(flow);
    return await_completions(self, 1) &&
           (self->completion.status == UCS_OK || transfer_failed(flow, self->completion.status));
}

static ucs_status_t try_flush(struct transport_flow *self)
{
    return uct_ep_flush(self->endpoint, UCT_FLUSH_FLAG_LOCAL, &self->completion);
}

bool transport_flush(struct flow *flow)
{
    return settle(flow) && post(flow, try_flush, true) && settle(flow);
}

static size_t pack(void *destination, void *argument)
{
    struct flow *flow = argument;
    const struct memory *memory = &flow->regions[SEND].memory;
    if (likely(memory_is_cpu_accessible(memory)))
        memcpy(destination, flow->source, flow->size);
    else
        flow_adopt(flow, memory_read(memory, destination, flow->source, flow->size, &flow->error));
    return flow->size;
}

/* The loop may have moved on to the next buffer, so the destination comes as the argument. */
static void unpack_to_host(void *destination, const void *data, size_t length)
{
    memcpy(destination, data, length);
}

/* Active messages */

static inline ucs_status_t try_message_short(struct transport_flow *self)
{
    const char *message = self->flow.source;
    uint64_t header;
    memcpy(&header, message, sizeof header);
    return uct_ep_am_short(self->endpoint, AM_MESSAGE, header, message + sizeof header,
                           (unsigned)(self->flow.size - sizeof header));
}

static inline ucs_status_t try_message_short_iov(struct transport_flow *self)
{
    return uct_ep_am_short_iov(self->endpoint, AM_MESSAGE, self->flow.source, self->list_length);
}

static inline ucs_status_t try_message_bcopy(struct transport_flow *self)
{
    return packed(uct_ep_am_bcopy(self->endpoint, AM_MESSAGE, pack, self, 0));
}

static inline ucs_status_t try_message_zcopy(struct transport_flow *self)
{
    const uct_iov_t *list = self->flow.source;
    return uct_ep_am_zcopy(self->endpoint, AM_MESSAGE, (char *)list->buffer - self->header_size,
                           self->header_size, list, self->list_length, 0, &self->completion);
}

ALWAYS_INLINE bool post_message(struct flow *flow, attempt *try_once, bool completes)
{
    struct transport_flow *self = transport_of(flow);
    if (unlikely(!await_least(flow, &self->room, 1)))
        return false;
    self->room--;
    return post(flow, try_once, completes);
}

/* Nothing is posted. The credit only counts a message that the handler is to see. */
static inline bool message_expect(struct flow *flow)
{
    if (unlikely(!await_least(flow, &flow->receive_credits, 1)))
        return false;
    flow->receive_credits--;
    return true;
}

static inline bool message_arrive(struct flow *flow)
{
    return await_least(flow, &flow->receive_credits, flow->receive_window);
}

static ucs_status_t on_message(void *argument, void *data, size_t length, unsigned flags)
{
    struct transport_flow *self = argument;
    struct flow *flow = argument;
    (void)flags;
    if (unlikely(self->copies || flow->checking)) {
        flow_copy_in(flow, 0, data, length);
        flow_next_target(flow);
    }
    flow->receive_credits++;
    self->owed++;
    return UCS_OK;
}

static ucs_status_t on_confirmation(void *argument, void *data, size_t length, unsigned flags)
{
    int64_t confirmed = 0;
    (void)flags;
    memcpy(&confirmed, data, length < sizeof confirmed ? length : sizeof confirmed);
    ((struct transport_flow *)argument)->room += confirmed;
    return UCS_OK;
}

/* A signal confirms what is still owed, so nothing is left over for the next pass. */
static ucs_status_t on_signal(void *argument, void *data, size_t length, unsigned flags)
{
    ((struct flow *)argument)->signals++;
    return on_confirmation(argument, data, length, flags);
}

bool transport_set_message_handlers(struct transport_flow *self)
{
    static const uct_am_callback_t handlers[] = {
        [AM_MESSAGE] = on_message, [AM_CONFIRM] = on_confirmation, [AM_SIGNAL] = on_signal};
    for (size_t id = 0; id < COUNT_OF(handlers); id++) {
        ucs_status_t status =
            uct_iface_set_am_handler(self->interface.handle, (uint8_t)id, handlers[id], self, 0);
        if (status != UCS_OK)
            return flow_fail(&self->flow, STATUS_BROKEN, "UCX cannot set a message handler: %s",
                             ucs_status_string(status));
    }
    return true;
}

static ucs_status_t try_signal(struct transport_flow *self)
{
    return try_control(self, AM_SIGNAL);
}

static bool message_signal(struct flow *flow)
{
    return post(flow, try_signal, false);
}

static bool message_await_signal(struct flow *flow)
{
    if (!await_least(flow, &flow->signals, 1))
        return false;
    flow->signals--;
    return true;
}

#define DEFINE_MESSAGE(name, completes)                                                          \
    static inline bool name##_send(struct flow *flow)                                            \
    {                                                                                            \
        return post_message(flow, try_##name, completes);                                        \
    }                                                                                            \
    DEFINE_OPERATIONS(name, name##_send, message_expect, message_arrive, settle, message_signal, \
                      message_await_signal, .moves_target = true)

DEFINE_MESSAGE(message_short, false)
DEFINE_MESSAGE(message_short_iov, false)
DEFINE_MESSAGE(message_bcopy, false)
DEFINE_MESSAGE(message_zcopy, true)

/* One-sided operations */

#define REMOTE(self) (self)->flow.remote_address, (self)->key

static inline ucs_status_t try_put_short(struct transport_flow *self)
{
    return uct_ep_put_short(self->endpoint, self->flow.source, (unsigned)self->flow.size,
                            REMOTE(self));
}

static inline ucs_status_t try_put_bcopy(struct transport_flow *self)
{
    return packed(uct_ep_put_bcopy(self->endpoint, pack, self, REMOTE(self)));
}

static inline ucs_status_t try_put_zcopy(struct transport_flow *self)
{
    return uct_ep_put_zcopy(self->endpoint, self->flow.source, self->list_length, REMOTE(self),
                            &self->completion);
}

static inline ucs_status_t try_get_short(struct transport_flow *self)
{
    return uct_ep_get_short(self->endpoint, self->flow.source, (unsigned)self->flow.size,
                            REMOTE(self));
}

static inline ucs_status_t try_get_bcopy(struct transport_flow *self)
{
    return uct_ep_get_bcopy(self->endpoint, unpack_to_host, self->flow.source, self->flow.size,
                            REMOTE(self), &self->completion);
}

static inline ucs_status_t try_get_zcopy(struct transport_flow *self)
{
    return uct_ep_get_zcopy(self->endpoint, self->flow.source, self->list_length, REMOTE(self),
                            &self->completion);
}

static inline void *reply_of(struct transport_flow *self)
{
    return (char *)self->flow.source + ATOMIC_REPLY_OFFSET;
}

static inline ucs_status_t try_add32(struct transport_flow *self)
{
    return uct_ep_atomic32_post(self->endpoint, UCT_ATOMIC_OP_ADD, (uint32_t)self->flow.operand,
                                REMOTE(self));
}

static inline ucs_status_t try_add64(struct transport_flow *self)
{
    return uct_ep_atomic64_post(self->endpoint, UCT_ATOMIC_OP_ADD, self->flow.operand,
                                REMOTE(self));
}

static inline ucs_status_t try_fetch32(struct transport_flow *self)
{
    return uct_ep_atomic32_fetch(self->endpoint, self->atomic, (uint32_t)self->flow.operand,
                                 reply_of(self), REMOTE(self), &self->completion);
}

static inline ucs_status_t try_fetch64(struct transport_flow *self)
{
    return uct_ep_atomic64_fetch(self->endpoint, self->atomic, self->flow.operand, reply_of(self),
                                 REMOTE(self), &self->completion);
}

static inline ucs_status_t try_cswap32(struct transport_flow *self)
{
    return uct_ep_atomic_cswap32(self->endpoint, (uint32_t)self->flow.comparand,
                                 (uint32_t)self->flow.operand, REMOTE(self), reply_of(self),
                                 &self->completion);
}

static inline ucs_status_t try_cswap64(struct transport_flow *self)
{
    return uct_ep_atomic_cswap64(self->endpoint, self->flow.comparand, self->flow.operand,
                                 REMOTE(self), reply_of(self), &self->completion);
}

#define DEFINE_ONE_SIDED(name, completes)             \
    static inline bool name##_send(struct flow *flow) \
    {                                                 \
        return post(flow, try_##name, completes);     \
    }                                                 \
    DEFINE_OPERATIONS(name, name##_send, .settle = transport_flush)

DEFINE_ONE_SIDED(put_short, false)
DEFINE_ONE_SIDED(put_bcopy, false)
DEFINE_ONE_SIDED(put_zcopy, true)
DEFINE_ONE_SIDED(get_short, false)
DEFINE_ONE_SIDED(get_bcopy, true)
DEFINE_ONE_SIDED(get_zcopy, true)
DEFINE_ONE_SIDED(add32, false)
DEFINE_ONE_SIDED(add64, false)
DEFINE_ONE_SIDED(fetch32, true)
DEFINE_ONE_SIDED(fetch64, true)
DEFINE_ONE_SIDED(cswap32, true)
DEFINE_ONE_SIDED(cswap64, true)

/* With -o, our own operation must be on its way before the polling stops all progress. */
static inline bool before_polling(struct flow *flow)
{
    return likely(flow->stamps.progresses) || settle(flow);
}

static inline bool put_arrive(struct flow *flow)
{
    return before_polling(flow) && stamps_await_byte(flow, progress);
}

static inline bool add32_arrive(struct flow *flow)
{
    return stamps_await_count(flow, progress, true);
}

static inline bool add64_arrive(struct flow *flow)
{
    return stamps_await_count(flow, progress, false);
}

#define DEFINE_POLLED_PUT(name)                          \
    static inline bool name##_stamped(struct flow *flow) \
    {                                                    \
        return stamps_mark(flow) && name##_send(flow);   \
    }                                                    \
    DEFINE_OPERATIONS(name##_polled, name##_stamped, stamps_expect, put_arrive, transport_flush)

DEFINE_POLLED_PUT(put_short)
DEFINE_POLLED_PUT(put_bcopy)
DEFINE_POLLED_PUT(put_zcopy)
DEFINE_OPERATIONS(add32_polled, add32_send, stamps_expect, add32_arrive, transport_flush)
DEFINE_OPERATIONS(add64_polled, add64_send, stamps_expect, add64_arrive, transport_flush)

static const struct operations *operations_for(const struct spec *spec)
{
    static const struct operations *const messages[] = {&message_short, &message_short_iov,
                                                        &message_bcopy, &message_zcopy};
    static const struct operations *const puts[] = {&put_short, NULL, &put_bcopy, &put_zcopy};
    static const struct operations *const polled_puts[] = {&put_short_polled, NULL,
                                                           &put_bcopy_polled, &put_zcopy_polled};
    static const struct operations *const gets[] = {&get_short, NULL, &get_bcopy, &get_zcopy};
    bool polled = spec->test->pattern == PATTERN_PING_PONG, narrow = spec->size.total == 4;
    switch (spec->test->operation) {
    case OPERATION_UCT_AM:
        return messages[spec->layout.uct];
    case OPERATION_UCT_PUT:
        return (polled ? polled_puts : puts)[spec->layout.uct];
    case OPERATION_UCT_GET:
        return gets[spec->layout.uct];
    case OPERATION_UCT_ADD:
        if (polled)
            return narrow ? &add32_polled : &add64_polled;
        return narrow ? &add32 : &add64;
    case OPERATION_UCT_CSWAP:
        return narrow ? &cswap32 : &cswap64;
    default:
        return narrow ? &fetch32 : &fetch64;
    }
}

static void never_called(uct_completion_t *completion)
{
    (void)completion;
}

void transport_choose_operations(struct transport_flow *self)
{
    struct flow *flow = &self->flow;
    const struct spec *spec = flow->spec;
    flow->operations = operations_for(spec);
    self->header_size = (unsigned)transport_header_size(spec, spec->layout.uct);
    self->atomic = test_is(spec->test, ALL_SWAP) ? UCT_ATOMIC_OP_SWAP : UCT_ATOMIC_OP_ADD;
    self->completion = (uct_completion_t){never_called, 1, UCS_OK};
    self->completion_limit = (int)flow->send_window;
    /* Host memory never stands in for a GPU's, so such a message is copied all the way. */
    self->copies = flow_receives(flow) && !memory_is_host_class(&flow->run->memory[RECEIVE]);

    /* A ping-pong, or a process that is its own receiver, holds itself back without messages. */
    bool controlled = spec->test->pattern != PATTERN_PING_PONG && !spec->loopback;
    int64_t window = (int64_t)spec->flow_control;
    flow->receive_window = flow->receive_credits = window;
    self->room = controlled ? window : INT64_MAX;
    self->confirm_at = controlled ? (window + 1) / 2 : INT64_MAX;
    self->owed = 0;
}
