/* Tests over UCT, UCX's transport layer. */
#ifndef PERFTEST_BACKEND_UCT_BACKEND_H
#define PERFTEST_BACKEND_UCT_BACKEND_H

#include "backend/ucx/compat.h"
#include "backend/ucx/memory_domains.h"
#include "engine/backend.h"

struct iface {
    struct domain domain;
    ucs_async_context_t *async;
    struct compat_worker worker;
    uct_iface_h handle;
    uct_iface_attr_t attributes;
};

struct uct_connection {
    struct connection conn;
    uct_ep_h endpoint;
    unsigned header_size;
    uct_atomic_op_t atomic;
    /* Its count is one more than the operations in flight, so its callback never runs. */
    uct_completion_t completion;
    int completion_limit;
    /* Flow control of active messages: sends left, and receives not yet acknowledged. */
    int64_t fc_credits, unacked, ack_threshold;
    bool copies;

    struct iface iface;
    uct_mem_h registrations[2];
    union compat_allocation allocations[2];
    uct_rkey_bundle_t key_bundle;
    bool has_key, connected;
    uct_iov_t *list;
    double next_check;
};

static inline struct uct_connection *uct_connection_of(struct connection *conn)
{
    return (struct uct_connection *)conn;
}

/* iface.c. `conn` is told of endpoint errors; NULL leaves error handling off. */
bool iface_open(struct iface *iface, const char *transport, const char *device,
                enum async_mode async_mode, struct connection *conn, struct error *error);
void iface_close(struct iface *iface);

/* capabilities.c */
bool uct_backend_check_caps(struct uct_connection *self);
/* The bytes of an active message that go as its header. */
uint64_t uct_backend_header_size(const struct spec *spec, enum uct_layout layout);

/* One file for each family. Each returns the case's operations, and sets the fields that they
 * use. */
const struct operations *uct_backend_choose_am(struct uct_connection *self);
const struct operations *uct_backend_choose_rma(struct uct_connection *self);
bool uct_backend_set_am_handlers(struct uct_connection *self);

#endif
