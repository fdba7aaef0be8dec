/* Tests over UCP, UCX's protocol layer. */
#ifndef PERFTEST_BACKEND_UCP_BACKEND_H
#define PERFTEST_BACKEND_UCP_BACKEND_H

#include "engine/connection.h"

#include <ucp/api/ucp.h>

#define REQUEST_INFO_MAX 512

struct protocol_flow {
    struct flow flow;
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
    void *watched_request;
    char request_info[REQUEST_INFO_MAX]; /* as it was when it started */
    char signal_bytes[2];                /* by direction */
};

/* Operations that can share a context. */
struct protocol_family {
    unsigned operations;
    uint64_t size; /* the only one that it takes, or 0 */
    uint64_t features;
    const struct operations *(*choose)(struct protocol_flow *self);
};

#define PROTOCOL_FAMILY_COUNT 6
extern const struct protocol_family protocol_families[PROTOCOL_FAMILY_COUNT];
const struct protocol_family *protocol_family_of(const struct spec *spec);

extern const struct backend protocol_backend;

static inline struct protocol_flow *protocol_of(struct flow *flow)
{
    return (struct protocol_flow *)flow;
}

static inline unsigned protocol_progress(struct flow *flow)
{
    return ucp_worker_progress(protocol_of(flow)->worker);
}

/* context.c */
bool protocol_open(const struct engine_case *run, void **context, struct error *error);
bool protocol_check_listed(ucp_context_h context, const struct memory *memory, struct error *error);
bool protocol_map_region(ucp_context_h context, struct region *region, ucp_mem_h *registration,
                         struct error *error);

/* A file for each family of operations. These pick the case's, and set what those need. */
const struct operations *protocol_choose_tags(struct protocol_flow *self);
const struct operations *protocol_choose_streams(struct protocol_flow *self);
const struct operations *protocol_choose_messages(struct protocol_flow *self);
const struct operations *protocol_choose_one_sided(struct protocol_flow *self);
bool protocol_set_message_handlers(struct protocol_flow *self);
bool protocol_flush(struct flow *flow);

/* path.c */
void protocol_describe_request(void *request, char info[REQUEST_INFO_MAX]);
void protocol_describe_path(struct flow *flow, struct path_report *report);
/* Those that have `role`, such as "amo". */
void protocol_list_lanes(const struct protocol_flow *self, const char *role, struct lanes *lanes);

/* capabilities.c. The second needs the endpoint's lanes. */
bool protocol_check_capabilities(struct protocol_flow *self);
bool protocol_check_endpoint(struct protocol_flow *self);

#endif
