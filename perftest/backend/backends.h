/* The table of backends. */
#ifndef PERFTEST_BACKEND_BACKENDS_H
#define PERFTEST_BACKEND_BACKENDS_H

#include "engine/backend.h"

extern const struct backend uct_backend, ucp_backend, copy_backend;

static inline const struct backend *backend_of(enum backend_id id)
{
    static const struct backend *const backends[BACKEND_COUNT] = {
        [BACKEND_UCT] = &uct_backend,
        [BACKEND_UCP] = &ucp_backend,
        [BACKEND_COPY] = &copy_backend,
    };
    return backends[id];
}

#endif
