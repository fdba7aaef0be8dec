/* The libcuda double: virtual memory management, and sharing by fabric handle. An allocation is a
 * block whose own address is never handed out, and each mapping of it is another block. */
#include "../gpu/settings.h"
#include "pool.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define GRANULARITY ((size_t)2 << 20)

_Static_assert(sizeof(struct vram_ticket) <= sizeof(CUmemFabricHandle), "a ticket fits a handle");

struct allocation {
    struct vram_block *block;
    CUmemAllocationProp properties;
    _Atomic int references; /* handles and mappings */
};

struct mapping {
    struct allocation *allocation;
    _Atomic unsigned access;
};

static struct allocation *allocation_of(CUmemGenericAllocationHandle handle)
{
    return (struct allocation *)handle;
}

static struct mapping *mapping_at(CUdeviceptr address)
{
    const struct vram_block *block = vram_find((void *)address);
    return block ? block->mapping : NULL;
}

static CUresult check_handle_types(CUmemAllocationHandleType types)
{
    if (fakegpu_settings()->plain)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (!(types & CU_MEM_HANDLE_TYPE_FABRIC) || fakegpu_settings()->fabric == FABRIC_USABLE)
        return CUDA_SUCCESS;
    return fakegpu_settings()->fabric == FABRIC_NO_CHANNEL ? CUDA_ERROR_NOT_PERMITTED
                                                           : CUDA_ERROR_NOT_SUPPORTED;
}

static CUresult make_handle(void *address, const CUmemAllocationProp *properties,
                            CUmemGenericAllocationHandle *handle)
{
    struct allocation *allocation = address ? malloc(sizeof *allocation) : NULL;

    if (!allocation) {
        vram_free(address);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *allocation = (struct allocation){vram_find(address), *properties, 1};
    *handle = (CUmemGenericAllocationHandle)allocation;
    return CUDA_SUCCESS;
}

CUresult cuMemGetAllocationGranularity(size_t *granularity,
                                       UNUSED const CUmemAllocationProp *properties,
                                       UNUSED CUmemAllocationGranularity_flags option)
{
    *granularity = GRANULARITY;
    return check_handle_types(CU_MEM_HANDLE_TYPE_NONE);
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
                     const CUmemAllocationProp *properties, unsigned long long flags)
{
    if (size == 0 || size % GRANULARITY || flags ||
        properties->type != CU_MEM_ALLOCATION_TYPE_PINNED ||
        properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE)
        return CUDA_ERROR_INVALID_VALUE;
    if (!fakegpu_exists(properties->location.id))
        return CUDA_ERROR_INVALID_DEVICE;
    CUresult status = check_handle_types(properties->requestedHandleTypes);
    if (status != CUDA_SUCCESS)
        return status;
    return make_handle(vram_allocate(size, properties->location.id, VRAM_DEVICE), properties,
                       handle);
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
    struct allocation *allocation = allocation_of(handle);

    if (--allocation->references == 0) {
        vram_free(allocation->block->address);
        free(allocation);
    }
    return CUDA_SUCCESS;
}

CUresult cuMemAddressReserve(CUdeviceptr *address, size_t size, size_t alignment,
                             UNUSED CUdeviceptr hint, unsigned long long flags)
{
    if (size == 0 || alignment & (alignment - 1) || flags)
        return CUDA_ERROR_INVALID_VALUE;
    alignment = alignment > GRANULARITY ? alignment : GRANULARITY;
    char *start = mmap(NULL, size + alignment, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return CUDA_ERROR_OUT_OF_MEMORY;
    size_t before = -(uintptr_t)start % alignment;
    if (before)
        munmap(start, before);
    munmap(start + before + size, alignment - before);
    *address = (CUdeviceptr)(start + before);
    return CUDA_SUCCESS;
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t size)
{
    return !mapping_at(address) && munmap((void *)address, size) == 0 ? CUDA_SUCCESS
                                                                      : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemMap(CUdeviceptr address, size_t size, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags)
{
    struct allocation *allocation = allocation_of(handle);

    if (address % GRANULARITY || size % GRANULARITY || size > allocation->block->size || offset ||
        flags || vram_find((void *)address))
        return CUDA_ERROR_INVALID_VALUE;
    struct mapping *mapping = calloc(1, sizeof *mapping);
    struct vram_block *view = mapping ? vram_map(allocation->block, (void *)address, size) : NULL;
    if (!view) {
        free(mapping);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    allocation->references++;
    mapping->allocation = allocation;
    view->mapping = mapping;
    view->access = &mapping->access;
    return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr address, size_t size)
{
    struct mapping *mapping = mapping_at(address);

    if (!mapping || vram_find((void *)address)->size != size || !vram_free((void *)address))
        return CUDA_ERROR_INVALID_VALUE;
    cuMemRelease((CUmemGenericAllocationHandle)mapping->allocation);
    free(mapping);
    return CUDA_SUCCESS;
}

CUresult access_grant(_Atomic unsigned *mask, int owner, const CUmemAccessDesc *access,
                      size_t count)
{
    for (size_t i = 0; i < count; i++) {
        int gpu = access[i].location.id;
        if (!fakegpu_exists(gpu) || (gpu != owner && fakegpu_settings()->no_peer))
            return CUDA_ERROR_INVALID_DEVICE;
        if (access[i].flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE)
            *mask |= 1U << gpu;
        else
            *mask &= ~(1U << gpu);
    }
    return CUDA_SUCCESS;
}

CUresult cuMemSetAccess(CUdeviceptr address, UNUSED size_t size, const CUmemAccessDesc *access,
                        size_t count)
{
    struct mapping *mapping = mapping_at(address);
    return mapping ? access_grant(&mapping->access, mapping->allocation->block->gpu, access, count)
                   : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *address)
{
    const struct mapping *mapping = mapping_at((CUdeviceptr)address);

    if (!mapping)
        return CUDA_ERROR_INVALID_VALUE;
    mapping->allocation->references++;
    *handle = (CUmemGenericAllocationHandle)mapping->allocation;
    return CUDA_SUCCESS;
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp *properties,
                                                CUmemGenericAllocationHandle handle)
{
    *properties = allocation_of(handle)->properties;
    return CUDA_SUCCESS;
}

CUmemAllocationHandleType vmm_handle_types(const struct vram_block *block)
{
    const struct mapping *mapping = block->mapping;
    return mapping ? mapping->allocation->properties.requestedHandleTypes : CU_MEM_HANDLE_TYPE_NONE;
}

/* No UCX of the lanes shares memory by file descriptor. */
CUresult cuMemExportToShareableHandle(void *shareable, CUmemGenericAllocationHandle handle,
                                      CUmemAllocationHandleType type, unsigned long long flags)
{
    const struct allocation *allocation = allocation_of(handle);

    if (flags || !(allocation->properties.requestedHandleTypes & type))
        return CUDA_ERROR_INVALID_VALUE;
    if (type != CU_MEM_HANDLE_TYPE_FABRIC)
        return CUDA_ERROR_NOT_SUPPORTED;
    memset(shareable, 0, sizeof(CUmemFabricHandle));
    return vram_export(allocation->block->address, shareable) ? CUDA_SUCCESS
                                                              : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *handle, void *shareable,
                                        CUmemAllocationHandleType type)
{
    CUresult status =
        type == CU_MEM_HANDLE_TYPE_FABRIC ? check_handle_types(type) : CUDA_ERROR_NOT_SUPPORTED;
    if (status != CUDA_SUCCESS)
        return status;
    void *address = vram_import(shareable);
    if (!address)
        return CUDA_ERROR_INVALID_VALUE;
    CUmemAllocationProp properties = {
        .type = CU_MEM_ALLOCATION_TYPE_PINNED,
        .requestedHandleTypes = type,
        .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = vram_find(address)->gpu},
    };
    return make_handle(address, &properties, handle);
}
