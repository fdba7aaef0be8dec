/* Questions that a measuring process answers outside any case. Ask them with child_ask():
 *
 *   "transports"  gives {"transports": resources_transports()}
 *   "module"      for {"module"} gives {"types": [{"name", "description", "missing"?}],
 *                 "devices": [{"name", "pci"}]}
 *   "memory"      for {"type", "gpu", "ucp"} fails as a case on that memory would
 *   "site"        for {"spec", "local_rank", "nic"} does the same, and gives a rank's
 *                 {"gpu", "gpu_count", "pci", "nic", "cpus", "cpu_count"} */
#ifndef PERFTEST_MEASURE_QUERY_H
#define PERFTEST_MEASURE_QUERY_H

#include "base/error.h"

#include <jansson.h>

bool query_answer(const json_t *request, json_t *data, struct error *error);

/* What a supervisor can know without a measuring process. See inventory.h and loader.h. */
const char *query_ucx_version(void);
bool query_check_type_name(const char *type, struct error *error);
json_t *query_module_names(void);

#endif
