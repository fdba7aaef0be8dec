/* The libcudart double: the calls that UCX 1.15 and 1.16 make, passed on to the libcuda double.
 * The real runtime needs undocumented parts of the driver. Its header needs a whole toolkit, so the
 * driver's types stand in: the two share their streams, events, flags and error numbers. */
#include "../gpu/settings.h"

#include <cuda.h>

const char *cudaGetErrorString(CUresult status);
CUresult cudaGetDeviceCount(int *count);
CUresult cudaHostRegister(void *address, size_t size, unsigned flags);
CUresult cudaHostUnregister(void *address);
CUresult cudaMemcpyAsync(void *to, const void *from, size_t size, int kind, CUstream stream);
CUresult cudaStreamCreateWithFlags(CUstream *stream, unsigned flags);
CUresult cudaStreamSynchronize(CUstream stream);
CUresult cudaStreamDestroy(CUstream stream);
CUresult cudaEventCreateWithFlags(CUevent *event, unsigned flags);
CUresult cudaEventRecord(CUevent event, CUstream stream);
CUresult cudaEventQuery(CUevent event);
CUresult cudaEventDestroy(CUevent event);

/* The runtime gives a thread that has no context the primary one of GPU 0. If that fails, so does
 * the driver call that follows. */
static void ensure_context(void)
{
    CUcontext context = NULL;

    cuCtxGetCurrent(&context);
    if (!context && cuDevicePrimaryCtxRetain(&context, 0) == CUDA_SUCCESS)
        cuCtxSetCurrent(context);
}

const char *cudaGetErrorString(CUresult status)
{
    const char *text = NULL;

    cuGetErrorString(status, &text);
    return text;
}

CUresult cudaGetDeviceCount(int *count)
{
    cuDeviceGetCount(count);
    return cuInit(0);
}

CUresult cudaHostRegister(void *address, size_t size, unsigned flags)
{
    ensure_context();
    return cuMemHostRegister(address, size, flags);
}

CUresult cudaHostUnregister(void *address)
{
    return cuMemHostUnregister(address);
}

/* With unified addressing, the pointers tell the direction. */
CUresult cudaMemcpyAsync(void *to, const void *from, size_t size, UNUSED int kind, CUstream stream)
{
    ensure_context();
    return cuMemcpyAsync((CUdeviceptr)to, (CUdeviceptr)from, size, stream);
}

CUresult cudaStreamCreateWithFlags(CUstream *stream, unsigned flags)
{
    ensure_context();
    return cuStreamCreate(stream, flags);
}

CUresult cudaStreamSynchronize(CUstream stream)
{
    return cuStreamSynchronize(stream);
}

CUresult cudaStreamDestroy(CUstream stream)
{
    return cuStreamDestroy(stream);
}

CUresult cudaEventCreateWithFlags(CUevent *event, unsigned flags)
{
    ensure_context();
    return cuEventCreate(event, flags);
}

CUresult cudaEventRecord(CUevent event, CUstream stream)
{
    return cuEventRecord(event, stream);
}

CUresult cudaEventQuery(CUevent event)
{
    return cuEventQuery(event);
}

CUresult cudaEventDestroy(CUevent event)
{
    return cuEventDestroy(event);
}
