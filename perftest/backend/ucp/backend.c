/* Workers, endpoints and keys. */
#include "backend/ucp/backend.h"

#include "backend/ucp/requests.h"
#include "backend/ucx/resources.h"
#include "base/alloc.h"
#include "base/fields.h"
#include "config.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>

/* A lost wake-up then costs this much, and not the run. */
#define SLEEP_MILLISECONDS 100

#if HAVE_DECL_UCP_ERR_HANDLING_MODE_FAILOVER
#define MODE_FAILOVER UCP_ERR_HANDLING_MODE_FAILOVER
#else
/* Built against older headers, we may still run on a library that has it. */
#define MODE_FAILOVER ((ucp_err_handling_mode_t)(UCP_ERR_HANDLING_MODE_PEER + 1))
#endif

static bool check(struct flow *flow, ucs_status_t status, const char *action)
{
    return status == UCS_OK ||
           flow_fail(flow, STATUS_BROKEN, "UCX cannot %s: %s", action, ucs_status_string(status));
}

static void close_context(void *context)
{
    ucp_cleanup(context);
}

static bool open_flow(struct flow *flow, void *context)
{
    static const ucs_thread_mode_t modes[] = {
        [THREAD_MODE_SINGLE] = UCS_THREAD_MODE_SINGLE,
        [THREAD_MODE_SERIALIZED] = UCS_THREAD_MODE_SERIALIZED,
        [THREAD_MODE_MULTI] = UCS_THREAD_MODE_MULTI,
    };
    struct protocol_flow *self = protocol_of(flow);
    ucp_worker_params_t parameters = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                      .thread_mode = modes[flow->spec->thread_mode]};
    ucp_worker_attr_t granted = {.field_mask = UCP_WORKER_ATTR_FIELD_THREAD_MODE};
    ucp_worker_h worker;
    self->context = context;
    if (!check(flow, ucp_worker_create(context, &parameters, &worker), "create a worker"))
        return false;
    self->worker = worker;
    if (!check(flow, ucp_worker_query(worker, &granted), "query a worker"))
        return false;
    if (granted.thread_mode < parameters.thread_mode)
        return flow_fail(flow, STATUS_UNAVAILABLE,
                         "this UCX was built without thread support, which -M needs");
    return !test_is(flow->spec->test, ONLY(AM)) || protocol_set_message_handlers(self);
}

static void close_flow(struct flow *flow)
{
    if (protocol_of(flow)->worker)
        ucp_worker_destroy(protocol_of(flow)->worker);
}

static bool library_has_failover(void)
{
    return inventory_ucx_is_at_least(1, 22) ||
           (HAVE_DECL_UCP_ERR_HANDLING_MODE_FAILOVER &&
            inventory_ucx_is_at_least(UCP_API_MAJOR, UCP_API_MINOR));
}

static bool admit(struct flow *flow)
{
    struct protocol_flow *self = protocol_of(flow);
    if (flow->spec->error_mode == ERROR_MODE_FAILOVER && !library_has_failover())
        return flow_fail(flow, STATUS_UNAVAILABLE,
                         "UCX %s has no failover mode; use --error-mode peer, or UCX 1.22",
                         inventory_ucx_version());
    if (!protocol_check_capabilities(self))
        return false;
    flow->operations = protocol_family_of(flow->spec)->choose(self);
    return true;
}

static bool map(struct flow *flow, enum direction direction)
{
    struct protocol_flow *self = protocol_of(flow);
    return flow_adopt(flow, protocol_map_region(self->context, &flow->regions[direction],
                                                &self->registrations[direction], &flow->error));
}

static void unmap(struct flow *flow, enum direction direction)
{
    struct protocol_flow *self = protocol_of(flow);
    if (self->registrations[direction])
        ucp_mem_unmap(self->context, self->registrations[direction]);
    self->registrations[direction] = NULL;
}

static void aim(struct protocol_flow *self, enum direction direction)
{
    struct flow *flow = &self->flow;
    const struct shape *shape = &flow->shapes[direction];
    char *address = flow->regions[direction].address;
    size_t *count = direction == SEND ? &flow->outgoing.count : &self->receive_count;
    if (!spec_is_scattered(flow->spec, direction)) {
        *count = flow->size;
        flow_aim(flow, direction, address, shape->step);
        return;
    }
    ucp_dt_iov_t *entry = alloc_zeroed(flow->spec->buffers * shape->piece_count, sizeof *entry);
    self->lists[direction] = entry;
    *count = shape->piece_count;
    flow_aim(flow, direction, entry, shape->piece_count * sizeof *entry);
    for (uint64_t slot = 0; slot < flow->spec->buffers; slot++) {
        char *piece = address + slot * shape->step;
        for (size_t i = 0; i < shape->piece_count; piece += shape_advance(shape, i++))
            *entry++ = (ucp_dt_iov_t){piece, shape->pieces[i]};
    }
}

static bool offer_key(struct protocol_flow *self, json_t *offer)
{
    void *key;
    size_t size;
    if (!check(&self->flow, ucp_rkey_pack(self->context, self->registrations[RECEIVE], &key, &size),
               "pack a memory key"))
        return false;
    field_set_bytes(offer, "key", key, size);
    ucp_rkey_buffer_release(key);
    return true;
}

static bool offer(struct flow *flow, json_t *offer)
{
    struct protocol_flow *self = protocol_of(flow);
    if (flow_sends(flow))
        aim(self, SEND);
    if (flow_receives(flow))
        aim(self, RECEIVE);
    requests_set_parameters(self);

    ucp_address_t *address;
    size_t size;
    if (!check(flow, ucp_worker_get_address(self->worker, &address, &size), "give its address"))
        return false;
    field_set_bytes(offer, "address", address, size);
    ucp_worker_release_address(self->worker, address);
    return !test_is(flow->spec->test, ALL_ONE_SIDED) || !flow_receives(flow) ||
           offer_key(self, offer);
}

static void on_endpoint_error(void *flow, ucp_ep_h endpoint, ucs_status_t status)
{
    (void)endpoint;
    flow_set_error(flow, STATUS_BROKEN, "the endpoint failed: %s", ucs_status_string(status));
}

static bool create_endpoint(struct protocol_flow *self, const json_t *peer_offer)
{
    static const ucp_err_handling_mode_t modes[] = {
        [ERROR_MODE_NONE] = UCP_ERR_HANDLING_MODE_NONE,
        [ERROR_MODE_PEER] = UCP_ERR_HANDLING_MODE_PEER,
        [ERROR_MODE_FAILOVER] = MODE_FAILOVER,
    };
    struct flow *flow = &self->flow;
    void *address = field_bytes(peer_offer, "address", PEER_BYTES_LEAST);
    if (!address)
        return flow_fail(flow, STATUS_BROKEN, "the peer sent no UCX address");
    /* A handler without a mode keeps the fast lanes, yet stops UCX from aborting on a dead peer. */
    ucp_ep_params_t parameters = {
        .field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                      UCP_EP_PARAM_FIELD_ERR_HANDLER,
        .address = address,
        .err_mode = modes[flow->spec->error_mode],
        .err_handler = {on_endpoint_error, flow},
    };
    ucs_status_t status = ucp_ep_create(self->worker, &parameters, &self->endpoint);
    free(address);
    if (status != UCS_ERR_UNREACHABLE)
        return check(flow, status, "create an endpoint");
    return flow_fail(
        flow, STATUS_UNAVAILABLE, "no transport %sreaches the other side%s",
        flow->spec->error_mode ? "with error handling " : "",
        flow->spec->error_mode ? " (shared memory has it only with UCX_MM_ERROR_HANDLING=y)" : "");
}

static bool connect_flow(struct flow *flow, const json_t *peer_offer)
{
    struct protocol_flow *self = protocol_of(flow);
    const struct test *test = flow->spec->test;
    if (!self->endpoint && !create_endpoint(self, peer_offer))
        return false;
    flow->outgoing.endpoint = self->endpoint;
    if (!protocol_check_endpoint(self))
        return false;
    if (!test_is(test, ALL_ONE_SIDED) || !flow_sends(flow))
        return true;

    void *key = field_bytes(peer_offer, "key", PEER_BYTES_LEAST);
    if (!key)
        return flow_fail(flow, STATUS_BROKEN, "the peer sent no memory key");
    ucp_rkey_h unpacked = NULL;
    ucs_status_t status = ucp_ep_rkey_unpack(self->endpoint, key, &unpacked);
    flow->outgoing.key.handle = unpacked;
    free(key);
    return check(flow, status, "use the peer's memory key");
}

static void end_case(struct flow *flow)
{
    struct protocol_flow *self = protocol_of(flow);
    if (flow->outgoing.key.handle)
        ucp_rkey_destroy(flow->outgoing.key.handle);
    requests_forget_watched(self);
    free(self->lists[SEND]);
    free(self->lists[RECEIVE]);
    free(self->header);
    flow->outgoing.key.handle = NULL;
    self->header = NULL;
    self->lists[SEND] = self->lists[RECEIVE] = NULL;
}

static bool idle(struct flow *flow)
{
    ucp_worker_h worker = protocol_of(flow)->worker;
    /* A put into polled memory raises no event, so there is nothing to wake up on. */
    if (flow->spec->wait_mode != WAIT_SLEEP || flow->stamps.incoming)
        return false;
    struct pollfd watched[] = {{-1, POLLIN, 0}, {flow->doorbell, POLLIN, 0}};
    ucs_status_t status = ucp_worker_arm(worker);
    if (status == UCS_ERR_BUSY || !check(flow, status, "arm the worker") ||
        !check(flow, ucp_worker_get_efd(worker, &watched[0].fd), "give an event descriptor"))
        return false;
    poll(watched, COUNT_OF(watched), SLEEP_MILLISECONDS);
    if (watched[1].revents)
        eventfd_read(flow->doorbell, &(eventfd_t){0});
    return true;
}

const struct backend protocol_backend = {
    .flow_size = sizeof(struct protocol_flow),
    .open = protocol_open,
    .close = close_context,
    .open_flow = open_flow,
    .close_flow = close_flow,
    .admit = admit,
    .map = map,
    .unmap = unmap,
    .offer = offer,
    .connect = connect_flow,
    .end_case = end_case,
    .flush = protocol_flush,
    .progress = protocol_progress,
    .idle = idle,
    .watch_next_send = requests_watch_next_send,
    .describe_path = protocol_describe_path,
};
