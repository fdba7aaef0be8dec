/* What the loaded UCX has: its version and its transports. */
#ifndef PERFTEST_BACKEND_UCX_RESOURCES_H
#define PERFTEST_BACKEND_UCX_RESOURCES_H

#include "model/query.h"

const char *ucx_version(void);
/* Each transport and device, and then those that are worth missing. `resources` must be zeroed. */
void resources_list(struct resources *resources);

#endif
