/* Questions that a measuring process answers outside any case. Ask them with worker_ask():
 *
 *   "transports"  gives {"transports": inventory_transports()}
 *   "module"      for {"module"} gives {"types": [{"name", "description", "missing"?}],
 *                 "devices": [{"name", "pci"}]}
 *   "memory"      for {"type", "gpu", "ucp"} fails as a case on that memory would
 *   "site"        for {"spec", "local_rank", "nic"} does the same, and gives a rank's
 *                 {"gpu", "gpu_count", "pci", "nic", "cpus", "cpu_count"} */
#ifndef PERFTEST_MEASURE_QUERY_H
#define PERFTEST_MEASURE_QUERY_H

#include "base/error.h"

#include <jansson.h>

bool census_answer(const json_t *request, json_t *data, struct error *error);

/* What a supervisor can know without a measuring process. See inventory.h and loader.h. */
const char *census_ucx_version(void);
bool census_check_type_name(const char *type, struct error *error);
json_t *census_module_names(void);

#endif
