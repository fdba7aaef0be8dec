/* The libcuda double: primary contexts, the only kind it has, and each thread's stack of them. */
#include "context.h"

#include "../gpu/settings.h"

enum {
    STACK_SIZE = 16
};

struct CUctx_st {
    _Atomic int references;
};

static struct CUctx_st primary[FAKEGPU_MAX_COUNT];
static _Thread_local CUcontext stack[STACK_SIZE];
static _Thread_local int depth;

CUcontext context_current(void)
{
    return depth > 0 ? stack[depth - 1] : NULL;
}

CUcontext context_of_gpu(int gpu)
{
    return &primary[gpu];
}

int context_gpu(CUcontext context)
{
    return (int)(context - primary);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    if (!fakegpu_exists(device))
        return CUDA_ERROR_INVALID_DEVICE;
    *context = &primary[device];
    primary[device].references++;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device)
{
    if (!fakegpu_exists(device))
        return CUDA_ERROR_INVALID_DEVICE;
    if (primary[device].references == 0)
        return CUDA_ERROR_INVALID_CONTEXT;
    primary[device].references--;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active)
{
    if (!fakegpu_exists(device))
        return CUDA_ERROR_INVALID_DEVICE;
    *flags = 0;
    *active = primary[device].references > 0;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context)
{
    if (!context || depth == STACK_SIZE)
        return CUDA_ERROR_INVALID_VALUE;
    stack[depth++] = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context)
{
    if (depth == 0)
        return CUDA_ERROR_INVALID_CONTEXT;
    depth--;
    if (context)
        *context = stack[depth];
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    if (depth > 0)
        depth--;
    return context ? cuCtxPushCurrent(context) : CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
    *context = context_current();
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    if (!context_current())
        return CUDA_ERROR_INVALID_CONTEXT;
    *device = context_gpu(context_current());
    return CUDA_SUCCESS;
}

/* UCX sets CU_CTX_SYNC_MEMOPS here, since virtual memory refuses the pointer's attribute. */
CUresult cuCtxSetFlags(UNUSED unsigned flags)
{
    return context_current() ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuCtxGetId(CUcontext context, unsigned long long *id)
{
    if (!context)
        context = context_current();
    if (!context)
        return CUDA_ERROR_INVALID_CONTEXT;
    *id = 1ULL + (unsigned)context_gpu(context);
    return CUDA_SUCCESS;
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, UNUSED unsigned flags)
{
    if (!context_current() || !peer || peer == context_current())
        return CUDA_ERROR_INVALID_CONTEXT;
    if (fakegpu_settings()->no_peer)
        return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
    return fakegpu_enable_peer(context_gpu(context_current()), context_gpu(peer))
               ? CUDA_SUCCESS
               : CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
}
