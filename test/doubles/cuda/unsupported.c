/* The libcuda double: calls that it refuses. UCX binds every symbol when it loads its CUDA
 * transports, so they have to exist. */
#include <cuda.h>

static CUresult refuse(void)
{
    return CUDA_ERROR_NOT_SUPPORTED;
}

/* Exports refuse() under the call's symbol, which spares us its parameter list. */
#define REFUSE(call) CUresult refuse_##call(void) __asm__(#call) __attribute__((alias("refuse")))

REFUSE(cuMemPoolDestroy);
REFUSE(cuMemPoolExportPointer);
REFUSE(cuMemPoolExportToShareableHandle);
REFUSE(cuMemPoolImportFromShareableHandle);
REFUSE(cuMemPoolImportPointer);
REFUSE(cuMemRangeGetAttribute);
