/* A memory module for the tests, over plain host memory. Macros make it lie or misbehave. */
#include "module.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef ABI
#define ABI PERFTEST_MODULE_ABI
#endif
#ifndef SIZE
#define SIZE sizeof(struct perftest_module)
#endif
#ifndef CLASS
#define CLASS PERFTEST_CLASS_HOST
#endif

static const struct perftest_memory_kind kinds[] = {
    {"sample", "memory of the sample module", CLASS, PERFTEST_MEMORY_CPU_ACCESSIBLE},
};

static int allocate(void *device, size_t kind, size_t size, void **address,
                    struct perftest_module_error *error)
{
    (void)device;
    (void)kind;
    fputs("sample: allocated\n", stderr);
    *address = malloc(size);
    snprintf(error->text, sizeof error->text, "out of memory");
    return *address ? 0 : -1;
}

static void release(void *device, size_t kind, void *address)
{
    (void)device;
    (void)kind;
    free(address);
}

static int copy(void *device, void *to, const void *from, size_t size,
                struct perftest_module_error *error)
{
    (void)device;
    (void)error;
    memcpy(to, from, size);
    return 0;
}

const struct perftest_module perftest_module = {
    .abi = ABI,
    .size = SIZE,
    .kinds = kinds,
    .kind_count = 1,
    .allocate = allocate,
    .release = release,
    .read = copy,
    .write = copy,
};
