/* Workarounds for differences between UCX releases. They all keep the same library names, so a
 * program that was built against one release's headers can be run on another's libraries. */
#ifndef PERFTEST_BACKEND_UCX_COMPAT_H
#define PERFTEST_BACKEND_UCX_COMPAT_H

#include "model/spec.h"

#include <stdio.h>
#include <ucp/api/ucp.h>
#include <uct/api/uct.h>

/* UCT writes the whole struct, which has grown since the oldest headers that we build against. */
union compat_allocation {
    uct_allocated_memory_t memory;
    char room[256];
};

struct compat_worker {
    uct_worker_h handle;
    size_t callback_size; /* in its progress queue, as the loaded library lays that out */
};

/* Fails unless the loaded library's layout of the two structs above is known: it is the one in the
 * headers, or both releases have been tested. */
bool compat_check_uct_layout(struct error *error);

size_t compat_callback_size(void);

/* uct_worker_progress() is inline, so it would walk the queue as the headers laid it out. */
static inline unsigned compat_worker_progress(const struct compat_worker *worker)
{
    unsigned events = 0;
    for (const char *at = (const char *)worker->handle->progress_q.fast_elems;;
         at += worker->callback_size) {
        const ucs_callbackq_elem_t *entry = (const ucs_callbackq_elem_t *)at;
        ucs_callback_t callback = entry->cb;
        if (!callback)
            return events;
        events += callback(entry->arg);
    }
}

/* uct_md_mem_reg() and uct_md_mkey_pack(), for the transport of that name. */
ucs_status_t compat_register(const char *transport, uct_md_h md, void *address, size_t size,
                             unsigned flags, uct_mem_h *registration);
bool compat_pack_key(const char *transport, uct_md_h md, uct_mem_h registration, void *address,
                     size_t size, void *key, struct error *error);

bool compat_takes_dmabuf(const uct_md_attr_t *attributes);

/* Drops a range from every registration cache, as if it had been unmapped. */
bool compat_forget_registrations(void *address, size_t size, struct error *error);

bool compat_has_failover(void);
ucp_err_handling_mode_t compat_failover_mode(void);
/* Whether the newer protocols take a list of pieces in a put or get. */
bool compat_takes_rma_lists(void);
/* Whether both the headers and the library have the scatter-gather put. */
bool compat_has_sgl(void);
/* Makes a send return a request even if it completes at once, where that is safe. Returns the bits
 * that it has added to the mask. */
uint32_t compat_force_request(const struct spec *spec, ucp_request_param_t *parameters);

/* UCP connects and checks endpoints with active messages of this id, also on lanes that carry no
 * payload. If a later release changed it, a lane too many would be named, and never one too few. */
#define COMPAT_WIREUP_AM_ID 1

/* Prints every setting, as the variables that start with `prefix` and the files set it. */
void compat_print_settings(FILE *stream, const char *prefix);
/* The loaded library's name for a memory type, such as "cuda-managed"; NULL after the last. */
const char *compat_memory_type_name(unsigned type);

#endif
