/* The libcuda double: the stream-ordered allocator. Each GPU has only its default pool, whose
 * memory no handle can share. */
#include "pool.h"

#include "../gpu/settings.h"
#include "context.h"

struct CUmemPoolHandle_st {
    _Atomic unsigned peers;
};

static struct CUmemPoolHandle_st pools[FAKEGPU_MAX_COUNT];

CUmemoryPool pool_of_gpu(int gpu)
{
    return &pools[gpu];
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool, CUdevice device)
{
    if (!fakegpu_exists(device))
        return CUDA_ERROR_INVALID_DEVICE;
    *pool = &pools[device];
    return fakegpu_settings()->plain ? CUDA_ERROR_NOT_SUPPORTED : CUDA_SUCCESS;
}

CUresult cuMemAllocAsync(CUdeviceptr *pointer, size_t size, UNUSED CUstream stream)
{
    HOOKED();
    if (!context_current())
        return CUDA_ERROR_INVALID_CONTEXT;
    if (fakegpu_settings()->plain)
        return CUDA_ERROR_NOT_SUPPORTED;
    int gpu = context_gpu(context_current());
    void *address = vram_allocate(size, gpu, VRAM_POOLED);
    if (!address)
        return CUDA_ERROR_OUT_OF_MEMORY;
    vram_find(address)->access = &pools[gpu].peers;
    pools[gpu].peers |= 1U << gpu;
    *pointer = (CUdeviceptr)address;
    return CUDA_SUCCESS;
}

CUresult cuMemFreeAsync(CUdeviceptr pointer, CUstream stream)
{
    HOOKED();
    const struct vram_block *block = vram_find((void *)pointer);

    if (!context_current())
        return CUDA_ERROR_INVALID_CONTEXT;
    cuStreamSynchronize(stream);
    return block && block->kind == VRAM_POOLED && vram_free((void *)pointer)
               ? CUDA_SUCCESS
               : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemPoolSetAccess(CUmemoryPool pool, const CUmemAccessDesc *access, size_t count)
{
    return access_grant(&pool->peers, (int)(pool - pools), access, count);
}
