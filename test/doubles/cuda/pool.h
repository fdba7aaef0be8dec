/* The libcuda double's pools and virtual memory, as its other files need them. */
#ifndef FAKEGPU_CUDA_POOL_H
#define FAKEGPU_CUDA_POOL_H

#include "../gpu/vram.h"

#include <cuda.h>

CUmemoryPool pool_of_gpu(int gpu);

/* vmm.c */

/* Those with which the block was created; none unless cuMemMap() mapped it. */
CUmemAllocationHandleType vmm_handle_types(const struct vram_block *block);
/* Changes the `mask` of GPUs that may reach some memory of the GPU `owner`. */
CUresult access_grant(_Atomic unsigned *mask, int owner, const CUmemAccessDesc *access,
                      size_t count);

#endif
