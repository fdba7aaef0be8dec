/* Reads UCX's descriptions of itself. They are meant for people, but are the only place where it
 * tells which way a message goes. Whatever cannot be read is reported as not known. */
#ifndef PERFTEST_ENGINE_UCP_PRINTOUT_H
#define PERFTEST_ENGINE_UCP_PRINTOUT_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#define PROTOCOL_TEXT_MAX 256

/* Each function adds "transport/device" names to an array. */

/* From ucp_ep_print_info(): the lanes that have `role`, such as "am" or "rma_bw"; all if NULL. */
void printout_lanes(const char *endpoint, const char *role, json_t *transports);

/* From the same, with UCX's older protocols: the one in the line `label` that covers `size`. */
bool printout_range(const char *endpoint, const char *label, uint64_t size,
                    char protocol[PROTOCOL_TEXT_MAX]);

/* From ucp_request_query(), with the newer protocols. */
bool printout_request(const char *info, char protocol[PROTOCOL_TEXT_MAX], json_t *transports);

#endif
