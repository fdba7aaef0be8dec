/* Allocation that cannot fail. */
#include "base/alloc.h"

#include "base/error.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void *checked(void *memory)
{
    if (memory)
        return memory;
    fputs("perftest: error: out of memory\n", stderr);
    _exit(status_exit_code(STATUS_BROKEN));
}

void *alloc_bytes(size_t size)
{
    return checked(malloc(size ? size : 1));
}

void *alloc_zeroed(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size));
}

void *alloc_sparse(size_t size)
{
    char *memory = alloc_zeroed(1, size);
    size_t page = (size_t)sysconf(_SC_PAGESIZE), head = -(uintptr_t)memory % page;
    if (size >= head + page)
        madvise(memory + head, (size - head) / page * page, MADV_DONTNEED);
    return memory;
}

void *alloc_shared(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return checked(memory == MAP_FAILED ? NULL : memory);
}

void *alloc_aligned(size_t alignment, size_t size)
{
    return memset(checked(aligned_alloc(alignment, size)), 0, size);
}

void *alloc_resize(void *array, size_t count, size_t size)
{
    return checked(reallocarray(array, count ? count : 1, size));
}

char *alloc_string(const char *text)
{
    return checked(strdup(text));
}

void *alloc_grow(void *array, size_t count, size_t size)
{
    /* The capacity is implied: it doubles whenever the count reaches a power of two. */
    bool full = (count & (count - 1)) == 0;
    return full ? alloc_resize(array, count ? 2 * count : 1, size) : array;
}

FILE *alloc_stream(char **text, size_t *length)
{
    return checked(open_memstream(text, length));
}

void alloc_stream_close(FILE *stream)
{
    bool lost = ferror(stream);
    if (fclose(stream) != 0 || lost)
        checked(NULL);
}
