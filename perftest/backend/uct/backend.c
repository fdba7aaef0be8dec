/* Buffers, endpoints and keys. */
#include "backend/uct/backend.h"

#include "backend/backends.h"
#include "backend/uct/completion.h"
#include "backend/ucx/log_handler.h"
#include "backend/ucx/trace.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"

#include <stdlib.h>

#define SECONDS_BETWEEN_CHECKS 1

static bool check(struct connection *conn, ucs_status_t status, const char *action)
{
    return status == UCS_OK ||
           connection_fail(conn, STATUS_BROKEN, "%s cannot %s: %s", conn->spec->transport, action,
                           ucs_status_string(status));
}

static bool has_flag(const struct uct_connection *self, uint64_t flag)
{
    return self->iface.attributes.cap.flags & flag;
}

static bool open_connection(struct connection *conn, void *context)
{
    struct uct_connection *self = uct_connection_of(conn);
    const struct spec *spec = conn->spec;
    (void)context;
    if (!connection_note(conn, compat_check_uct_layout(&conn->error) &&
                                   iface_open(&self->iface, spec->transport, spec->device,
                                              spec->async_mode, spec->error_mode ? conn : NULL,
                                              &conn->error)))
        return false;
    uct_iface_progress_enable(self->iface.handle, UCT_PROGRESS_SEND | UCT_PROGRESS_RECV);
    return !has_flag(self, UCT_IFACE_FLAG_AM_BCOPY) || uct_backend_set_am_handlers(self);
}

static void close_connection(struct connection *conn)
{
    struct uct_connection *self = uct_connection_of(conn);
    if (self->endpoint)
        uct_ep_destroy(self->endpoint);
    iface_close(&self->iface);
}

static bool check_caps(struct connection *conn)
{
    struct uct_connection *self = uct_connection_of(conn);
    if (!uct_backend_check_caps(self))
        return false;
    completion_begin_case(self);
    conn->operations = test_is(conn->spec->test, ALL_ONE_SIDED) ? uct_backend_choose_rma(self)
                                                                : uct_backend_choose_am(self);
    return true;
}

static bool allocate(struct uct_connection *self, enum direction direction, unsigned flags)
{
    struct buffer *buffer = &self->conn.buffers[direction];
    uct_allocated_memory_t *memory = &self->allocations[direction].memory;
    if (!memory_is_host_class(&buffer->memory))
        return connection_fail(&self->conn, STATUS_UNAVAILABLE,
                               "UCT allocates only host memory; use --alloc module");
    /* An interface registers what it allocates, even if its domain takes no host memory. */
    static const uct_alloc_method_t unregistered = UCT_ALLOC_METHOD_MMAP;
    static const uct_mem_alloc_params_t named = {.field_mask = UCT_MEM_ALLOC_PARAM_FIELD_NAME,
                                                 .name = "perftest"};
    ucs_status_t status =
        domain_takes(&self->iface.domain, &buffer->memory)
            ? uct_iface_mem_alloc(self->iface.handle, buffer->size, flags, named.name, memory)
            : uct_mem_alloc(buffer->size, &unregistered, 1, &named, memory);
    if (status != UCS_OK)
        return connection_fail(&self->conn, STATUS_BROKEN,
                               "UCX cannot allocate %s of host memory: %s",
                               units_size(buffer->size).text, ucs_status_string(status));
    buffer->address = memory->address;
    self->registrations[direction] = memory->memh;
    return true;
}

static bool map(struct connection *conn, enum direction direction)
{
    struct uct_connection *self = uct_connection_of(conn);
    struct buffer *buffer = &conn->buffers[direction];
    const struct domain *domain = &self->iface.domain;
    unsigned flags = UCT_MD_MEM_ACCESS_ALL | (buffer->nonblocking ? UCT_MD_MEM_FLAG_NONBLOCK : 0);
    self->registrations[direction] = UCT_MEM_HANDLE_NULL;
    if (buffer->from_ucx)
        return allocate(self, direction, flags);

    if (memory_has_device(&buffer->memory) || !memory_is_host_class(&buffer->memory)) {
        ucs_memory_type_t seen = domains_detect(buffer->address, buffer->size);
        if (!connection_note(conn, domains_check_seen_type(&buffer->memory, seen, &conn->error)))
            return false;
        if (!domain_takes(domain, &buffer->memory) &&
            domain_takes(domain, &conn->run->memory[direction]))
            return connection_fail(
                conn, STATUS_UNSUPPORTED, "UCX takes %s memory for %s, which %s does not take",
                buffer->memory.kind->name, buffer->memory.ucx_type, conn->spec->transport);
    }
    if (!(domain->attributes.cap.flags & UCT_MD_FLAG_REG) || !domain_takes(domain, &buffer->memory))
        return true;
    uct_mem_h registration;
    ucs_status_t status = compat_register(conn->spec->transport, domain->md, buffer->address,
                                          buffer->size, flags, &registration);
    if (!check(conn, status, "register the buffer")) {
        if (!ucx_log_saw_memlock())
            domain_explain_no_gpudirect(domain, &buffer->memory, &conn->error);
        return false;
    }
    self->registrations[direction] = registration;
    return true;
}

static void unmap(struct connection *conn, enum direction direction)
{
    struct uct_connection *self = uct_connection_of(conn);
    if (conn->buffers[direction].from_ucx)
        uct_iface_mem_free(&self->allocations[direction].memory);
    else if (self->registrations[direction] != UCT_MEM_HANDLE_NULL)
        uct_md_mem_dereg(self->iface.domain.md, self->registrations[direction]);
    self->registrations[direction] = UCT_MEM_HANDLE_NULL;
}

/* An active message's header is cut from the front of the first piece. */
static void set_iov_buffer(struct uct_connection *self)
{
    struct connection *conn = &self->conn;
    const struct shape *shape = &conn->shapes[SEND];
    uct_iov_t *entry = alloc_zeroed(conn->spec->buffers * shape->piece_count, sizeof *entry);
    self->list = entry;
    conn->outgoing.count = shape->piece_count;
    connection_set_buffer(conn, SEND, entry, shape->piece_count * sizeof *entry);
    for (uint64_t slot = 0; slot < conn->spec->buffers; slot++) {
        char *piece = conn->buffers[SEND].address + slot * shape->step;
        for (size_t i = 0; i < shape->piece_count; piece += shape_advance(shape, i++)) {
            size_t cut = i == 0 ? self->header_size : 0;
            *entry++ =
                (uct_iov_t){piece + cut, shape->pieces[i] - cut, self->registrations[SEND], 0, 1};
        }
    }
}

static bool pack_key(struct uct_connection *self, struct packed *key)
{
    struct connection *conn = &self->conn;
    const struct domain *domain = &self->iface.domain;
    size_t size = domain->attributes.rkey_packed_size;
    if (size == 0 || !(domain->attributes.cap.flags & UCT_MD_FLAG_NEED_RKEY))
        return true;
    if (self->registrations[RECEIVE] == UCT_MEM_HANDLE_NULL)
        return connection_fail(
            conn, STATUS_UNSUPPORTED,
            "%s reaches only memory that it allocated; use -m host and --alloc ucx",
            conn->spec->transport);
    const struct buffer *buffer = &conn->buffers[RECEIVE];
    return connection_size_packed(conn, key, size) &&
           connection_note(conn, compat_pack_key(conn->spec->transport, domain->md,
                                                 self->registrations[RECEIVE], buffer->address,
                                                 buffer->size, key->bytes, &conn->error));
}

static bool pack_iface_address(struct uct_connection *self, struct thread_address *own)
{
    const struct iface *iface = &self->iface;
    const uct_iface_attr_t *sizes = &iface->attributes;
    bool to_interface = has_flag(self, UCT_IFACE_FLAG_CONNECT_TO_IFACE);
    uct_ep_params_t unconnected = {.field_mask = UCT_EP_PARAM_FIELD_IFACE, .iface = iface->handle};
    void *device = own->device.bytes, *address = own->address.bytes;
    if (!connection_size_packed(&self->conn, &own->device, sizes->device_addr_len) ||
        !connection_size_packed(&self->conn, &own->address,
                                to_interface ? sizes->iface_addr_len : sizes->ep_addr_len))
        return false;

    ucs_status_t status = uct_iface_get_device_address(iface->handle, device);
    if (status == UCS_OK && !to_interface && !self->endpoint)
        status = uct_ep_create(&unconnected, &self->endpoint);
    if (status == UCS_OK && to_interface)
        status = uct_iface_get_address(iface->handle, address);
    else if (status == UCS_OK && !self->connected)
        status = uct_ep_get_address(self->endpoint, address);
    return check(&self->conn, status, "give its address");
}

static bool pack_address(struct connection *conn, struct thread_address *own)
{
    struct uct_connection *self = uct_connection_of(conn);
    for (int direction = SEND; direction <= RECEIVE; direction++)
        connection_set_buffer(conn, direction, conn->buffers[direction].address,
                              conn->shapes[direction].step);
    conn->outgoing.count = conn->size;
    if (connection_sends(conn) && spec_is_scattered(conn->spec, SEND))
        set_iov_buffer(self);
    return pack_iface_address(self, own) &&
           (!test_is(conn->spec->test, ALL_ONE_SIDED) || !connection_receives(conn) ||
            pack_key(self, &own->key));
}

static bool connect_to(struct uct_connection *self, const void *device, const void *address)
{
    struct connection *conn = &self->conn;
    if (!has_flag(self, UCT_IFACE_FLAG_CONNECT_TO_IFACE))
        return check(conn, uct_ep_connect_to_ep(self->endpoint, device, address), "connect");
    if (!uct_iface_is_reachable(self->iface.handle, device, address))
        return connection_fail(
            conn, STATUS_UNAVAILABLE, "%s/%s cannot reach %s", conn->spec->transport,
            conn->spec->device,
            conn->spec->loopback ? "its own process; try --local"
                                 : "the other side (some transports reach only their own machine, "
                                   "with --local, or their own process, with -l)");
    uct_ep_params_t parameters = {
        .field_mask =
            UCT_EP_PARAM_FIELD_IFACE | UCT_EP_PARAM_FIELD_DEV_ADDR | UCT_EP_PARAM_FIELD_IFACE_ADDR,
        .iface = self->iface.handle,
        .dev_addr = device,
        .iface_addr = address,
    };
    return check(conn, uct_ep_create(&parameters, &self->endpoint), "create an endpoint");
}

static bool connect_endpoint(struct connection *conn, const struct thread_address *peer)
{
    struct uct_connection *self = uct_connection_of(conn);
    if (!self->connected)
        self->connected = connect_to(self, peer->device.bytes, peer->address.bytes);
    conn->outgoing.endpoint = self->endpoint;

    /* A transport without keys may still add this to the address. */
    conn->outgoing.key.word = 0;
    if (!conn->failed && peer->key.size && connection_sends(conn)) {
        ucs_status_t status =
            uct_rkey_unpack(self->iface.domain.component, peer->key.bytes, &self->key_bundle);
        if (status == UCS_ERR_UNREACHABLE)
            connection_set_error(
                conn, STATUS_UNAVAILABLE,
                "%s cannot reach the other side's memory. Two GPUs need peer access; see --gpu%s",
                conn->spec->transport,
                text_equal(conn->spec->memory[RECEIVE], "cuda-vmm")
                    ? ". cuda-vmm memory also needs a fabric handle, and so an IMEX channel"
                    : "");
        self->has_key = check(conn, status, "use the peer's memory key");
        conn->outgoing.key.word = self->key_bundle.rkey;
    }
    return !conn->failed;
}

static const void *find_mapped_peer_buffer(struct connection *conn)
{
    struct uct_connection *self = uct_connection_of(conn);
    void *mapped;
    return self->has_key && uct_rkey_ptr(self->iface.domain.component, &self->key_bundle,
                                         conn->remote_first, &mapped) == UCS_OK
               ? mapped
               : NULL;
}

static void end_case(struct connection *conn)
{
    struct uct_connection *self = uct_connection_of(conn);
    if (self->has_key)
        uct_rkey_release(self->iface.domain.component, &self->key_bundle);
    self->has_key = false;
    free(self->list);
    self->list = NULL;
}

/* With error handling, a side that only waits calls uct_ep_check() to detect a dead peer. */
static bool idle(struct connection *conn)
{
    struct uct_connection *self = uct_connection_of(conn);
    if (conn->spec->error_mode && has_flag(self, UCT_IFACE_FLAG_EP_CHECK) &&
        clock_seconds() >= self->next_check) {
        self->next_check = clock_seconds() + SECONDS_BETWEEN_CHECKS;
        uct_ep_check(self->endpoint, 0, NULL);
    }
    return false;
}

static void report_path(struct connection *conn, struct path_report *report)
{
    const struct spec *spec = conn->spec;
    trace_stop(report);
    TEXT_COPY(report->protocol,
              test_is(spec->test, ALL_ATOMIC) ? "atomic" : uct_layout_names[spec->layout.uct]);
    struct lane *lane = &report->lanes.items[report->lanes.count++];
    TEXT_FORMAT(lane->transport, "%s/%s", spec->transport, spec->device);
    report->blind_to_peer_failure =
        !has_flag(uct_connection_of(conn), UCT_IFACE_FLAG_ERRHANDLE_PEER_FAILURE);
}

const struct backend uct_backend = {
    .connection_size = sizeof(struct uct_connection),
    .open_connection = open_connection,
    .close_connection = close_connection,
    .check_caps = check_caps,
    .map = map,
    .unmap = unmap,
    .pack_address = pack_address,
    .connect = connect_endpoint,
    .find_mapped_peer_buffer = find_mapped_peer_buffer,
    .end_case = end_case,
    .flush = completion_flush,
    .progress = poll_iface,
    .idle = idle,
    .start_trace = trace_start,
    .report_path = report_path,
};
