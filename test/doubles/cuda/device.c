/* The libcuda double: start-up, error texts and what the GPUs say about themselves. */
#include "../gpu/settings.h"

#include <cuda.h>
#include <stdio.h>
#include <string.h>

CUresult cuInit(UNUSED unsigned flags)
{
    return fakegpu_exists(0) ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int *version)
{
    *version = CUDA_VERSION;
    return CUDA_SUCCESS;
}

static const char *error_text(CUresult status)
{
    switch (status) {
    case CUDA_SUCCESS:
        return "no error";
    case CUDA_ERROR_INVALID_VALUE:
        return "invalid argument";
    case CUDA_ERROR_INVALID_DEVICE:
        return "invalid device ordinal";
    case CUDA_ERROR_INVALID_CONTEXT:
        return "invalid device context";
    case CUDA_ERROR_NO_DEVICE:
        return "no device";
    case CUDA_ERROR_OUT_OF_MEMORY:
        return "out of memory";
    case CUDA_ERROR_NOT_SUPPORTED:
        return "not supported";
    default:
        return "error";
    }
}

CUresult cuGetErrorString(CUresult status, const char **text)
{
    *text = error_text(status);
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult status, const char **text)
{
    return cuGetErrorString(status, text);
}

/* Other optional entry points are absent, so UCX keeps to the calls that are modelled. */
CUresult cuGetProcAddress(const char *name, void **function, UNUSED int version,
                          UNUSED cuuint64_t flags, CUdriverProcAddressQueryResult *result)
{
    *function = strcmp(name, "cuCtxSetFlags") == 0 ? (void *)cuCtxSetFlags : NULL;
    if (result)
        *result = *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuDeviceGetCount(int *count)
{
    *count = fakegpu_settings()->count;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int index)
{
    *device = index;
    return fakegpu_exists(index) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char *name, int size, UNUSED CUdevice device)
{
    snprintf(name, (size_t)size, FAKEGPU_NAME);
    return CUDA_SUCCESS;
}

/* In capitals, as the real driver has it. */
CUresult cuDeviceGetPCIBusId(char *text, int size, CUdevice device)
{
    snprintf(text, (size_t)size, "0000:%02X:00.0", (unsigned)(FAKEGPU_FIRST_PCI_BUS + device));
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device)
{
    memset(uuid, device + 1, sizeof *uuid);
    return CUDA_SUCCESS;
}

/* CUDA 13's header renames the call above to _v2, and a UCX built with CUDA 12 asks for this. */
CUresult get_uuid_of_cuda_12(CUuuid *uuid, CUdevice device) __asm__("cuDeviceGetUuid");

CUresult get_uuid_of_cuda_12(CUuuid *uuid, CUdevice device)
{
    return cuDeviceGetUuid(uuid, device);
}

CUresult cuDeviceTotalMem(size_t *bytes, UNUSED CUdevice device)
{
    *bytes = 80UL << 30;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    if (attribute == CU_DEVICE_ATTRIBUTE_PCI_BUS_ID)
        *value = FAKEGPU_FIRST_PCI_BUS + device;
    else if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
        *value = 9;
    else if (attribute == CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_FABRIC_SUPPORTED)
        *value = fakegpu_settings()->fabric != FABRIC_NONE;
    else if (attribute == CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED ||
             attribute == CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED ||
             attribute == CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED)
        *value = !fakegpu_settings()->plain;
    else
        *value = 0;
    return CUDA_SUCCESS;
}

CUresult cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer)
{
    *can = device != peer && !fakegpu_settings()->no_peer;
    return CUDA_SUCCESS;
}
