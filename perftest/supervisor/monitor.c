/* Works out which devices the payload passes, and has hardware/ read them. */
#include "supervisor/monitor.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "hardware/ceiling.h"
#include "hardware/device_counters.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Smaller messages leave a GPU too idle to raise its link to full speed. */
#define LOADING_MESSAGE (64 * KIB)

struct monitor {
    const struct side *side;
    struct side_path path;
    bool has_ceiling;
    struct ceiling ceiling;
    unsigned ticks;
    double started, cpu_at_start, cpu_utilization;
    struct watched_counters counters;
    struct rail rails[TRANSPORTS_MAX];
};

static bool has_device(const struct transports *set, const char *device)
{
    for (size_t i = 0; i < set->count; i++)
        if (text_equal(transport_device(set->names[i]), device))
            return true;
    return false;
}

static void find_rails(struct monitor *monitor)
{
    const struct side *side = monitor->side;
    const struct path *path = &side->result->path;
    const struct transports *used = &path->transports[side->role];
    struct transports devices = {0};
    for (size_t i = 0; i < used->count; i++) {
        const char *device = transport_device(used->names[i]);
        transports_add(&devices, device);
        /* A rail whose device is in doubt leaves the sum of all unknown. */
        monitor->has_ceiling &= *device != '\0';
    }
    for (size_t i = 0; i < devices.count; i++) {
        struct rail *rail = &monitor->rails[monitor->path.rail_count];
        if (!nic_read(devices.names[i], &rail->nic))
            continue;
        monitor->path.rail_count++;
        rail->loops_back =
            side->same_machine && has_device(&path->transports[side_other(side)], devices.names[i]);
        /* Within a machine, the kernel delivers TCP itself, whatever the interface. */
        monitor->has_ceiling &= rail->nic.rdma || !side->same_machine;
    }
    /* Between machines there is a NIC, even if /sys does not show it. */
    monitor->has_ceiling &= side->same_machine || monitor->path.rail_count > 0;
}

/* These GPUs reach the CPU and its NICs by a link of their own, and not by their PCIe link. */
static bool is_joined_to_cpu(const char *gpu_name)
{
    static const char *const models[] = {"GH200", "GB200", "GB300", "GB10", "MI300A"};
    for (size_t i = 0; i < COUNT_OF(models); i++)
        if (strstr(gpu_name, models[i]))
            return true;
    return false;
}

/* Directly between two GPUs the payload may take NVLink or xGMI, and managed pages may be anywhere.
 */
static bool crosses_gpu_link(const struct monitor *monitor)
{
    const struct side *side = monitor->side;
    const struct side_report *own = side->reports[side->role],
                             *peer = side->reports[side_other(side)];
    const struct result *result = side->result;
    bool on_gpu = false, between_gpus = true;
    for (int direction = SEND; direction <= RECEIVE; direction++) {
        on_gpu |= own->on_gpu[direction] && !own->managed[direction];
        between_gpus &= own->on_gpu[direction] || peer->on_gpu[direction];
    }
    return on_gpu && !own->path.left_on_host && !is_joined_to_cpu(own->side.device) &&
           (monitor->path.rail_count > 0 || !between_gpus ||
            result->path.staging == STAGING_STAGED);
}

/* Both ends of a copy are the client's, and only the runtime knows the link between two GPUs. */
static void find_copying_gpus(struct monitor *monitor)
{
    const struct result *result = monitor->side->result;
    const struct side_description *source = result->sides[ROLE_CLIENT],
                                  *target = result->sides[ROLE_SERVER];
    const bool *on_gpu = monitor->side->reports[ROLE_CLIENT]->on_gpu,
               *managed = monitor->side->reports[ROLE_CLIENT]->managed;
    bool between_gpus = on_gpu[SEND] && on_gpu[RECEIVE];
    const struct side_description *gpu = on_gpu[SEND] ? source : target;
    monitor->has_ceiling &= monitor->side->role == ROLE_CLIENT &&
                            (on_gpu[SEND] || on_gpu[RECEIVE]) && !is_joined_to_cpu(gpu->device) &&
                            !managed[SEND] && !managed[RECEIVE] &&
                            (!between_gpus || result->path.staging == STAGING_STAGED ||
                             text_equal(result->path.copy.link, "pcie"));
    monitor->path.gpu = gpu->pci;
    monitor->path.other_gpu = between_gpus ? target->pci : NULL;
}

static double cpu_seconds(const struct monitor *monitor)
{
    pid_t pid = monitor->side->child->process.pid;
    clockid_t clock;
    struct timespec time = {0};
    if (pid && clock_getcpuclockid(pid, &clock) == 0)
        clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

struct monitor *monitor_start(const struct side *side)
{
    struct monitor *monitor = alloc_sparse(sizeof *monitor);
    const char *gpu = side->reports[side->role]->side.pci;
    monitor->side = side;
    monitor->has_ceiling = spec_measures_bandwidth(side->result->spec);
    monitor->path.rails = monitor->rails;
    if (side->result->path.is_copy) {
        find_copying_gpus(monitor);
    } else {
        find_rails(monitor);
        monitor->path.gpu = *gpu && crosses_gpu_link(monitor) ? gpu : NULL;
    }
    monitor->path.through_host = side->result->path.staging == STAGING_STAGED;
    /* Within a network namespace, TCP never reaches the interface that it names. */
    for (size_t i = 0; i < monitor->path.rail_count; i++)
        if (monitor->rails[i].nic.rdma || !side->same_network)
            device_counters_watch_nic(&monitor->counters, &monitor->rails[i].nic);
    if (monitor->path.gpu && *monitor->path.gpu) {
        char package[PCI_ADDRESS_SIZE];
        machine_package_address(monitor->path.gpu, package, sizeof package);
        device_counters_watch_pcie(&monitor->counters, package);
    }
    monitor->started = clock_seconds();
    monitor->cpu_at_start = cpu_seconds(monitor);
    return monitor;
}

/* The best reading counts, since a link may take a moment to leave its idle state. */
static void read_ceiling(struct monitor *monitor, bool under_load)
{
    struct ceiling ceiling;
    if (!monitor->has_ceiling)
        return;
    for (size_t i = 0; under_load && i < monitor->path.rail_count; i++) {
        struct nic again;
        if (nic_read(monitor->rails[i].nic.name, &again))
            monitor->rails[i].nic = again;
    }
    monitor->path.gpu_under_load =
        under_load && spec_message_bytes(monitor->side->result->spec) >= LOADING_MESSAGE;
    ceiling_find(&monitor->path, &ceiling);
    if (ceiling.bytes_per_second > monitor->ceiling.bytes_per_second)
        monitor->ceiling = ceiling;
}

/* Each tick's reading is kept, in case the process dies before the end. */
static void read_cpu(struct monitor *monitor)
{
    double used = cpu_seconds(monitor) - monitor->cpu_at_start;
    if (used > 0)
        monitor->cpu_utilization = used / (clock_seconds() - monitor->started);
}

void monitor_tick(struct monitor *monitor)
{
    read_cpu(monitor);
    /* The first tick may come at once. After it, a few readings are enough for a run of any length.
     */
    monitor->ticks++;
    if (monitor->ticks == 2 || monitor->ticks == 5 || monitor->ticks == 20)
        read_ceiling(monitor, true);
}

void monitor_finish(struct monitor *monitor, struct readings *readings)
{
    read_cpu(monitor);
    if (monitor->ceiling.bytes_per_second == 0)
        read_ceiling(monitor, false);
    device_counters_read_rises(&monitor->counters, readings);
    readings->ceiling = monitor->ceiling;
    readings->cpu_utilization = monitor->cpu_utilization;
    free(monitor);
}
