/* The libcuda double: copies, streams and events. A queued copy lands only once somebody has
 * waited for it, or has polled for it more than FAKEGPU_DELAY times. */
#include "../gpu/copy.h"
#include "../gpu/settings.h"
#include "../gpu/vram.h"
#include "context.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct queued_copy {
    void *to;
    const void *from;
    size_t size;
    struct queued_copy *next;
    char staged[]; /* the source's bytes, if the caller may reuse the source at once */
};

struct CUstream_st {
    struct queued_copy *first, *last;
    uint64_t issued, done;
    bool lossy;
};

struct CUevent_st {
    CUstream stream;
    uint64_t issued; /* the event fires when the stream has done this many copies */
    int polls_left;
};

/* Recursive, because UCX hooks free() and may call back into the driver. */
static pthread_mutex_t streams_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct CUstream_st default_stream;

static CUstream or_default(CUstream stream)
{
    return stream ? stream : &default_stream;
}

static CUresult enqueue(CUstream stream, void *to, const void *from, size_t size, bool stage)
{
    struct queued_copy *copy = malloc(sizeof *copy + (stage ? size : 0));

    if (!copy)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *copy = (struct queued_copy){.to = to, .from = from, .size = size};
    if (stage)
        copy->from = memcpy(copy->staged, from, size);

    pthread_mutex_lock(&streams_lock);
    if (stream->first)
        stream->last->next = copy;
    else
        stream->first = copy;
    stream->last = copy;
    stream->issued++;
    pthread_mutex_unlock(&streams_lock);
    return CUDA_SUCCESS;
}

static void run_until(CUstream stream, uint64_t done)
{
    pthread_mutex_lock(&streams_lock);
    while (stream->first && stream->done < done) {
        struct queued_copy *copy = stream->first;
        if (!stream->lossy)
            vram_copy(copy->to, copy->from, copy->size);
        stream->first = copy->next;
        stream->done++;
        free(copy);
    }
    pthread_mutex_unlock(&streams_lock);
}

CUresult cuStreamSynchronize(CUstream stream)
{
    run_until(or_default(stream), UINT64_MAX);
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    return context_current() ? cuStreamSynchronize(NULL) : CUDA_ERROR_INVALID_CONTEXT;
}

/* As with the real driver, a copy from pageable memory to a GPU is only staged on return. */
CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size)
{
    const struct vram_block *target = vram_find((void *)to);
    CUresult status = cuCtxSynchronize();

    if (status != CUDA_SUCCESS)
        return status;
    if (target && (target->kind == VRAM_DEVICE || target->kind == VRAM_POOLED) &&
        !vram_find((void *)from))
        return enqueue(&default_stream, (void *)to, (void *)from, size, true);
    vram_copy((void *)to, (void *)from, size);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t size)
{
    return cuMemcpy(to, (CUdeviceptr)from, size);
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t size)
{
    return cuMemcpy((CUdeviceptr)to, from, size);
}

CUresult cuMemsetD8(CUdeviceptr to, unsigned char value, size_t count)
{
    CUresult status = cuCtxSynchronize();

    if (status == CUDA_SUCCESS)
        vram_fill((void *)to, &value, sizeof value, count);
    return status;
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
    if (!stream)
        return cuMemcpy(to, from, size);
    return enqueue(stream, (void *)to, (void *)from, size, false);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
    return cuMemcpyAsync(to, from, size, stream);
}

CUresult cuStreamCreate(CUstream *stream, UNUSED unsigned flags)
{
    if (!context_current())
        return CUDA_ERROR_INVALID_CONTEXT;
    *stream = calloc(1, sizeof **stream);
    if (!*stream)
        return CUDA_ERROR_OUT_OF_MEMORY;
    (*stream)->lossy = context_gpu(context_current()) == fakegpu_settings()->lossy;
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream)
{
    cuStreamSynchronize(stream);
    free(stream);
    return CUDA_SUCCESS;
}

CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback callback, void *argument,
                             UNUSED unsigned flags)
{
    cuStreamSynchronize(stream);
    callback(stream, CUDA_SUCCESS, argument);
    return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, UNUSED unsigned flags)
{
    if (!context_current())
        return CUDA_ERROR_INVALID_CONTEXT;
    *event = calloc(1, sizeof **event);
    return *event ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuEventDestroy(CUevent event)
{
    free(event);
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    event->stream = or_default(stream);
    event->issued = event->stream->issued;
    event->polls_left = fakegpu_settings()->delay;
    return CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent event)
{
    if (event->stream)
        run_until(event->stream, event->issued);
    return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event)
{
    if (!event->stream || event->stream->done >= event->issued)
        return CUDA_SUCCESS;
    if (event->polls_left > 0) {
        event->polls_left--;
        return CUDA_ERROR_NOT_READY;
    }
    run_until(event->stream, event->issued);
    return CUDA_SUCCESS;
}
