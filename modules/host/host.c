/* Ordinary host memory. This module is linked into the program, so it can never be missing. */
#include "module.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct perftest_memory_kind kinds[] = {
    {"host", "system memory", PERFTEST_CLASS_HOST, PERFTEST_MEMORY_CPU_ACCESSIBLE},
};

static int host_allocate(void *device, size_t kind, size_t size, void **address,
                         struct perftest_module_error *error)
{
    (void)device;
    (void)kind;
    int failure = posix_memalign(address, (size_t)sysconf(_SC_PAGESIZE), size);
    if (failure == 0)
        return 0;
    snprintf(error->text, sizeof error->text, "%s", strerror(failure));
    return -1;
}

static void host_release(void *device, size_t kind, void *address)
{
    (void)device;
    (void)kind;
    free(address);
}

static int host_copy(void *device, void *to, const void *from, size_t size,
                     struct perftest_module_error *error)
{
    (void)device;
    (void)error;
    memcpy(to, from, size);
    return 0;
}

const struct perftest_module perftest_module = {
    .abi = PERFTEST_MODULE_ABI,
    .size = sizeof(struct perftest_module),
    .kinds = kinds,
    .kind_count = sizeof kinds / sizeof kinds[0],
    .allocate = host_allocate,
    .release = host_release,
    .read = host_copy,
    .write = host_copy,
};
