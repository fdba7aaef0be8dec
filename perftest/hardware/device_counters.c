/* A table of the counters, and of which rises are faults. */
#include "hardware/device_counters.h"

#include "base/text.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* TCP finds a link's speed by losing a few segments. */
#define TCP_LOSS_SHARE 0.0025

enum owner {
    OF_RDMA_PORT,
    OF_INTERFACE,
    OF_TCP,
    OF_PCIE
};
enum meaning {
    FAULT,
    LOAD, /* congestion or a slow receiver, which healthy runs have too */
    FAULT_IF_MANY
};

struct counter_kind {
    enum owner owner;
    const char *subfolder, *name;
    enum meaning meaning;
};

static const struct counter_kind kinds[] = {
    {OF_RDMA_PORT, "counters/", "symbol_error", FAULT},
    {OF_RDMA_PORT, "counters/", "link_downed", FAULT},
    {OF_RDMA_PORT, "counters/", "link_error_recovery", FAULT},
    {OF_RDMA_PORT, "counters/", "port_rcv_errors", FAULT},
    {OF_RDMA_PORT, "counters/", "port_xmit_discards", FAULT},
    {OF_RDMA_PORT, "counters/", "port_xmit_wait", LOAD},
    /* mlx5 */
    {OF_RDMA_PORT, "hw_counters/", "local_ack_timeout_err", FAULT},
    {OF_RDMA_PORT, "hw_counters/", "packet_seq_err", FAULT},
    {OF_RDMA_PORT, "hw_counters/", "out_of_sequence", FAULT},
    {OF_RDMA_PORT, "hw_counters/", "rnr_nak_retry_err", LOAD},
    {OF_RDMA_PORT, "hw_counters/", "np_cnp_sent", LOAD},
    {OF_RDMA_PORT, "hw_counters/", "rp_cnp_handled", LOAD},
    /* Soft-RoCE. It also retries when the CPU is late with an acknowledgement. */
    {OF_RDMA_PORT, "hw_counters/", "link_downed", FAULT},
    {OF_RDMA_PORT, "hw_counters/", "rcvd_seq_err", FAULT},
    {OF_RDMA_PORT, "hw_counters/", "out_of_seq_request", FAULT},
    {OF_RDMA_PORT, "hw_counters/", "completer_retry_err", LOAD},
    {OF_INTERFACE, "", "carrier_changes", FAULT},
    {OF_INTERFACE, "statistics/", "rx_errors", FAULT},
    {OF_INTERFACE, "statistics/", "tx_errors", FAULT},
    {OF_INTERFACE, "statistics/", "rx_dropped", LOAD},
    {OF_INTERFACE, "statistics/", "tx_dropped", LOAD},
    /* The segments that were sent come first, since the next row is judged by them. */
    {OF_TCP, "", "OutSegs", LOAD},
    {OF_TCP, "", "RetransSegs", FAULT_IF_MANY},
    {OF_PCIE, "", "aer_dev_correctable", FAULT},
};

/* /proc/net/snmp has a line of names and then a line of values, each starting with "Tcp:". */
static void read_tcp_counter(const char *name, char *value, size_t size)
{
    char names[512], values[512], *more_names = names, *more_values = values;
    machine_read_keyed_line("/proc/net/snmp", "Tcp: RtoAlgorithm", names, sizeof names);
    /* Linux has always given 1 for the first column. */
    machine_read_keyed_line("/proc/net/snmp", "Tcp: 1", values, sizeof values);
    for (const char *column, *number;
         (column = strsep(&more_names, " ")) && (number = strsep(&more_values, " "));)
        if (text_equal(column, name))
            text_copy(value, size, number);
}

static bool read_counter(const struct watched_counter *counter, uint64_t *value)
{
    const struct counter_kind *kind = counter->kind;
    char path[PATH_MAX], line[32] = "";
    TEXT_FORMAT(path, "%s/%s%s", counter->folder, kind->subfolder, kind->name);
    if (kind->owner == OF_TCP)
        read_tcp_counter(kind->name, line, sizeof line);
    else
        machine_read_keyed_line(path, kind->owner == OF_PCIE ? "TOTAL_ERR_COR" : "", line,
                                sizeof line);
    *value = strtoull(line, NULL, 10);
    return isdigit((unsigned char)*line);
}

static void watch(struct watched_counters *watched, enum owner owner, const char *device,
                  const char *folder)
{
    for (size_t i = 0; i < watched->count; i++)
        if (text_equal(watched->items[i].device, device))
            return;
    for (size_t i = 0; i < COUNT_OF(kinds) && watched->count < DEVICE_COUNTERS_MAX; i++) {
        struct watched_counter *counter = &watched->items[watched->count];
        if (kinds[i].owner != owner)
            continue;
        counter->kind = &kinds[i];
        TEXT_COPY(counter->device, device);
        TEXT_COPY(counter->folder, folder);
        watched->count += read_counter(counter, &counter->start);
    }
}

void device_counters_watch_pcie(struct watched_counters *watched, const char *address)
{
    char folder[PATH_MAX];
    TEXT_FORMAT(folder, "/sys/bus/pci/devices/%s", address);
    if (*address)
        watch(watched, OF_PCIE, address, folder);
}

void device_counters_watch_nic(struct watched_counters *watched, const struct nic *nic)
{
    watch(watched, nic->rdma ? OF_RDMA_PORT : OF_INTERFACE, nic->name, nic->folder);
    /* The kernel counts for all interfaces together, and the loopback has no wire to blame. */
    if (!nic->rdma && !text_equal(nic->name, "lo"))
        watch(watched, OF_TCP, "tcp", "");
    device_counters_watch_pcie(watched, nic->route.address);
}

void device_counters_read_rises(const struct watched_counters *watched, struct readings *readings)
{
    uint64_t last_rise = 0;
    readings->counter_count = 0;
    FOR_EACH (const struct watched_counter, counter, watched->items, watched->count) {
        uint64_t now;
        if (!read_counter(counter, &now) || now < counter->start)
            continue;
        struct device_counter *read = &readings->counters[readings->counter_count++];
        TEXT_FORMAT(read->name, "%s/%s", counter->device, counter->kind->name);
        read->rise = now - counter->start;
        bool are_many = (double)read->rise > TCP_LOSS_SHARE * (double)last_rise;
        read->hints_fault = counter->kind->meaning == FAULT
                                ? read->rise > 0
                                : counter->kind->meaning == FAULT_IF_MANY && are_many;
        read->shows_fault = read->hints_fault && counter_rise_is_conclusive(read->name, read->rise);
        last_rise = read->rise;
    }
}
