/* The libcuda double's contexts, as its other files need them. */
#ifndef FAKEGPU_CUDA_CONTEXT_H
#define FAKEGPU_CUDA_CONTEXT_H

#include <cuda.h>

/* Opens a call that UCX hooks. Up to 1.17 it can patch only a function with a large frame. */
#define HOOKED() volatile __attribute__((unused)) char frame[256] = ""

/* The calling thread's context, or NULL. */
CUcontext context_current(void);
CUcontext context_of_gpu(int gpu);
int context_gpu(CUcontext context);

#endif
