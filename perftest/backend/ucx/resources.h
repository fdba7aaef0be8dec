/* What this UCX has: its version, its settings and its transports. */
#ifndef PERFTEST_BACKEND_UCX_RESOURCES_H
#define PERFTEST_BACKEND_UCX_RESOURCES_H

#include "base/error.h"

#include <jansson.h>

/* These three start nothing in UCX, so a supervisor may call them. They speak of the library
 * that is loaded, which may be newer than the headers. */
const char *ucx_version(void);
bool ucx_is_at_least(unsigned major, unsigned minor);
/* The UCX_* variables, as a new object. */
json_t *resources_ucx_environment(void);

/* A new array of {"transport", "device"}, or {"transport", "missing": reason}. */
json_t *resources_transports(void);

#endif
