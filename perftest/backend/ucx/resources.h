/* What the loaded UCX has: its version and its transports. */
#ifndef PERFTEST_BACKEND_UCX_RESOURCES_H
#define PERFTEST_BACKEND_UCX_RESOURCES_H

#include "model/query.h"

const char *ucx_version(void);
/* Lists each transport and device, then the well-known ones that are absent. Zero it first. */
void resources_list(struct resources *resources);

#endif
