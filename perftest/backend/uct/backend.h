/* Tests over UCT, UCX's transport layer. */
#ifndef PERFTEST_BACKEND_UCT_BACKEND_H
#define PERFTEST_BACKEND_UCT_BACKEND_H

#include "backend/ucx/compat.h"
#include "backend/ucx/memory_domains.h"
#include "engine/connection.h"

struct interface {
    struct domain domain;
    ucs_async_context_t *async;
    struct compat_worker worker;
    uct_iface_h handle;
    uct_iface_attr_t attributes;
};

struct transport_flow {
    struct flow flow;
    uct_ep_h endpoint;
    unsigned header_size;
    uct_atomic_op_t atomic;
    /* Its count is one more than the operations in flight, so its callback never runs. */
    uct_completion_t completion;
    int completion_limit;
    /* Flow control of active messages: how many more may go, and how many we have not confirmed. */
    int64_t room, owed, confirm_at;
    bool copies;

    struct interface interface;
    uct_mem_h registrations[2];
    union compat_allocation allocations[2];
    uct_rkey_bundle_t key_bundle;
    bool has_key, connected;
    uct_iov_t *list;
    double next_check;
};

extern const struct backend transport_backend;

static inline struct transport_flow *transport_of(struct flow *flow)
{
    return (struct transport_flow *)flow;
}

/* interface.c. `flow` is told of endpoint errors; NULL leaves error handling off. */
bool interface_open(struct interface *interface, const char *transport, const char *device,
                    enum async_mode async_mode, struct flow *flow, struct error *error);
void interface_close(struct interface *interface);

/* capabilities.c */
bool transport_check_capabilities(struct transport_flow *self);
/* The bytes of an active message that go as its header. */
uint64_t transport_header_size(const struct spec *spec, enum uct_layout layout);

/* A file for each family of operations. These pick the case's, and set what those need. */
const struct operations *transport_choose_messages(struct transport_flow *self);
const struct operations *transport_choose_one_sided(struct transport_flow *self);
bool transport_set_message_handlers(struct transport_flow *self);

#endif
