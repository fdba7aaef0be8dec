/* Reads UCX's descriptions of its endpoints and requests. They are meant for people, but nothing
 * else names a protocol. Whatever cannot be read is reported as not known. */
#ifndef PERFTEST_BACKEND_UCP_PRINTOUT_H
#define PERFTEST_BACKEND_UCP_PRINTOUT_H

#include "model/path.h"

/* From ucp_ep_print_info(): adds the lanes that have `role`, such as "amo"; all if NULL. */
void printout_lanes(const char *endpoint, const char *role, struct lanes *lanes);

/* From the same, with UCX's older protocols: the one in the line `label` that covers `size`. */
bool printout_range(const char *endpoint, const char *label, uint64_t size,
                    char protocol[PROTOCOL_TEXT_MAX]);

/* From ucp_request_query(), with the newer protocols. Fills in `protocol`, `described` and
 * `is_forecast`, or leaves them alone. */
bool printout_request(const char *info, struct path_report *report);

#endif
