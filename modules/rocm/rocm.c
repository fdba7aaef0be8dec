/* The memory of AMD GPUs, through the calls that are the same in HIP 5, 6 and 7. */
#include "module.h"
#include "support.h"

#include <errno.h>
#include <hip/hip_runtime_api.h>
#include <stdlib.h>
#include <unistd.h>

#define DRIVER_NODE "/dev/kfd"

enum {
    KIND_DEVICE,
    KIND_MANAGED,
    KIND_PINNED
};

/* Managed memory is not flagged CPU-accessible, because a load or store would pull its pages to
 * the host. Without XNACK, ROCm backs it with host memory, and UCX says so. */
static const struct perftest_memory_kind kinds[] = {
    [KIND_DEVICE] = {"rocm", "AMD GPU memory", PERFTEST_CLASS_ROCM, 0},
    [KIND_MANAGED] = {"rocm-managed", "managed memory of an AMD GPU", PERFTEST_CLASS_ROCM_MANAGED,
                      PERFTEST_MEMORY_MAY_APPEAR_AS_HOST},
    [KIND_PINNED] = {"rocm-pinned", "host memory pinned for an AMD GPU", PERFTEST_CLASS_HOST,
                     PERFTEST_MEMORY_CPU_ACCESSIBLE},
};

struct rocm_device {
    int index;
};

static int check(hipError_t status, const char *call, struct perftest_module_error *error)
{
    if (status == hipSuccess)
        return 0;
    return module_fail(error, "%s failed: %s%s", call, hipGetErrorString(status),
                       status == hipErrorOutOfMemory
                           ? "; use smaller messages, or a GPU with more free memory"
                           : "");
}

/* HIP gives one answer for a missing driver, a forbidden one and a missing GPU. */
static int explain_no_device(struct perftest_module_error *error)
{
    if (access(DRIVER_NODE, R_OK | W_OK) == 0)
        return module_fail(error, "HIP finds no device, though the amdgpu driver is loaded; check "
                                  "that rocminfo lists a GPU, and that HIP_VISIBLE_DEVICES and "
                                  "ROCR_VISIBLE_DEVICES do not hide it");
    if (errno == ENOENT)
        return module_fail(error, "HIP finds no device, and no amdgpu driver (" DRIVER_NODE
                                  " is missing); use a node with an AMD GPU and load the driver, "
                                  "or pass " DRIVER_NODE " and /dev/dri to the container");
    return module_fail(error, "HIP finds no device, because this user may not open the amdgpu "
                              "driver's " DRIVER_NODE "; join its group, usually render or video");
}

static int rocm_count(unsigned *count, struct perftest_module_error *error)
{
    int found = 0;
    hipError_t status = hipGetDeviceCount(&found);
    if (status == hipErrorInsufficientDriver)
        return module_fail(error, "the amdgpu driver is too old for this HIP runtime; update it");
    if (status != hipSuccess && status != hipErrorNoDevice)
        return check(status, "hipGetDeviceCount", error);
    if (status == hipErrorNoDevice || found <= 0)
        return explain_no_device(error);
    *count = (unsigned)found;
    return 0;
}

static int rocm_describe(unsigned index, struct perftest_device_info *info,
                         struct perftest_module_error *error)
{
    hipDevice_t handle;
    char bus_id[sizeof info->pci] = "";

    *info = (struct perftest_device_info){0};
    if (check(hipDeviceGet(&handle, (int)index), "hipDeviceGet", error) ||
        check(hipDeviceGetName(info->name, sizeof info->name - 1, handle), "hipDeviceGetName",
              error))
        return -1;
    if (hipDeviceGetPCIBusId(bus_id, sizeof bus_id - 1, (int)index) == hipSuccess)
        module_set_pci(info, bus_id);
    return 0;
}

static int rocm_bind_thread(void *device, struct perftest_module_error *error)
{
    const struct rocm_device *gpu = device;
    return check(hipSetDevice(gpu->index), "hipSetDevice", error);
}

static int rocm_open(unsigned index, void **device, struct perftest_module_error *error)
{
    if (check(hipSetDevice((int)index), "hipSetDevice", error))
        return -1;
    struct rocm_device *gpu = malloc(sizeof *gpu);
    if (!gpu)
        return module_fail(error, "out of host memory");
    gpu->index = (int)index;
    *device = gpu;
    return 0;
}

static void rocm_close(void *device)
{
    free(device);
}

static int rocm_allocate(void *device, size_t kind, size_t size, void **address,
                         struct perftest_module_error *error)
{
    /* HIP allocates on the thread's current GPU, which may be another open device. */
    if (rocm_bind_thread(device, error))
        return -1;
    switch (kind) {
    case KIND_MANAGED:
        return check(hipMallocManaged(address, size, hipMemAttachGlobal), "hipMallocManaged",
                     error);
    case KIND_PINNED:
        return check(hipHostMalloc(address, size, hipHostMallocDefault), "hipHostMalloc", error);
    default:
        return check(hipMalloc(address, size), "hipMalloc", error);
    }
}

static void rocm_release(void *device, size_t kind, void *address)
{
    (void)device;
    (void)(kind == KIND_PINNED ? hipHostFree(address) : hipFree(address));
}

static int rocm_read(void *device, void *host, const void *address, size_t size,
                     struct perftest_module_error *error)
{
    (void)device;
    return check(hipMemcpy(host, address, size, hipMemcpyDefault), "hipMemcpy", error);
}

static int rocm_write(void *device, void *address, const void *host, size_t size,
                      struct perftest_module_error *error)
{
    (void)device;
    if (check(hipMemcpy(address, host, size, hipMemcpyDefault), "hipMemcpy", error))
        return -1;
    /* The copy may only be staged, and UCX's copies do not queue behind HIP's. */
    return check(hipStreamSynchronize(NULL), "hipStreamSynchronize", error);
}

const struct perftest_module perftest_module = {
    .abi = PERFTEST_MODULE_ABI,
    .size = sizeof(struct perftest_module),
    .kinds = kinds,
    .kind_count = sizeof kinds / sizeof kinds[0],
    .count = rocm_count,
    .describe = rocm_describe,
    .open = rocm_open,
    .close = rocm_close,
    .bind_thread = rocm_bind_thread,
    .allocate = rocm_allocate,
    .release = rocm_release,
    .read = rocm_read,
    .write = rocm_write,
};
