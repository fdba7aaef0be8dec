/* Turns a port's rate into the payload that it can carry. docs/explain.md has the arithmetic. */
#include "hardware/nic.h"

#include "base/text.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define RDMA_MTU_MAX 4096
/* Bytes that each packet has besides its payload. Ethernet's are its preamble, header, CRC and gap.
 */
#define INFINIBAND_HEADERS 26
#define ETHERNET_HEADERS 38
#define ROCE_HEADERS 44
#define TCP_HEADERS 40

static double interface_number(const char *interface, const char *file)
{
    char folder[PATH_MAX], line[32];
    TEXT_FORMAT(folder, "/sys/class/net/%s", interface);
    machine_read_line(folder, file, line, sizeof line);
    return strtod(line, NULL);
}

static double roce_share(const struct nic *nic)
{
    char interface[PORT_NAME_MAX];
    machine_read_line(nic->folder, "gid_attrs/ndevs/0", interface, sizeof interface);
    double room = interface_number(interface, "mtu") - ROCE_HEADERS, payload = RDMA_MTU_MAX;
    while (room > 0 && payload > room)
        payload /= 2;
    return payload / (payload + ROCE_HEADERS + ETHERNET_HEADERS);
}

/* The kernel gives the signalling rate up to FDR, and the data rate from EDR on. */
static double infiniband_share(const char *kind)
{
    double encoding = strstr(kind, "SDR") || strstr(kind, "DDR") || strstr(kind, "QDR") ? 8.0 / 10
                      : strstr(kind, "FDR)") ? 14.0625 / 14 * 64 / 66
                                             : 1;
    return encoding * RDMA_MTU_MAX / (RDMA_MTU_MAX + INFINIBAND_HEADERS);
}

static void read_rdma_rate(const char *device_folder, struct nic *nic)
{
    char line[48], layer[32];
    /* Soft-RoCE and soft iWARP name a parent interface. A bond gives the rate of one of its ports.
     */
    if (machine_read_line(device_folder, "parent", line, sizeof line) || strstr(nic->name, "bond"))
        return;
    machine_read_line(nic->folder, "link_layer", layer, sizeof layer);
    machine_read_line(nic->folder, "rate", line, sizeof line);
    const char *kind = line + strcspn(line, "(");
    bool is_ethernet = text_equal(layer, "Ethernet");
    double gigabits = strtod(line, NULL);
    TEXT_FORMAT(nic->rate, "%g Gb/s", gigabits);
    if (!is_ethernet && *kind)
        TEXT_APPEND(nic->rate, " %s", kind);
    nic->bytes_per_second =
        gigabits * 1e9 / 8 * (is_ethernet ? roce_share(nic) : infiniband_share(kind));
}

static void read_interface_rate(struct nic *nic)
{
    double gigabits = interface_number(nic->name, "speed") / 1000,
           mtu = interface_number(nic->name, "mtu");
    TEXT_FORMAT(nic->rate, "%g Gb/s", gigabits);
    nic->bytes_per_second =
        gigabits * 1e9 / 8 *
        (mtu > TCP_HEADERS ? (mtu - TCP_HEADERS) / (mtu + ETHERNET_HEADERS) : 1);
}

bool nic_read(const char *name, struct nic *nic)
{
    const char *port = strchr(name, ':');
    char device_folder[PATH_MAX], device[PATH_MAX], line[64];
    *nic = (struct nic){.rdma = port != NULL};
    TEXT_COPY(nic->name, name);
    TEXT_FORMAT(device_folder, "/sys/class/%s/%.*s", port ? "infiniband" : "net",
                (int)strcspn(name, ":"), name);
    TEXT_FORMAT(nic->folder, "%s%s%s", device_folder, port ? "/ports/" : "", port ? port + 1 : "");
    if (!machine_read_line(nic->folder, port ? "state" : "mtu", line, sizeof line))
        return false;
    TEXT_FORMAT(device, "%s/device", device_folder);
    pcie_read_route(device, &nic->route);
    /* What is not on the bus, such as a veth or the loopback, makes its speed up. */
    if (*nic->route.address && port)
        read_rdma_rate(device_folder, nic);
    else if (*nic->route.address)
        read_interface_rate(nic);
    /* A port without a link gives -1, and the file may hold anything in a container. */
    if (!(nic->bytes_per_second > 0 && nic->bytes_per_second < 1e15))
        nic->bytes_per_second = 0;
    return true;
}
