/* Tests over UCP, UCX's protocol layer. */
#ifndef PERFTEST_BACKEND_UCP_BACKEND_H
#define PERFTEST_BACKEND_UCP_BACKEND_H

#include "engine/backend.h"

#include <ucp/api/ucp.h>

#define REQUEST_INFO_MAX 512

struct ucp_connection {
    struct connection conn;
    ucp_worker_h worker;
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
};

/* Operations that can share a context. */
struct feature_set {
    unsigned operations;
    uint64_t size; /* the only one that it takes, or 0 */
    uint64_t features;
    const struct operations *(*choose)(struct ucp_connection *self);
};

#define FEATURE_SET_COUNT 6
extern const struct feature_set feature_sets[FEATURE_SET_COUNT];
const struct feature_set *feature_set_of(const struct spec *spec);

static inline struct ucp_connection *ucp_connection_of(struct connection *conn)
{
    return (struct ucp_connection *)conn;
}

static inline unsigned ucp_backend_progress(struct connection *conn)
{
    return ucp_worker_progress(ucp_connection_of(conn)->worker);
}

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
bool ucp_backend_set_am_handlers(struct ucp_connection *self);
bool ucp_backend_flush(struct connection *conn);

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
