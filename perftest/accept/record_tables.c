/* The tables, and the codecs for the compact forms in which a cluster keeps its values. */
#include "accept/record_tables.h"

#include "accept/cluster.h"
#include "base/alloc.h"
#include "base/fields.h"
#include "base/units.h"
#include "records/members.h"

#include <math.h>

static json_t *write_text(const void *item, const void *cluster)
{
    return fields_string(cluster_text(cluster, *(const text_id *)item));
}

static void read_text(json_t *value, void *item, void *cluster)
{
    *(text_id *)item =
        json_string_length(value) ? cluster_intern(cluster, json_string_value(value)) : 0;
}
static const struct wire_codec as_text = {write_text, read_text};

static json_t *write_protocol(const void *item, const void *cluster)
{
    return *(const text_id *)item ? write_text(item, cluster) : json_string("unknown");
}
static const struct wire_codec as_protocol = {write_protocol, read_text};

/* A figure that is negative, or that a float cannot hold, counts as not measured. */
static float figure_of(double value)
{
    return value > 1e-20 && value < 1e30 ? (float)value : 0;
}

static json_t *write_figure(const void *item, const void *cluster)
{
    (void)cluster;
    return json_real(*(const float *)item);
}

static void read_figure(json_t *value, void *item, void *cluster)
{
    (void)cluster;
    *(float *)item = figure_of(json_number_value(value));
}
static const struct wire_codec as_figure = {write_figure, read_figure};

static json_t *write_microseconds(const void *item, const void *cluster)
{
    (void)cluster;
    return json_real(*(const float *)item * MICROSECONDS);
}

static void read_microseconds(json_t *value, void *item, void *cluster)
{
    (void)cluster;
    *(float *)item = figure_of(json_number_value(value) / MICROSECONDS);
}
static const struct wire_codec as_microseconds = {write_microseconds, read_microseconds};

const struct wire_member speed_wire[] = {
    WIRE_OPTIONAL,
    WIRE_CODED("bytes_per_second", struct speed, bytes_per_second, as_figure),
    WIRE_CODED("latency_us", struct speed, latency, as_microseconds),
    WIRE_END,
};

/* The link's ceiling is a lone float, which the record has inside an object. */
static const struct wire_member ceiling_wire[] = {
    WIRE_OPTIONAL,
    WIRE_DERIVED("bytes_per_second", as_figure),
    WIRE_END,
};

static json_t *write_retransmissions(const void *item, const void *cluster)
{
    const struct sample *sample = item;
    return sample->retransmissions == 0 ? NULL
                                        : json_pack("{sI}", cluster_text(cluster, sample->counter),
                                                    (json_int_t)sample->retransmissions);
}

/* Of several counters, it keeps the one that rose most. */
static void read_retransmissions(json_t *counters, void *item, void *cluster)
{
    struct sample *sample = item;
    const char *name;
    json_t *value;
    json_object_foreach (counters, name, value) {
        double rise = fmin(json_number_value(value), UINT32_MAX);
        if (rise <= sample->retransmissions)
            continue;
        sample->counter = cluster_intern(cluster, name);
        sample->retransmissions = (uint32_t)rise;
    }
}
static const struct wire_codec as_retransmissions = {write_retransmissions, read_retransmissions};

const struct wire_member link_wire[] = {
    WIRE_COUNT(struct sample, turn),
    WIRE_OPTIONAL,
    WIRE_STRUCT(struct sample, ceiling, ceiling_wire),
    WIRE_CODED("longest_stall_seconds", struct sample, stall, as_figure),
    WIRE_DERIVED("counters", as_retransmissions),
    WIRE_END,
};

static json_t *write_known_text(const void *item, const void *cluster)
{
    return *(const text_id *)item ? write_text(item, cluster) : json_null();
}
static const struct wire_codec as_known_text = {write_known_text, read_text};

static json_t *write_width(const void *item, const void *cluster)
{
    (void)cluster;
    return *(const uint16_t *)item ? json_integer(*(const uint16_t *)item - 1) : json_null();
}

static void read_width(json_t *value, void *item, void *cluster)
{
    (void)cluster;
    *(uint16_t *)item =
        json_is_integer(value) ? (uint16_t)((uint16_t)json_integer_value(value) + 1) : 0;
}
static const struct wire_codec as_width = {write_width, read_width};

const struct wire_member link_path_wire[] = {
    WIRE_CODED("link", struct sample, kind, as_known_text),
    WIRE_CODED("link_width", struct sample, width, as_width),
    WIRE_CODED("protocol", struct sample, protocol, as_protocol),
    WIRE_CODED("devices", struct sample, devices[0], as_text),
    WIRE_CODED("to_devices", struct sample, devices[1], as_text),
    WIRE_CODED("staged", struct sample, staging, as_staged),
    WIRE_END,
};

const struct wire_member pcie_wire[] = {
    WIRE_CODED("pcie", struct pcie_state, text, as_text),
    WIRE_CODED("pcie_bytes_per_second", struct pcie_state, bytes_per_second, as_figure),
    WIRE_AS("pcie_degraded", struct pcie_state, degraded, WIRE_TYPE_FLAG, NULL),
    WIRE_OPTIONAL,
    WIRE_CODED("pcie_bridge", struct pcie_state, bridge, as_text),
    WIRE_END,
};

static const struct wire_member port_wire[] = {
    WIRE_CODED("name", struct rank_port, name, as_text),
    WIRE_FLAG(struct rank_port, rdma),
    WIRE_FLAG(struct rank_port, down),
    WIRE_FLAG(struct rank_port, named),
    WIRE_OPTIONAL,
    WIRE_FLAG(struct rank_port, compute),
    WIRE_CODED("gigabits", struct rank_port, gigabits, as_figure),
    WIRE_END,
};

static json_t *write_ports(const void *item, const void *cluster)
{
    const struct rank *rank = item;
    json_t *ports = json_array();
    FOR_EACH (const struct rank_port, port, rank->ports, rank->port_count) {
        json_t *entry = json_object();
        wire_write(entry, port_wire, port, cluster);
        if (port->pcie.text)
            wire_write(entry, pcie_wire, &port->pcie, cluster);
        json_array_append_new(ports, entry);
    }
    return ports;
}

static void read_ports(json_t *ports, void *item, void *cluster)
{
    struct rank *rank = item;
    rank->port_count = json_array_size(ports);
    rank->ports = alloc_zeroed(rank->port_count, sizeof *rank->ports);
    for (size_t i = 0; i < rank->port_count; i++) {
        wire_read(json_array_get(ports, i), port_wire, &rank->ports[i], cluster);
        wire_read(json_array_get(ports, i), pcie_wire, &rank->ports[i].pcie, cluster);
    }
}
static const struct wire_codec as_ports = {write_ports, read_ports};

static json_t *write_counters(const void *item, const void *cluster)
{
    const struct rank *rank = item;
    json_t *counters = json_object();
    FOR_EACH (const struct counter_rise, counter, rank->counters, rank->counter_count)
        field_set_count(counters, cluster_text(cluster, counter->name), counter->rise);
    return counters;
}

static void read_counters(json_t *counters, void *item, void *cluster)
{
    struct rank *rank = item;
    const char *name;
    json_t *value;
    rank->counters = alloc_zeroed(json_object_size(counters), sizeof *rank->counters);
    json_object_foreach (counters, name, value)
        rank->counters[rank->counter_count++] =
            (struct counter_rise){cluster_intern(cluster, name), field_count(counters, name), 0};
}
static const struct wire_codec as_counters = {write_counters, read_counters};

const struct wire_member rank_wire[] = {
    WIRE_CODED("host", struct rank, host, as_text),
    WIRE_COUNT(struct rank, place),
    WIRE_CODED("pci", struct rank, pci, as_text),
    WIRE_CODED("nic", struct rank, nic, as_text),
    WIRE_AS("crowded", struct rank, oversubscribed, WIRE_TYPE_FLAG, NULL),
    WIRE_AS("gpus", struct rank, gpu_count, WIRE_TYPE_COUNT, NULL),
    WIRE_DERIVED("ports", as_ports),
    WIRE_DERIVED("counters", as_counters),
    WIRE_CODED("seconds", struct rank, seconds, as_figure),
    WIRE_OPTIONAL,
    WIRE_CODED("obstacle", struct rank, obstacle, as_text),
    WIRE_FLAG(struct rank, signalled),
    WIRE_FLAG(struct rank, unreachable),
    WIRE_CODED("switch", struct rank, leaf, as_text),
    WIRE_CODED("parent_switch", struct rank, parent, as_text),
    WIRE_CODED("ucx_version", struct rank, ucx_version, as_text),
    WIRE_CODED("device", struct rank, gpu_model, as_text),
    WIRE_FLAG(struct rank, names_nic),
    WIRE_CODED("gpu_links", struct rank, gpu_links, as_text),
    WIRE_AS("gpu_links_up", struct rank, links_up, WIRE_TYPE_COUNT, NULL),
    WIRE_AS("gpu_links_down", struct rank, links_down, WIRE_TYPE_COUNT, NULL),
    WIRE_AS("gpu_numa_node", struct rank, numa_node, WIRE_TYPE_COUNT, NULL),
    WIRE_CODED("gpu_domain", struct rank, domain, as_text),
    WIRE_CODED("pcie_under_load", struct rank, slowed_pcie, as_text),
    WIRE_END,
};
