/* The least that a program can do to send itself 8-byte messages over UCP: the yardstick for a
 * benchmark's own cost. It prints iterations a second. An iteration of a block test is a transfer
 * of 128 such blocks.
 *
 * Usage: bare tag_bw|ucp_put_bw|ucp_put_blocks|ucp_get_blocks ITERATIONS */
#include "bare.h"

#define MESSAGE_SIZE 8
#define BUFFER_SIZE 4096
#define TAG 1
#define BLOCKS 128
#define SLOTS (BUFFER_SIZE / MESSAGE_SIZE)
#define NOTIFICATION 0

struct loopback {
    ucp_context_h context;
    ucp_worker_h worker;
    ucp_ep_h endpoint;
    struct buffer source;
    struct buffer target;
    ucp_rkey_h target_key;
};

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
    ucp_address_t *address;
    size_t size;
    start_ucp(features, &self->context, &self->worker);
    check(ucp_worker_get_address(self->worker, &address, &size), "ucp_worker_get_address");
    self->endpoint = connect_to(self->worker, address);
    ucp_worker_release_address(self->worker, address);
    self->source = allocate(self->context, BUFFER_SIZE, 1);
    self->target = allocate(self->context, BUFFER_SIZE, 0);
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

static ucs_status_t on_notification(void *arrived, const void *header, size_t header_size,
                                    void *data, size_t size, const ucp_am_recv_param_t *details)
{
    (void)header;
    (void)header_size;
    (void)data;
    (void)size;
    (void)details;
    *(bool *)arrived = true;
    return UCS_OK;
}

static inline void forget(ucs_status_ptr_t request)
{
    if (__builtin_expect(request == NULL, 1))
        return;
    if (UCS_PTR_IS_ERR(request))
        check(UCS_PTR_STATUS(request), "starting an operation");
    ucp_request_free(request);
}

/* The transfers go round the buffers' slots, which odd multipliers scatter. The first block stays
 * at the start, for the payload check. */
static inline __attribute__((always_inline)) void block_loop(struct loopback self,
                                                             uint64_t iterations, bool gets)
{
    static void *local[SLOTS];
    static uint64_t remote[SLOTS];
    static bool arrived;
    const ucp_request_param_t parameters = {.op_attr_mask = UCP_OP_ATTR_FIELD_MEMH |
                                                            UCP_OP_ATTR_FLAG_MULTI_SEND,
                                            .memh = self.source.registration};
    const ucp_am_handler_param_t handler = {.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID |
                                                          UCP_AM_HANDLER_PARAM_FIELD_CB |
                                                          UCP_AM_HANDLER_PARAM_FIELD_ARG,
                                            .id = NOTIFICATION,
                                            .cb = on_notification,
                                            .arg = &arrived};
    check(ucp_worker_set_am_recv_handler(self.worker, &handler), "setting a handler");
    for (size_t i = 0; i < SLOTS; i++) {
        local[i] = (char *)self.source.address + i * 197 % SLOTS * MESSAGE_SIZE;
        remote[i] = (uintptr_t)self.target.address + i * 317 % SLOTS * MESSAGE_SIZE;
    }
    for (size_t first = 0; iterations > 0; iterations--, first = (first + BLOCKS) % SLOTS) {
        for (size_t i = first; i < first + BLOCKS; i++)
            forget(gets ? ucp_get_nbx(self.endpoint, local[i], MESSAGE_SIZE, remote[i],
                                      self.target_key, &parameters)
                        : ucp_put_nbx(self.endpoint, local[i], MESSAGE_SIZE, remote[i],
                                      self.target_key, &parameters));
        complete(self.worker, ucp_ep_flush_nbx(self.endpoint, &no_parameters));
        arrived = false;
        forget(ucp_am_send_nbx(self.endpoint, NOTIFICATION, NULL, 0, NULL, 0, &no_parameters));
        while (!arrived)
            ucp_worker_progress(self.worker);
    }
}

static void put_blocks_loop(struct loopback self, uint64_t iterations)
{
    block_loop(self, iterations, false);
}

static void get_blocks_loop(struct loopback self, uint64_t iterations)
{
    block_loop(self, iterations, true);
}

static const struct test {
    const char *name;
    uint64_t features;
    void (*loop)(struct loopback self, uint64_t iterations);
} tests[] = {
    {"tag_bw", UCP_FEATURE_TAG, tag_loop},
    {"ucp_put_bw", UCP_FEATURE_RMA, put_loop},
    {"ucp_put_blocks", UCP_FEATURE_RMA | UCP_FEATURE_AM, put_blocks_loop},
    {"ucp_get_blocks", UCP_FEATURE_RMA | UCP_FEATURE_AM, get_blocks_loop},
    {NULL, 0, NULL},
};

static int usage(void)
{
    fputs("usage: bare tag_bw|ucp_put_bw|ucp_put_blocks|ucp_get_blocks ITERATIONS\n", stderr);
    return 2;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return usage();
    char *end;
    long long iterations = strtoll(argv[2], &end, 10);
    const struct test *test = tests;
    while (test->name && strcmp(argv[1], test->name) != 0)
        test++;
    if (*end || iterations < 1 || !test->name)
        return usage();

    struct loopback self = {0};
    loopback_open(&self, test->features);
    double start = now();
    test->loop(self, (uint64_t)iterations);
    double seconds = now() - start;
    if (memcmp(self.source.address, self.target.address, MESSAGE_SIZE) != 0)
        check(UCS_ERR_IO_ERROR, "the payload check");
    loopback_close(&self);
    printf("%.0f\n", (double)iterations / seconds);
    return 0;
}
