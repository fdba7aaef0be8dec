/* Buffers, endpoints and keys. */
#include "backend/uct/backend.h"

#include "backend/uct/completion.h"
#include "backend/ucx/log_handler.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/fields.h"
#include "base/text.h"

#include <stdlib.h>

#define SECONDS_BETWEEN_CHECKS 1

static bool check(struct flow *flow, ucs_status_t status, const char *action)
{
    return status == UCS_OK || flow_fail(flow, STATUS_BROKEN, "%s cannot %s: %s",
                                         flow->spec->transport, action, ucs_status_string(status));
}

static bool has_flag(const struct transport_flow *self, uint64_t flag)
{
    return self->interface.attributes.cap.flags & flag;
}

static bool open_flow(struct flow *flow, void *context)
{
    struct transport_flow *self = transport_of(flow);
    const struct spec *spec = flow->spec;
    (void)context;
    if (!flow_adopt(flow, compat_check_uct_layout(&flow->error) &&
                              interface_open(&self->interface, spec->transport, spec->device,
                                             spec->async_mode, spec->error_mode ? flow : NULL,
                                             &flow->error)))
        return false;
    uct_iface_progress_enable(self->interface.handle, UCT_PROGRESS_SEND | UCT_PROGRESS_RECV);
    return !has_flag(self, UCT_IFACE_FLAG_AM_BCOPY) || transport_set_message_handlers(self);
}

static void close_flow(struct flow *flow)
{
    struct transport_flow *self = transport_of(flow);
    if (self->endpoint)
        uct_ep_destroy(self->endpoint);
    interface_close(&self->interface);
}

static bool admit(struct flow *flow)
{
    struct transport_flow *self = transport_of(flow);
    if (!transport_check_capabilities(self))
        return false;
    posting_begin_case(self);
    flow->operations = test_is(flow->spec->test, ALL_ONE_SIDED) ? transport_choose_one_sided(self)
                                                                : transport_choose_messages(self);
    return true;
}

static bool allocate(struct transport_flow *self, enum direction direction, unsigned flags)
{
    struct region *region = &self->flow.regions[direction];
    uct_allocated_memory_t *memory = &self->allocations[direction].memory;
    if (!memory_is_host_class(&region->memory))
        return flow_fail(&self->flow, STATUS_UNAVAILABLE,
                         "UCT allocates only host memory; use --alloc module");
    /* An interface registers what it allocates, even if its domain takes no host memory. */
    static const uct_alloc_method_t unregistered = UCT_ALLOC_METHOD_MMAP;
    static const uct_mem_alloc_params_t named = {.field_mask = UCT_MEM_ALLOC_PARAM_FIELD_NAME,
                                                 .name = "perftest"};
    ucs_status_t status =
        domain_takes(&self->interface.domain, &region->memory)
            ? uct_iface_mem_alloc(self->interface.handle, region->size, flags, named.name, memory)
            : uct_mem_alloc(region->size, &unregistered, 1, &named, memory);
    if (status != UCS_OK)
        return flow_fail(&self->flow, STATUS_BROKEN, "UCX cannot allocate %s of host memory: %s",
                         units_size(region->size).text, ucs_status_string(status));
    region->address = memory->address;
    self->registrations[direction] = memory->memh;
    return true;
}

static bool map(struct flow *flow, enum direction direction)
{
    struct transport_flow *self = transport_of(flow);
    const struct region *region = &flow->regions[direction];
    const struct domain *domain = &self->interface.domain;
    unsigned flags = UCT_MD_MEM_ACCESS_ALL | (region->nonblocking ? UCT_MD_MEM_FLAG_NONBLOCK : 0);
    self->registrations[direction] = UCT_MEM_HANDLE_NULL;
    if (region->from_ucx)
        return allocate(self, direction, flags);

    if (memory_has_device(&region->memory) || !memory_is_host_class(&region->memory)) {
        ucs_memory_type_t seen = domains_detect(region->address, region->size);
        if (!flow_adopt(flow, domains_check_seen_type(&region->memory, seen, &flow->error)))
            return false;
    }
    if (!(domain->attributes.cap.flags & UCT_MD_FLAG_REG) || !domain_takes(domain, &region->memory))
        return true;
    uct_mem_h registration;
    ucs_status_t status = compat_register(flow->spec->transport, domain->md, region->address,
                                          region->size, flags, &registration);
    if (!check(flow, status, "register the buffer")) {
        if (!ucx_log_saw_memlock())
            domain_explain_no_gpudirect(domain, &region->memory, &flow->error);
        return false;
    }
    self->registrations[direction] = registration;
    return true;
}

static void unmap(struct flow *flow, enum direction direction)
{
    struct transport_flow *self = transport_of(flow);
    if (flow->regions[direction].from_ucx)
        uct_iface_mem_free(&self->allocations[direction].memory);
    else if (self->registrations[direction] != UCT_MEM_HANDLE_NULL)
        uct_md_mem_dereg(self->interface.domain.md, self->registrations[direction]);
    self->registrations[direction] = UCT_MEM_HANDLE_NULL;
}

/* An active message's header is cut from the front of the first piece. */
static void aim_scattered(struct transport_flow *self)
{
    struct flow *flow = &self->flow;
    const struct shape *shape = &flow->shapes[SEND];
    uct_iov_t *entry = alloc_zeroed(flow->spec->buffers * shape->piece_count, sizeof *entry);
    self->list = entry;
    flow->outgoing.count = shape->piece_count;
    flow_aim(flow, SEND, entry, shape->piece_count * sizeof *entry);
    for (uint64_t slot = 0; slot < flow->spec->buffers; slot++) {
        char *piece = flow->regions[SEND].address + slot * shape->step;
        for (size_t i = 0; i < shape->piece_count; piece += shape_advance(shape, i++)) {
            size_t cut = i == 0 ? self->header_size : 0;
            *entry++ =
                (uct_iov_t){piece + cut, shape->pieces[i] - cut, self->registrations[SEND], 0, 1};
        }
    }
}

static bool offer_key(struct transport_flow *self, json_t *offer)
{
    struct flow *flow = &self->flow;
    const struct domain *domain = &self->interface.domain;
    size_t size = domain->attributes.rkey_packed_size;
    if (size == 0 || !(domain->attributes.cap.flags & UCT_MD_FLAG_NEED_RKEY))
        return true;
    if (self->registrations[RECEIVE] == UCT_MEM_HANDLE_NULL)
        return flow_fail(flow, STATUS_UNSUPPORTED,
                         "%s reaches only memory that it allocated; use -m host and --alloc ucx",
                         flow->spec->transport);
    void *key = alloc_zeroed(size, 1);
    const struct region *region = &flow->regions[RECEIVE];
    bool is_packed =
        compat_pack_key(flow->spec->transport, domain->md, self->registrations[RECEIVE],
                        region->address, region->size, key, &flow->error);
    field_set_bytes(offer, "key", key, size);
    free(key);
    return flow_adopt(flow, is_packed);
}

static bool offer_addresses(struct transport_flow *self, json_t *offer)
{
    const struct interface *interface = &self->interface;
    const uct_iface_attr_t *sizes = &interface->attributes;
    bool to_interface = has_flag(self, UCT_IFACE_FLAG_CONNECT_TO_IFACE);
    size_t size = to_interface ? sizes->iface_addr_len : sizes->ep_addr_len;
    void *device = alloc_zeroed(sizes->device_addr_len, 1), *address = alloc_zeroed(size, 1);
    uct_ep_params_t unconnected = {.field_mask = UCT_EP_PARAM_FIELD_IFACE,
                                   .iface = interface->handle};

    ucs_status_t status = uct_iface_get_device_address(interface->handle, device);
    if (status == UCS_OK && !to_interface && !self->endpoint)
        status = uct_ep_create(&unconnected, &self->endpoint);
    if (status == UCS_OK && to_interface)
        status = uct_iface_get_address(interface->handle, address);
    else if (status == UCS_OK && !self->connected)
        status = uct_ep_get_address(self->endpoint, address);
    field_set_bytes(offer, "device", device, sizes->device_addr_len);
    field_set_bytes(offer, "address", address, size);
    free(address);
    free(device);
    return check(&self->flow, status, "give its address");
}

static bool offer(struct flow *flow, json_t *offer)
{
    struct transport_flow *self = transport_of(flow);
    for (int direction = SEND; direction <= RECEIVE; direction++)
        flow_aim(flow, direction, flow->regions[direction].address, flow->shapes[direction].step);
    flow->outgoing.count = flow->size;
    if (flow_sends(flow) && spec_is_scattered(flow->spec, SEND))
        aim_scattered(self);
    return offer_addresses(self, offer) && (!test_is(flow->spec->test, ALL_ONE_SIDED) ||
                                            !flow_receives(flow) || offer_key(self, offer));
}

static bool connect_to(struct transport_flow *self, const void *device, const void *address)
{
    struct flow *flow = &self->flow;
    if (!has_flag(self, UCT_IFACE_FLAG_CONNECT_TO_IFACE))
        return check(flow, uct_ep_connect_to_ep(self->endpoint, device, address), "connect");
    if (!uct_iface_is_reachable(self->interface.handle, device, address))
        return flow_fail(flow, STATUS_UNAVAILABLE, "%s/%s cannot reach %s", flow->spec->transport,
                         flow->spec->device,
                         flow->spec->loopback
                             ? "its own process; try --local"
                             : "the other side (some transports reach only their own machine, "
                               "with --local, or their own process, with -l)");
    uct_ep_params_t parameters = {
        .field_mask =
            UCT_EP_PARAM_FIELD_IFACE | UCT_EP_PARAM_FIELD_DEV_ADDR | UCT_EP_PARAM_FIELD_IFACE_ADDR,
        .iface = self->interface.handle,
        .dev_addr = device,
        .iface_addr = address,
    };
    return check(flow, uct_ep_create(&parameters, &self->endpoint), "create an endpoint");
}

static bool connect_flow(struct flow *flow, const json_t *peer_offer)
{
    struct transport_flow *self = transport_of(flow);
    void *device = field_bytes(peer_offer, "device", PEER_BYTES_LEAST);
    void *address = field_bytes(peer_offer, "address", PEER_BYTES_LEAST);
    void *key = field_bytes(peer_offer, "key", PEER_BYTES_LEAST);
    if (!device || !address)
        flow_set_error(flow, STATUS_BROKEN, "the peer sent no UCX address");
    else if (!self->connected)
        self->connected = connect_to(self, device, address);
    flow->outgoing.endpoint = self->endpoint;

    /* A transport without keys may still add this to the address. */
    flow->outgoing.key.word = 0;
    if (!flow->failed && key && flow_sends(flow)) {
        ucs_status_t status =
            uct_rkey_unpack(self->interface.domain.component, key, &self->key_bundle);
        if (status == UCS_ERR_UNREACHABLE)
            flow_set_error(
                flow, STATUS_UNAVAILABLE,
                "%s cannot reach the other side's memory. Two GPUs need peer access; see --gpu",
                flow->spec->transport);
        self->has_key = check(flow, status, "use the peer's memory key");
        flow->outgoing.key.word = self->key_bundle.rkey;
    }
    free(key);
    free(address);
    free(device);
    return !flow->failed;
}

static void end_case(struct flow *flow)
{
    struct transport_flow *self = transport_of(flow);
    if (self->has_key)
        uct_rkey_release(self->interface.domain.component, &self->key_bundle);
    self->has_key = false;
    free(self->list);
    self->list = NULL;
}

/* With error handling, a side that only waits must ask, or it would never hear of a dead peer. */
static bool idle(struct flow *flow)
{
    struct transport_flow *self = transport_of(flow);
    if (flow->spec->error_mode && has_flag(self, UCT_IFACE_FLAG_EP_CHECK) &&
        clock_seconds() >= self->next_check) {
        self->next_check = clock_seconds() + SECONDS_BETWEEN_CHECKS;
        uct_ep_check(self->endpoint, 0, NULL);
    }
    return false;
}

static void describe_path(struct flow *flow, struct path_report *report)
{
    const struct spec *spec = flow->spec;
    TEXT_COPY(report->protocol,
              test_is(spec->test, ALL_ATOMIC) ? "atomic" : uct_layout_names[spec->layout.uct]);
    TEXT_FORMAT(report->lanes.items[report->lanes.count++].transport, "%s/%s", spec->transport,
                spec->device);
    report->blind_to_peer_failure =
        !has_flag(transport_of(flow), UCT_IFACE_FLAG_ERRHANDLE_PEER_FAILURE);
}

const struct backend transport_backend = {
    .flow_size = sizeof(struct transport_flow),
    .open_flow = open_flow,
    .close_flow = close_flow,
    .admit = admit,
    .map = map,
    .unmap = unmap,
    .offer = offer,
    .connect = connect_flow,
    .end_case = end_case,
    .flush = posting_flush,
    .progress = posting_progress,
    .idle = idle,
    .describe_path = describe_path,
};
