/* Prefers GPUs in different packages, since traffic between partitions of one crosses no link. */
#include "measure/gpus.h"

#include "base/text.h"

bool gpus_list(const struct memory *memory, struct gpu_list *gpus, struct error *error)
{
    unsigned count;
    if (!memory_count_devices(memory, &count, error))
        return false;
    for (gpus->count = 0; gpus->count < count && gpus->count < GPUS_MAX; gpus->count++) {
        struct perftest_device_info info;
        if (!memory_describe_device(memory, (unsigned)gpus->count, &info, error))
            return false;
        TEXT_COPY(gpus->pci[gpus->count], info.pci);
    }
    return true;
}

unsigned gpus_first_but(const struct gpu_list *gpus, const struct gpu_list *others, uint64_t taken)
{
    const char *address = taken < others->count ? others->pci[taken] : "";
    for (unsigned i = 0; i < gpus->count; i++)
        if (!machine_same_package(gpus->pci[i], address) && !text_equal(gpus->pci[i], address))
            return i;
    for (unsigned i = 0; i < gpus->count; i++)
        if (!text_equal(gpus->pci[i], address))
            return i;
    return 0;
}

/* How many of the GPUs before number `gpu` are in its package. */
static unsigned partition_of(const struct gpu_list *gpus, unsigned gpu)
{
    unsigned partition = 0;
    for (unsigned i = 0; i < gpu; i++)
        partition += machine_same_package(gpus->pci[i], gpus->pci[gpu]);
    return partition;
}

unsigned gpus_for_rank(const struct gpu_list *gpus, unsigned local_rank)
{
    size_t skip = local_rank % gpus->count;
    for (unsigned partition = 0;; partition++)
        for (unsigned gpu = 0; gpu < gpus->count; gpu++)
            if (partition_of(gpus, gpu) == partition && skip-- == 0)
                return gpu;
}
