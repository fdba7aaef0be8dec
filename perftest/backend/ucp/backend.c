/* Workers, endpoints and keys. */
#include "backend/ucp/backend.h"

#include "backend/backends.h"
#include "backend/ucp/progress_thread.h"
#include "backend/ucp/requests.h"
#include "backend/ucp/sgl.h"
#include "backend/ucx/compat.h"
#include "backend/ucx/resources.h"
#include "backend/ucx/trace.h"
#include "base/alloc.h"

#include <stdlib.h>
#include <string.h>

bool ucp_backend_check(struct connection *conn, ucs_status_t status, const char *action)
{
    return status == UCS_OK || connection_fail(conn, STATUS_BROKEN, "UCX cannot %s: %s", action,
                                               ucs_status_string(status));
}

static unsigned context_kind(const struct spec *spec)
{
    return (unsigned)(feature_set_of(spec) - feature_sets);
}

static void close_context(void *context)
{
    ucp_cleanup(context);
}

bool ucp_backend_create_worker(struct ucp_connection *self, ucp_worker_h *created)
{
    static const ucs_thread_mode_t modes[] = {
        [THREAD_MODE_SINGLE] = UCS_THREAD_MODE_SINGLE,
        [THREAD_MODE_SERIALIZED] = UCS_THREAD_MODE_SERIALIZED,
        [THREAD_MODE_MULTI] = UCS_THREAD_MODE_MULTI,
    };
    struct connection *conn = &self->conn;
    ucp_worker_params_t parameters = {
        .field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
        .thread_mode = modes[self->thread ? THREAD_MODE_MULTI : conn->spec->thread_mode]};
    ucp_worker_attr_t granted = {.field_mask = UCP_WORKER_ATTR_FIELD_THREAD_MODE};
    ucp_worker_h worker;
    if (!ucp_backend_check(conn, ucp_worker_create(self->context, &parameters, &worker),
                           "create a worker"))
        return false;
    *created = worker;
    if (!ucp_backend_check(conn, ucp_worker_query(worker, &granted), "query a worker"))
        return false;
    if (granted.thread_mode < parameters.thread_mode)
        return connection_fail(conn, STATUS_UNAVAILABLE,
                               "this UCX was built without thread support, which %s needs",
                               self->thread ? "a progress thread" : "-M");
    return true;
}

static bool open_connection(struct connection *conn, void *context)
{
    struct ucp_connection *self = ucp_connection_of(conn);
    self->context = context;
    progress_thread_open(self);
    return ucp_backend_create_worker(self, &self->worker) &&
           (!(feature_set_of(conn->spec)->features & UCP_FEATURE_AM) ||
            ucp_backend_set_am_handlers(self));
}

static void close_connection(struct connection *conn)
{
    if (ucp_connection_of(conn)->worker)
        ucp_worker_destroy(ucp_connection_of(conn)->worker);
    progress_thread_close(ucp_connection_of(conn));
    ucp_connection_of(conn)->worker = NULL;
    ucp_connection_of(conn)->endpoint = NULL;
}

static bool check_caps(struct connection *conn)
{
    struct ucp_connection *self = ucp_connection_of(conn);
    if (conn->spec->error_mode == ERROR_MODE_FAILOVER && !compat_has_failover())
        return connection_fail(conn, STATUS_UNAVAILABLE,
                               "UCX %s has no failover mode; use --error-mode peer, or UCX 1.22",
                               ucx_version());
    if (!ucp_backend_check_caps(self))
        return false;
    conn->operations = feature_set_of(conn->spec)->choose(self);
    return !conn->failed;
}

static bool map(struct connection *conn, enum direction direction)
{
    struct ucp_connection *self = ucp_connection_of(conn);
    return connection_note(conn,
                           ucp_backend_map_buffer(self->context, &conn->buffers[direction],
                                                  &self->registrations[direction], &conn->error));
}

static void unmap(struct connection *conn, enum direction direction)
{
    struct ucp_connection *self = ucp_connection_of(conn);
    if (self->registrations[direction])
        ucp_mem_unmap(self->context, self->registrations[direction]);
    self->registrations[direction] = NULL;
}

static void set_buffer(struct ucp_connection *self, enum direction direction)
{
    struct connection *conn = &self->conn;
    const struct shape *shape = &conn->shapes[direction];
    char *address = conn->buffers[direction].address;
    size_t *count = direction == SEND ? &conn->outgoing.count : &self->receive_count;
    if (!spec_is_scattered(conn->spec, direction)) {
        *count = conn->size;
        connection_set_buffer(conn, direction, address, shape->step);
        return;
    }
    ucp_dt_iov_t *entry = alloc_zeroed(conn->spec->buffers * shape->piece_count, sizeof *entry);
    self->lists[direction] = entry;
    *count = shape->piece_count;
    connection_set_buffer(conn, direction, entry, shape->piece_count * sizeof *entry);
    for (uint64_t slot = 0; slot < conn->spec->buffers; slot++) {
        char *piece = address + slot * shape->step;
        for (size_t i = 0; i < shape->piece_count; piece += shape_advance(shape, i++))
            *entry++ = (ucp_dt_iov_t){piece, shape->pieces[i]};
    }
}

static bool keep_packed(struct connection *conn, struct packed *packed, const void *bytes,
                        size_t size)
{
    return connection_size_packed(conn, packed, size) && memcpy(packed->bytes, bytes, size);
}

static bool pack_key(struct ucp_connection *self, struct packed *packed)
{
    void *key;
    size_t size;
    if (!ucp_backend_check(&self->conn,
                           ucp_rkey_pack(self->context, self->registrations[RECEIVE], &key, &size),
                           "pack a memory key"))
        return false;
    bool kept = keep_packed(&self->conn, packed, key, size);
    ucp_rkey_buffer_release(key);
    return kept;
}

bool ucp_backend_pack_worker(struct connection *conn, ucp_worker_h worker, struct packed *packed)
{
    ucp_address_t *address;
    size_t size;
    if (!ucp_backend_check(conn, ucp_worker_get_address(worker, &address, &size),
                           "give its address"))
        return false;
    bool kept = keep_packed(conn, packed, address, size);
    ucp_worker_release_address(worker, address);
    return kept;
}

static bool pack_address(struct connection *conn, struct thread_address *own)
{
    struct ucp_connection *self = ucp_connection_of(conn);
    if (connection_sends(conn))
        set_buffer(self, SEND);
    if (connection_receives(conn))
        set_buffer(self, RECEIVE);
    requests_set_parameters(self);
    return ucp_backend_pack_worker(conn, self->worker, &own->address) &&
           (!test_is(conn->spec->test, ALL_ONE_SIDED) || !connection_receives(conn) ||
            pack_key(self, &own->key));
}

static void fail_endpoint(void *endpoint, ucs_status_t status, void *conn)
{
    (void)endpoint;
    connection_set_error(conn, STATUS_BROKEN, "the endpoint failed: %s", ucs_status_string(status));
}
DEFINE_LATER(fail_endpoint, argument)

static void on_endpoint_error(void *conn, ucp_ep_h endpoint, ucs_status_t status)
{
    CALLBACK_FOR(conn, fail_endpoint)(endpoint, status, conn);
}

bool ucp_backend_create_endpoint(struct connection *conn, ucp_worker_h worker,
                                 const struct packed *address, ucp_ep_h *endpoint)
{
    const ucp_err_handling_mode_t modes[] = {
        [ERROR_MODE_NONE] = UCP_ERR_HANDLING_MODE_NONE,
        [ERROR_MODE_PEER] = UCP_ERR_HANDLING_MODE_PEER,
        [ERROR_MODE_FAILOVER] = compat_failover_mode(),
    };
    if (address->size == 0)
        return connection_fail(conn, STATUS_BROKEN, "the peer sent no UCX address");
    /* The handler is set even in mode NONE: UCX then keeps the transports that lack error handling,
     * but does not abort when the peer dies. */
    ucp_ep_params_t parameters = {
        .field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                      UCP_EP_PARAM_FIELD_ERR_HANDLER,
        .address = (const ucp_address_t *)address->bytes,
        .err_mode = modes[conn->spec->error_mode],
        .err_handler = {on_endpoint_error, conn},
    };
    ucs_status_t status = ucp_ep_create(worker, &parameters, endpoint);
    if (status != UCS_ERR_UNREACHABLE)
        return ucp_backend_check(conn, status, "create an endpoint");
    return connection_fail(
        conn, STATUS_UNAVAILABLE, "no transport %sreaches the other side%s",
        conn->spec->error_mode ? "with error handling " : "",
        conn->spec->error_mode ? " (shared memory has it only with UCX_MM_ERROR_HANDLING=y)" : "");
}

static bool connect_endpoint(struct connection *conn, const struct thread_address *peer)
{
    struct ucp_connection *self = ucp_connection_of(conn);
    const struct test *test = conn->spec->test;
    if (!self->endpoint &&
        !ucp_backend_create_endpoint(conn, self->worker, &peer->address, &self->endpoint))
        return false;
    conn->outgoing.endpoint = self->endpoint;
    if (!ucp_backend_check_endpoint(self))
        return false;
    if (!test_is(test, ALL_ONE_SIDED) || !connection_sends(conn))
        return true;

    if (peer->key.size == 0)
        return connection_fail(conn, STATUS_BROKEN, "the peer sent no memory key");
    ucp_rkey_h unpacked = NULL;
    ucs_status_t status = ucp_ep_rkey_unpack(self->endpoint, peer->key.bytes, &unpacked);
    conn->outgoing.key.handle = unpacked;
    sgl_begin_case(self);
    return ucp_backend_check(conn, status, "use the peer's memory key");
}

static const void *find_mapped_peer_buffer(struct connection *conn)
{
    void *mapped;
    return ucp_rkey_ptr(conn->outgoing.key.handle, conn->remote_first, &mapped) == UCS_OK ? mapped
                                                                                          : NULL;
}

static void end_case(struct connection *conn)
{
    struct ucp_connection *self = ucp_connection_of(conn);
    if (conn->outgoing.key.handle)
        ucp_rkey_destroy(conn->outgoing.key.handle);
    requests_forget_watched(self);
    ucp_backend_end_wireup(self);
    sgl_end_case(self);
    free(self->lists[SEND]);
    free(self->lists[RECEIVE]);
    free(self->header);
    conn->outgoing.key.handle = NULL;
    self->header = NULL;
    self->lists[SEND] = self->lists[RECEIVE] = NULL;
}

const struct backend ucp_backend = {
    .connection_size = sizeof(struct ucp_connection),
    .context_kind = context_kind,
    .try_memory = ucp_backend_try_memory,
    .open = ucp_backend_open,
    .close = close_context,
    .open_connection = open_connection,
    .close_connection = close_connection,
    .check_caps = check_caps,
    .map = map,
    .unmap = unmap,
    .pack_address = pack_address,
    .connect = connect_endpoint,
    .find_mapped_peer_buffer = find_mapped_peer_buffer,
    .end_case = end_case,
    .flush = ucp_backend_flush,
    .progress = ucp_backend_progress,
    .idle = progress_thread_idle,
    .run_progress_thread = progress_thread_run,
    .start_trace = trace_start,
    .watch_next_send = requests_watch_next_send,
    .report_path = ucp_backend_report_path,
};
