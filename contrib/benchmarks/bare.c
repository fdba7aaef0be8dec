/* The least that a program can do to send itself 8-byte messages over UCP: the yardstick for a
 * benchmark's own cost. It prints operations a second.
 *
 * Usage: bare tag_bw|ucp_put_bw ITERATIONS */
#include <ucp/api/ucp.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MESSAGE_SIZE 8
#define BUFFER_SIZE 4096
#define TAG 1

struct buffer {
    ucp_mem_h registration;
    void *address;
};

struct loopback {
    ucp_context_h context;
    ucp_worker_h worker;
    ucp_ep_h endpoint;
    struct buffer source;
    struct buffer target;
    ucp_rkey_h target_key;
};

static const ucp_request_param_t no_parameters;

static void check(ucs_status_t status, const char *what)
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

/* UCX allocates it, as it does for both benchmarks. */
static struct buffer allocate(ucp_context_h context, int fill)
{
    ucp_mem_map_params_t parameters = {
        .field_mask = UCP_MEM_MAP_PARAM_FIELD_LENGTH | UCP_MEM_MAP_PARAM_FIELD_FLAGS,
        .length = BUFFER_SIZE,
        .flags = UCP_MEM_MAP_ALLOCATE,
    };
    ucp_mem_attr_t attributes = {.field_mask = UCP_MEM_ATTR_FIELD_ADDRESS};
    ucp_mem_h registration;
    check(ucp_mem_map(context, &parameters, &registration), "ucp_mem_map");
    check(ucp_mem_query(registration, &attributes), "ucp_mem_query");
    memset(attributes.address, fill, BUFFER_SIZE);
    return (struct buffer){registration, attributes.address};
}

static void unpack_target_key(struct loopback *self)
{
    void *packed;
    size_t size;
    check(ucp_rkey_pack(self->context, self->target.registration, &packed, &size), "ucp_rkey_pack");
    check(ucp_ep_rkey_unpack(self->endpoint, packed, &self->target_key), "ucp_ep_rkey_unpack");
    ucp_rkey_buffer_release(packed);
}

static void loopback_open(struct loopback *self, uint64_t features)
{
    ucp_params_t context = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = features};
    ucp_worker_params_t worker = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                  .thread_mode = UCS_THREAD_MODE_SINGLE};
    ucp_address_t *address;
    size_t size;
    check(ucp_init(&context, NULL, &self->context), "ucp_init");
    check(ucp_worker_create(self->context, &worker, &self->worker), "ucp_worker_create");
    check(ucp_worker_get_address(self->worker, &address, &size), "ucp_worker_get_address");

    ucp_ep_params_t endpoint = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                                .address = address};
    check(ucp_ep_create(self->worker, &endpoint, &self->endpoint), "ucp_ep_create");
    ucp_worker_release_address(self->worker, address);
    self->source = allocate(self->context, 1);
    self->target = allocate(self->context, 0);
    if (features & UCP_FEATURE_RMA)
        unpack_target_key(self);
    complete(self->worker, ucp_worker_flush_nbx(self->worker, &no_parameters));
}

static void loopback_close(struct loopback *self)
{
    if (self->target_key)
        ucp_rkey_destroy(self->target_key);
    complete(self->worker, ucp_ep_close_nbx(self->endpoint, &no_parameters));
    ucp_mem_unmap(self->context, self->target.registration);
    ucp_mem_unmap(self->context, self->source.registration);
    ucp_worker_destroy(self->worker);
    ucp_cleanup(self->context);
}

/* The loops take a copy, so that the compiler may keep its members in registers. */
static void tag_loop(struct loopback self, uint64_t iterations)
{
    for (; iterations > 0; iterations--) {
        complete(self.worker, ucp_tag_send_nbx(self.endpoint, self.source.address, MESSAGE_SIZE,
                                               TAG, &no_parameters));
        complete(self.worker, ucp_tag_recv_nbx(self.worker, self.target.address, MESSAGE_SIZE, TAG,
                                               (ucp_tag_t)-1, &no_parameters));
    }
}

static void put_loop(struct loopback self, uint64_t iterations)
{
    for (; iterations > 0; iterations--)
        complete(self.worker,
                 ucp_put_nbx(self.endpoint, self.source.address, MESSAGE_SIZE,
                             (uintptr_t)self.target.address, self.target_key, &no_parameters));
    complete(self.worker, ucp_worker_flush_nbx(self.worker, &no_parameters));
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static int usage(void)
{
    fputs("usage: bare tag_bw|ucp_put_bw ITERATIONS\n", stderr);
    return 2;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return usage();
    char *end;
    long long iterations = strtoll(argv[2], &end, 10);
    bool tagged = strcmp(argv[1], "tag_bw") == 0;
    if (*end || iterations < 1 || (!tagged && strcmp(argv[1], "ucp_put_bw") != 0))
        return usage();

    struct loopback self = {0};
    loopback_open(&self, tagged ? UCP_FEATURE_TAG : UCP_FEATURE_RMA);
    double start = now();
    if (tagged)
        tag_loop(self, (uint64_t)iterations);
    else
        put_loop(self, (uint64_t)iterations);
    double seconds = now() - start;
    if (memcmp(self.source.address, self.target.address, MESSAGE_SIZE) != 0)
        check(UCS_ERR_IO_ERROR, "the payload check");
    loopback_close(&self);
    printf("%.0f\n", (double)iterations / seconds);
    return 0;
}
