/* The libcuda double's contexts, as its other files need them. */
#ifndef FAKEGPU_CUDA_CONTEXT_H
#define FAKEGPU_CUDA_CONTEXT_H

#include <cuda.h>

/* The calling thread's context, or NULL. */
CUcontext context_current(void);
CUcontext context_of_gpu(int gpu);
int context_gpu(CUcontext context);

#endif
