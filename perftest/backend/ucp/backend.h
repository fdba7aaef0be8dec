/* Tests over UCP, UCX's protocol layer. */
#ifndef PERFTEST_BACKEND_UCP_BACKEND_H
#define PERFTEST_BACKEND_UCP_BACKEND_H

#include "engine/backend.h"

#include <ucp/api/ucp.h>

#define REQUEST_INFO_MAX 512

/* What `-t wireup` makes anew for each iteration, beside the connection's own worker. */
struct wireup {
    ucp_worker_h worker;
    bool is_retired;   /* the peer may destroy its end, so this one gets no more progress */
    int64_t arrivals;  /* messages and replies on that worker */
    int64_t addresses; /* that have come from the peer */
    struct packed address;
};

struct progress_thread;
struct sgl_lists;

struct ucp_connection {
    struct connection conn;
    ucp_worker_h worker;
    /* ucp_worker_progress(), unless there is a progress thread. A call into a shared library goes
     * through a pointer anyway, so the other modes pay nothing for the choice. */
    unsigned (*progress)(ucp_worker_h worker);
    ucp_ep_h endpoint;
    size_t receive_count; /* of bytes, or of pieces if scattered */
    ucp_tag_t tag_mask;
    ucp_atomic_op_t atomic;
    size_t header_size;
    bool copies_eager;
    ucp_request_param_t send_parameters, receive_parameters;

    ucp_context_h context;
    ucp_mem_h registrations[2];
    ucp_dt_iov_t *lists[2];
    unsigned char *header;
    bool watching;
    uint32_t watch_flags; /* added to the send parameters for the watched send only */
    void *watched_request;
    char request_info[REQUEST_INFO_MAX]; /* as it was when it started */
    char signal_bytes[2];                /* by direction */
    struct progress_thread *thread;      /* NULL in the modes that have none */
    struct wireup *wireup;
    struct sgl_lists *sgl;
};

/* Operations that can share a context. */
struct feature_set {
    unsigned operations;
    uint64_t size; /* the only one that it takes, or 0 */
    uint64_t features;
    const struct operations *(*choose)(struct ucp_connection *self);
};

#define FEATURE_SET_COUNT 9
extern const struct feature_set feature_sets[FEATURE_SET_COUNT];
const struct feature_set *feature_set_of(const struct spec *spec);

static inline struct ucp_connection *ucp_connection_of(struct connection *conn)
{
    return (struct ucp_connection *)conn;
}

static inline unsigned ucp_backend_progress(struct connection *conn)
{
    return ucp_connection_of(conn)->progress(ucp_connection_of(conn)->worker);
}

/* backend.c. These fail the connection; `action` follows "UCX cannot". */
bool ucp_backend_check(struct connection *conn, ucs_status_t status, const char *action);
bool ucp_backend_create_worker(struct ucp_connection *self, ucp_worker_h *created);
bool ucp_backend_pack_worker(struct connection *conn, ucp_worker_h worker, struct packed *packed);
bool ucp_backend_create_endpoint(struct connection *conn, ucp_worker_h worker,
                                 const struct packed *address, ucp_ep_h *endpoint);

/* context.c */
bool ucp_backend_open(const struct engine_case *run, void **context, struct error *error);
bool ucp_backend_try_memory(const struct memory *memory, struct error *error);
bool ucp_backend_check_listed(ucp_context_h context, const struct memory *memory,
                              struct error *error);
bool ucp_backend_map_buffer(ucp_context_h context, struct buffer *buffer, ucp_mem_h *registration,
                            struct error *error);

/* One file for each family. Each returns the case's operations, and sets the fields that they
 * use. */
const struct operations *ucp_backend_choose_tag(struct ucp_connection *self);
const struct operations *ucp_backend_choose_stream(struct ucp_connection *self);
const struct operations *ucp_backend_choose_am(struct ucp_connection *self);
const struct operations *ucp_backend_choose_rma(struct ucp_connection *self);
const struct operations *ucp_backend_choose_blocks(struct ucp_connection *self);
const struct operations *ucp_backend_choose_mem_reg(struct ucp_connection *self);
const struct operations *ucp_backend_choose_wireup(struct ucp_connection *self);
void ucp_backend_end_wireup(struct ucp_connection *self);
bool ucp_backend_flush(struct connection *conn);

/* am.c */
enum am_id {
    AM_MESSAGE,
    AM_SIGNAL,
    AM_ADDRESS,
    AM_ID_COUNT
};
bool ucp_backend_set_am_handler(struct ucp_connection *self, ucp_worker_h worker, enum am_id id,
                                ucp_am_recv_callback_t handler);
/* For messages and signals, on the connection's own worker. */
bool ucp_backend_set_am_handlers(struct ucp_connection *self);
bool ucp_backend_signal(struct connection *conn);
bool ucp_backend_await_signal(struct connection *conn);

/* path.c */
void ucp_backend_describe_request(void *request, char info[REQUEST_INFO_MAX]);
void ucp_backend_report_path(struct connection *conn, struct path_report *report);
/* The endpoint's lanes that have `role`, such as "amo". */
void ucp_backend_list_lanes(const struct ucp_connection *self, const char *role,
                            struct lanes *lanes);

/* capabilities.c. The second needs the endpoint's lanes. */
bool ucp_backend_check_caps(struct ucp_connection *self);
bool ucp_backend_check_endpoint(struct ucp_connection *self);

#endif
