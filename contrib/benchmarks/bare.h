/* What the bare programs share: UCP's set-up, and the plainest way to complete a request. */
#ifndef BENCHMARKS_BARE_H
#define BENCHMARKS_BARE_H

#include <ucp/api/ucp.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct buffer {
    ucp_mem_h registration;
    void *address;
};

static const ucp_request_param_t no_parameters;

static inline void check(ucs_status_t status, const char *what)
{
    if (status == UCS_OK)
        return;
    fprintf(stderr, "bare: %s failed: %s\n", what, ucs_status_string(status));
    exit(EXIT_FAILURE);
}

static __attribute__((noinline)) void await(ucp_worker_h worker, ucs_status_ptr_t request)
{
    ucs_status_t status;
    if (UCS_PTR_IS_ERR(request))
        check(UCS_PTR_STATUS(request), "starting an operation");
    while ((status = ucp_request_check_status(request)) == UCS_INPROGRESS)
        ucp_worker_progress(worker);
    ucp_request_free(request);
    check(status, "an operation");
}

static inline void complete(ucp_worker_h worker, ucs_status_ptr_t request)
{
    if (__builtin_expect(request != NULL, 0))
        await(worker, request);
}

static inline void start_ucp(uint64_t features, ucp_context_h *context, ucp_worker_h *worker)
{
    ucp_params_t of_context = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = features};
    ucp_worker_params_t of_worker = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                     .thread_mode = UCS_THREAD_MODE_SINGLE};
    check(ucp_init(&of_context, NULL, context), "ucp_init");
    check(ucp_worker_create(*context, &of_worker, worker), "ucp_worker_create");
}

static inline ucp_ep_h connect_to(ucp_worker_h worker, const ucp_address_t *address)
{
    ucp_ep_params_t parameters = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                                  .address = address};
    ucp_ep_h endpoint;
    check(ucp_ep_create(worker, &parameters, &endpoint), "ucp_ep_create");
    return endpoint;
}

/* UCX allocates it, as it does for both benchmarks. */
static inline struct buffer allocate(ucp_context_h context, size_t size, int fill)
{
    ucp_mem_map_params_t parameters = {
        .field_mask = UCP_MEM_MAP_PARAM_FIELD_LENGTH | UCP_MEM_MAP_PARAM_FIELD_FLAGS,
        .length = size,
        .flags = UCP_MEM_MAP_ALLOCATE,
    };
    ucp_mem_attr_t attributes = {.field_mask = UCP_MEM_ATTR_FIELD_ADDRESS};
    ucp_mem_h registration;
    check(ucp_mem_map(context, &parameters, &registration), "ucp_mem_map");
    check(ucp_mem_query(registration, &attributes), "ucp_mem_query");
    memset(attributes.address, fill, size);
    return (struct buffer){registration, attributes.address};
}

static inline double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

#endif
