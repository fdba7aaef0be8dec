/* The libnvidia-ml double: GPUs that have no NVLink, which is all that UCX asks about. NVML's
 * header is not among the lane's, so its types are declared here. */
#include "../gpu/settings.h"

enum nvml_status {
    NVML_SUCCESS = 0,
    NVML_ERROR_NOT_SUPPORTED = 3
};

/* nvmlFieldValue_t */
struct field_value {
    unsigned field, scope;
    long long timestamp, latency;
    int type;
    enum nvml_status status;
    unsigned long long value;
};

const char *nvmlErrorString(enum nvml_status status);
enum nvml_status nvmlInit_v2(void);
enum nvml_status nvmlShutdown(void);
enum nvml_status nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device);
enum nvml_status nvmlDeviceGetFieldValues(void *device, int count, struct field_value *values);
enum nvml_status nvmlDeviceGetNvLinkRemotePciInfo_v2(void *device, unsigned link, void *pci);

const char *nvmlErrorString(enum nvml_status status)
{
    return status == NVML_SUCCESS ? "success" : "not supported";
}

enum nvml_status nvmlInit_v2(void)
{
    return NVML_SUCCESS;
}

enum nvml_status nvmlShutdown(void)
{
    return NVML_SUCCESS;
}

/* All GPUs answer alike, so they share one handle. */
enum nvml_status nvmlDeviceGetHandleByIndex_v2(UNUSED unsigned index, void **device)
{
    static char any_gpu;

    *device = &any_gpu;
    return NVML_SUCCESS;
}

enum nvml_status nvmlDeviceGetFieldValues(UNUSED void *device, int count,
                                          struct field_value *values)
{
    for (int i = 0; i < count; i++)
        values[i].status = NVML_ERROR_NOT_SUPPORTED;
    return NVML_SUCCESS;
}

enum nvml_status nvmlDeviceGetNvLinkRemotePciInfo_v2(UNUSED void *device, UNUSED unsigned link,
                                                     UNUSED void *pci)
{
    return NVML_ERROR_NOT_SUPPORTED;
}
