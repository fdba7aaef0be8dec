/* The memory of AMD GPUs, through the calls that are the same in HIP 5, 6 and 7. */
#include "module.h"
#include "support.h"

#include <errno.h>
#include <hip/hip_runtime_api.h>
#include <stdlib.h>
#include <unistd.h>

#define DRIVER_NODE "/dev/kfd"

/* The module must load, and offer its other types, on a runtime without this. */
#pragma weak hipExtMallocWithFlags

enum {
    KIND_DEVICE,
    KIND_MANAGED,
    KIND_PINNED,
    KIND_FINE
};

/* Managed memory is not flagged CPU-accessible, because a load or store would pull its pages to
 * the host. Without XNACK, ROCm backs it with host memory, and UCX says so. */
static const struct perftest_memory_kind kinds[] = {
    [KIND_DEVICE] = {"rocm", "AMD GPU memory", PERFTEST_CLASS_ROCM, 0},
    [KIND_MANAGED] = {"rocm-managed", "managed memory of an AMD GPU", PERFTEST_CLASS_ROCM_MANAGED,
                      PERFTEST_MEMORY_MAY_APPEAR_AS_HOST},
    [KIND_PINNED] = {"rocm-pinned", "host memory pinned for an AMD GPU", PERFTEST_CLASS_HOST,
                     PERFTEST_MEMORY_CPU_ACCESSIBLE},
    [KIND_FINE] = {"rocm-fine", "fine-grained AMD GPU memory", PERFTEST_CLASS_ROCM,
                   PERFTEST_MEMORY_MODULE_ONLY},
};

/* Values of hsa_amd_link_info_type_t, so that the module needs no HSA header. */
enum {
    LINK_PCIE = 2,
    LINK_XGMI = 4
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

static int allocate_fine(size_t size, void **address, struct perftest_module_error *error)
{
    if (!hipExtMallocWithFlags)
        return module_fail(error, "this HIP runtime has no hipExtMallocWithFlags; update it, or "
                                  "use -m rocm");
    hipError_t status = hipExtMallocWithFlags(address, size, hipDeviceMallocFinegrained);
    return check(status == hipSuccess && !*address ? hipErrorOutOfMemory : status,
                 "hipExtMallocWithFlags", error);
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
    case KIND_FINE:
        return allocate_fine(size, address, error);
    default:
        return check(hipMalloc(address, size), "hipMalloc", error);
    }
}

static void rocm_release(void *device, size_t kind, void *address)
{
    (void)device;
    (void)(kind == KIND_PINNED ? hipHostFree(address) : hipFree(address));
}

/* HIP reports a GPU that has no fine-grained pool as one that is full. */
static int rocm_probe(void *device, size_t kind, struct perftest_kind_info *info,
                      struct perftest_module_error *error)
{
    void *address = NULL;

    (void)info;
    if (kind != KIND_FINE)
        return 0;
    if (rocm_allocate(device, kind, 1, &address, error) == 0) {
        rocm_release(device, kind, address);
        return 0;
    }
    if (!hipExtMallocWithFlags)
        return -1;
    return module_fail(error, "this GPU gives no fine-grained memory; unless it is full, try "
                              "HSA_FORCE_FINE_GRAIN_PCIE=1, which a GPU on PCIe may need");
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

/* An event follows each copy, so that the oldest can be waited for while the others go on. With a
 * depth of 1, waiting for the stream does the same and costs less. */
struct rocm_stream {
    struct rocm_device *gpu;
    hipStream_t handle;
    struct module_window window;
    hipEvent_t events[];
};

/* HIP stages copies between GPUs through the host unless peer access has been enabled. */
static int enable_peer_access(const struct rocm_device *gpu, const struct rocm_device *peer,
                              struct perftest_copy_route *route,
                              struct perftest_module_error *error)
{
    int forth = 0, back = 0;
    uint32_t link, hops;

    if (check(hipDeviceCanAccessPeer(&forth, gpu->index, peer->index), "hipDeviceCanAccessPeer",
              error) ||
        check(hipDeviceCanAccessPeer(&back, peer->index, gpu->index), "hipDeviceCanAccessPeer",
              error))
        return -1;
    route->peer_access = forth && back ? PERFTEST_YES : PERFTEST_NO;
    if (route->peer_access == PERFTEST_NO)
        return 0;
    if (hipExtGetLinkTypeAndHopCount(gpu->index, peer->index, &link, &hops) == hipSuccess)
        snprintf(route->link, sizeof route->link, "%s",
                 link == LINK_XGMI   ? "xgmi"
                 : link == LINK_PCIE ? "pcie"
                                     : "");
    hipError_t status = hipDeviceEnablePeerAccess(peer->index, 0);
    return status == hipErrorPeerAccessAlreadyEnabled
               ? 0
               : check(status, "hipDeviceEnablePeerAccess", error);
}

static void rocm_copy_close(void *stream)
{
    struct rocm_stream *own = stream;

    for (size_t i = 0; i < own->window.depth && own->events[i]; i++)
        (void)hipEventDestroy(own->events[i]);
    if (own->handle)
        (void)hipStreamDestroy(own->handle);
    free(own);
}

/* `stages_pageable` stays unknown, since HIP has no call that tells how it moves such memory. */
static int rocm_copy_open(void *device, void *peer, size_t depth, void **stream,
                          struct perftest_copy_route *route, struct perftest_module_error *error)
{
    if (rocm_bind_thread(device, error) || (peer && enable_peer_access(device, peer, route, error)))
        return -1;
    struct rocm_stream *own = calloc(1, sizeof *own + depth * sizeof(hipEvent_t));
    if (!own)
        return module_fail(error, "out of host memory");
    own->gpu = device;
    own->window.depth = depth;
    int result = check(hipStreamCreateWithFlags(&own->handle, hipStreamNonBlocking),
                       "hipStreamCreateWithFlags", error);
    for (size_t i = 0; result == 0 && i < depth; i++)
        result = check(hipEventCreateWithFlags(&own->events[i], hipEventDisableTiming),
                       "hipEventCreateWithFlags", error);
    if (result == 0)
        *stream = own;
    else
        rocm_copy_close(own);
    return result;
}

static int rocm_copy_start(void *stream, void *to, const void *from, size_t size,
                           struct perftest_module_error *error)
{
    struct rocm_stream *own = stream;

    if (rocm_bind_thread(own->gpu, error) ||
        check(hipMemcpyAsync(to, from, size, hipMemcpyDefault, own->handle), "hipMemcpyAsync",
              error))
        return -1;
    if (own->window.depth == 1)
        return 0;
    hipEvent_t event = own->events[module_window_take(&own->window, &own->window.newest)];
    return check(hipEventRecord(event, own->handle), "hipEventRecord", error);
}

static int rocm_copy_wait(void *stream, struct perftest_module_error *error)
{
    struct rocm_stream *own = stream;

    if (own->window.depth == 1)
        return check(hipStreamSynchronize(own->handle), "hipStreamSynchronize", error);
    hipEvent_t event = own->events[module_window_take(&own->window, &own->window.oldest)];
    return check(hipEventSynchronize(event), "hipEventSynchronize", error);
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
    .copy_open = rocm_copy_open,
    .copy_close = rocm_copy_close,
    .copy_start = rocm_copy_start,
    .copy_wait = rocm_copy_wait,
    .probe = rocm_probe,
};
