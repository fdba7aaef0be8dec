/* UCX's settings as it has read them, from variables and from its ucx.conf files. */
#ifndef PERFTEST_BACKEND_UCX_CONFIGURATION_H
#define PERFTEST_BACKEND_UCX_CONFIGURATION_H

#include <stdbool.h>

/* "UCX_NAME=value" lines for the settings that files have moved off their defaults. It knows only
 * the parts of UCX that were loaded at the first call. */
const char *configuration_from_files(void);

/* What a variable or a file has chosen; NULL if nothing has. */
const char *configuration_transports(void); /* UCX_TLS */
const char *configuration_devices(void);    /* UCX_NET_DEVICES */

bool configuration_has_newer_protocols(void);

#endif
