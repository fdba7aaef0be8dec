/* A memory module, `-m faulty`: host memory that goes wrong as FAULTY_MEMORY says.
 *
 *   allocate, read, write   that function fails
 *   crash                   allocating kills the process
 *   flip=N                  byte N of each buffer is stored with its lowest bit inverted
 *   flip-once=N             the same, but only in write number FAULTY_WRITE */
#include "support.h"

#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

/* Each measuring thread has a buffer for each direction. */
static _Thread_local char *buffers[2];

static const struct perftest_memory_kind kinds[] = {
    {"faulty", "host memory with faults", PERFTEST_CLASS_HOST, PERFTEST_MEMORY_CPU_ACCESSIBLE},
};

/* What follows `name` in FAULTY_MEMORY; NULL if another fault is asked for. */
static const char *fault(const char *name)
{
    const char *asked = getenv("FAULTY_MEMORY");
    return asked && strncmp(asked, name, strlen(name)) == 0 ? asked + strlen(name) : NULL;
}

static int faulty_allocate(void *device, size_t kind, size_t size, void **address,
                           struct perftest_module_error *error)
{
    (void)device;
    (void)kind;
    if (fault("crash"))
        raise(SIGKILL);
    if (fault("allocate") || posix_memalign(address, (size_t)sysconf(_SC_PAGESIZE), size) != 0)
        return module_fail(error, "the faulty module cannot allocate");
    buffers[buffers[0] != NULL] = *address;
    return 0;
}

static void faulty_release(void *device, size_t kind, void *address)
{
    (void)device;
    (void)kind;
    buffers[buffers[0] != address] = NULL;
    free(address);
}

static int faulty_read(void *device, void *host, const void *address, size_t size,
                       struct perftest_module_error *error)
{
    (void)device;
    if (fault("read"))
        return module_fail(error, "the faulty module cannot read");
    memcpy(host, address, size);
    return 0;
}

static const char *offset_to_flip(void)
{
    static _Thread_local long writes;
    const char *chosen = getenv("FAULTY_WRITE");
    return chosen && ++writes == strtol(chosen, NULL, 10) ? fault("flip-once=") : fault("flip=");
}

static int faulty_write(void *device, void *address, const void *host, size_t size,
                        struct perftest_module_error *error)
{
    (void)device;
    if (fault("write"))
        return module_fail(error, "the faulty module cannot write");
    memcpy(address, host, size);
    const char *offset = offset_to_flip();
    for (size_t i = 0; offset && i < 2; i++) {
        uintptr_t index = (uintptr_t)buffers[i] + strtoul(offset, NULL, 10) - (uintptr_t)address;
        if (buffers[i] && index < size)
            ((char *)address)[index] ^= 1;
    }
    return 0;
}

const struct perftest_module perftest_module = {
    .abi = PERFTEST_MODULE_ABI,
    .size = sizeof(struct perftest_module),
    .kinds = kinds,
    .kind_count = sizeof kinds / sizeof kinds[0],
    .allocate = faulty_allocate,
    .release = faulty_release,
    .read = faulty_read,
    .write = faulty_write,
};
