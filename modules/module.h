/* The whole interface between perftest and a memory module.
 *
 * A module is a shared object, NAME.so, that exports one symbol: `perftest_module`. It offers the
 * memory types NAME and NAME-SOMETHING. It needs no UCX header and never calls into perftest.
 * perftest loads it in the process that measures, which does not fork afterwards.
 *
 * Within one ABI number, members are only ever added at the end of struct perftest_module. */
#ifndef PERFTEST_MODULE_H
#define PERFTEST_MODULE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PERFTEST_MODULE_ABI 1

/* What UCX must take a buffer for. perftest refuses to run if UCX sees something else. */
enum perftest_memory_class {
    PERFTEST_CLASS_HOST = 0,
    PERFTEST_CLASS_CUDA = 1,
    PERFTEST_CLASS_CUDA_MANAGED = 2,
    PERFTEST_CLASS_ROCM = 3,
    PERFTEST_CLASS_ROCM_MANAGED = 4,
    PERFTEST_CLASS_NAMED = 5, /* any other that UCX knows; see ucx_memory_type() */
};

enum perftest_memory_flag {
    /* Plain loads and stores work. Without it, perftest only uses read() and write(). */
    PERFTEST_MEMORY_CPU_ACCESSIBLE = 1 << 0,
    /* UCX is also right if it takes the buffer for host memory. */
    PERFTEST_MEMORY_MAY_APPEAR_AS_HOST = 1 << 1,
    /* It stays on the device, and UCX is right to take it for either the vendor's device memory or
     * its managed memory. `memory_class` is the usual one of the two. */
    PERFTEST_MEMORY_DEVICE_OR_MANAGED = 1 << 2,
    /* What UCX allocates for its class is other memory, so --alloc ucx is refused. */
    PERFTEST_MEMORY_MODULE_ONLY = 1 << 3,
};

struct perftest_memory_kind {
    const char *name; /* as given to -m: lower-case letters, digits, '_' and '-' */
    const char *description;
    uint32_t memory_class; /* enum perftest_memory_class */
    uint32_t flags;        /* enum perftest_memory_flag */
};

struct perftest_device_info {
    char name[128];
    char pci[32]; /* "0000:c1:00.0", or empty if the device has no PCI address */
};

/* A function that fails says here what failed and what the user can do about it. */
struct perftest_module_error {
    char text[512];
};

enum perftest_answer {
    PERFTEST_UNKNOWN = 0,
    PERFTEST_NO = 1,
    PERFTEST_YES = 2,
};

/* How a stream's copies travel. perftest zeroes it, and a module fills in only what it knows. */
struct perftest_copy_route {
    uint32_t peer_access; /* enum perftest_answer: the devices reach each other's memory */
    uint32_t
        stages_pageable; /* the same: pageable memory passes through a buffer of the driver's */
    char link[32];       /* between the two devices, in lower case: "xgmi", "pcie" */
};

/* What a kind is like on one device. perftest zeroes it, and a module fills in what applies. */
struct perftest_kind_info {
    /* The handle by which buffers can be shared, if that varies: "fabric", "posix-fd" or "none". */
    char handle[32];
};

/* The vendor's software, for the record of a run. perftest zeroes it, and a module fills in what it
 * knows. */
struct perftest_software {
    char runtime_version[64];
    char kernel_module[64]; /* the driver's name in /sys/module, where perftest finds its version */
    /* How the names of the vendor's environment variables begin, as in "HSA_"; then NULL. */
    const char *const *variable_prefixes;
};

/* What is at the other end of a GPU's links. */
enum perftest_link_end {
    PERFTEST_END_GPU = 0,
    PERFTEST_END_SWITCH = 1,
    PERFTEST_END_CPU = 2,     /* as on a GH200 or an MI300A, whose PCIe link carries no payload */
    PERFTEST_END_FAR_GPU = 3, /* a GPU that is reached through other GPUs, so `up` is 0 */
    PERFTEST_END_UNKNOWN = 4, /* some are down, and it is not known where those lead */
};

/* All the links from one GPU to one other end. */
struct perftest_link_group {
    uint32_t end;  /* enum perftest_link_end */
    char peer[32]; /* the PCI address of a GPU at the other end; function 0 if it has partitions */
    uint32_t up, down; /* `down` counts only links that should be up, and none that are unused by
                          design. If their number is not known, both are 0 */
    double bytes_per_second; /* nominal, of all that are up, in one direction; 0 if not known */
};

#define PERFTEST_LINK_GROUPS_MAX 32

/* The links that a GPU has besides PCIe. perftest zeroes it. A GPU with none leaves it so. */
struct perftest_gpu_links {
    char kind[16]; /* "xgmi" or "nvlink" */
    /* GPUs that have the same text reach each other through their switches, even between hosts. If
     * it is empty, the switches join only the GPUs of one host. Where they can be split into
     * partitions, a dot and the partition's name end the text. */
    char domain[64];
    /* The most that a copy over these links can reach, if the copy engine is narrower than they
     * are; otherwise 0. The module's own copies use that engine only above `engine_above_size`. */
    double engine_bytes_per_second;
    uint64_t engine_above_size;
    size_t count;
    struct perftest_link_group groups[PERFTEST_LINK_GROUPS_MAX];
};

#define PERFTEST_GPU_COUNTERS_MAX 32

/* Counters that only rise, each summed over the GPU's links. perftest zeroes it, and a module adds
 * those that it can read. perftest knows these names, and ignores others:
 *
 *   link_sent_bytes, link_received_bytes
 *   link_errors, link_replays, link_recoveries
 *   pcie_replays, pcie_recoveries
 *   power_throttling, thermal_throttling, hardware_throttling, each in nanoseconds */
struct perftest_gpu_counters {
    size_t count;
    struct perftest_gpu_counter {
        char name[32];
        uint64_t value;
    } items[PERFTEST_GPU_COUNTERS_MAX];
};

/* Functions that return int give 0, or -1 after filling in `error`. Sizes are in bytes. Once a
 * thread has called bind_thread(), it may call the functions below that one at any time. */
struct perftest_module {
    uint32_t abi;  /* PERFTEST_MODULE_ABI */
    uint32_t size; /* sizeof(struct perftest_module) */
    const struct perftest_memory_kind *kinds;
    size_t kind_count;

    /* Called first. Fails if there is no driver or no device. A module whose memory belongs to
     * no device leaves this and the next four NULL, and is passed a NULL `device`. */
    int (*count)(unsigned *count, struct perftest_module_error *error);
    int (*describe)(unsigned index, struct perftest_device_info *info,
                    struct perftest_module_error *error);
    int (*open)(unsigned index, void **device, struct perftest_module_error *error);
    void (*close)(void *device);
    /* Makes `device` the calling thread's current one. */
    int (*bind_thread)(void *device, struct perftest_module_error *error);

    /* `kind` indexes `kinds`. `size` is never 0. */
    int (*allocate)(void *device, size_t kind, size_t size, void **address,
                    struct perftest_module_error *error);
    void (*release)(void *device, size_t kind, void *address);
    /* Copies between the module's memory and plain host memory, complete when they return. */
    int (*read)(void *device, void *host, const void *address, size_t size,
                struct perftest_module_error *error);
    int (*write)(void *device, void *address, const void *host, size_t size,
                 struct perftest_module_error *error);

    /* The calls from here on are optional. A module leaves them NULL, or was built before them. */

    /* For a kind of PERFTEST_CLASS_NAMED: UCX's name for its memory type, such as "ze-device". */
    const char *(*ucx_memory_type)(size_t kind);

    /* The vendor's asynchronous copy, for copy_bw and copy_lat, which need all four calls. A stream
     * is used only by the thread that opened it. That thread may have bound another of the module's
     * devices since, and these calls may leave it bound to the stream's.
     *
     * Makes a stream on `device`, with room for `depth` copies that have not been waited for.
     * `peer` is the other device of the copies, or NULL if there is none. The module enables access
     * to it where it can; a lack of peer access is no failure. `*stream` must not be NULL. */
    int (*copy_open)(void *device, void *peer, size_t depth, void **stream,
                     struct perftest_copy_route *route, struct perftest_module_error *error);
    void (*copy_close)(void *stream);
    /* Queues one copy. One end is on the stream's device. The other is there too, or on the peer,
     * or in host memory, which may be pageable. This call and the next are timed. */
    int (*copy_start)(void *stream, void *to, const void *from, size_t size,
                      struct perftest_module_error *error);
    /* Returns when the oldest copy that has not been waited for is complete at its destination. */
    int (*copy_wait)(void *stream, struct perftest_module_error *error);

    /* Fails if the device or its driver has not got the kind. It is called before the kind is
     * allocated or copied there, perhaps more than once, and never while another call runs. */
    int (*probe)(void *device, size_t kind, struct perftest_kind_info *info,
                 struct perftest_module_error *error);

    /* Takes the place of copy_open() for --copy-by target. All copies of this stream go from `peer`
     * to `device`, and `device` must be the one that carries them out, by reading. */
    int (*copy_open_reading)(void *device, void *peer, size_t depth, void **stream,
                             struct perftest_copy_route *route,
                             struct perftest_module_error *error);

    /* Called after count() has succeeded. */
    void (*describe_software)(struct perftest_software *software);

    /* These two take the address that describe() gave, and are called after count() has succeeded,
     * never while a test is timed. They need no privilege, and change nothing on the device.
     *
     * Fails if the links cannot be known. A run then goes on without them, and shows `error`. */
    int (*describe_links)(const char *pci, struct perftest_gpu_links *links,
                          struct perftest_module_error *error);
    void (*read_counters)(const char *pci, struct perftest_gpu_counters *counters);
};

__attribute__((visibility("default"))) extern const struct perftest_module perftest_module;

#ifdef __cplusplus
}
#endif

#endif
