/* What this UCX has: its version, its settings and its transports. */
#ifndef PERFTEST_BACKEND_UCX_RESOURCES_H
#define PERFTEST_BACKEND_UCX_RESOURCES_H

#include "base/error.h"

#include <jansson.h>

/* These three start nothing in UCX, so a supervisor may call them. They speak of the library
 * that is loaded, which may be newer than the headers. */
const char *inventory_ucx_version(void);
bool inventory_ucx_is_at_least(unsigned major, unsigned minor);
/* The UCX_* variables, as a new object. */
json_t *inventory_ucx_environment(void);

/* A new array of {"transport", "device"}, or {"transport", "missing": reason}. */
json_t *inventory_transports(void);

#endif
