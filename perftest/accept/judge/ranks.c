/* Judges what ranks report of themselves: a fault, hardware that says it is degraded, and error
 * counters. That is a finding whatever was measured, and it accounts for the samples on its way. */
#include "accept/judge/stages.h"
#include "base/hostlist.h"
#include "base/text.h"
#include "hardware/graph.h"
#include "hardware/ports.h"
#include "model/device_counter.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define ALL_ZONES 0xff
#define PORT_ZONES (1U << ZONE_NETWORK | 1U << ZONE_LOOPBACK)

static void blame_gpu(struct verdict *verdict, unsigned rank, enum nature nature, bool of_links,
                      const char *text)
{
    struct finding finding = finding_about(verdict, PART_RANK, rank);
    finding.when = nature == NATURE_COUNTER ? WHEN_INTERMITTENT : WHEN_ALWAYS;
    finding.nature = nature;
    finding.switches = of_links ? SWITCHES_OF_RACK : SWITCHES_NONE;
    finding_add(verdict, finding, "%s", text);
    if (nature == NATURE_HARDWARE)
        verdict->blamed[rank] |= of_links ? GPU_LINK_ZONES : ALL_ZONES;
}

/* A port that carried none of this rank's links, such as one for storage, is not on trial. */
static void check_counters(struct verdict *verdict, unsigned number)
{
    const struct cluster *cluster = verdict->cluster;
    const struct rank *rank = &cluster->ranks[number];
    FOR_EACH (const struct counter_rise, counter, rank->counters, rank->counter_count) {
        const char *name = cluster_text(cluster, counter->name);
        enum counter_meaning meaning = counter_meaning(name);
        double seconds = counter->seconds > 0 ? counter->seconds : rank->seconds;
        bool are_many = counter->rise >= LEAST_ERRORS &&
                        (double)counter->rise > seconds * ERRORS_AN_HOUR / 3600;
        if (meaning == COUNTS_OUTAGES ? counter->rise == 0 : meaning != COUNTS_ERRORS || !are_many)
            continue;
        const char *device = VERDICT_TEXT(verdict, "%.*s", (int)strcspn(name, "/"), name);
        const char *text =
            VERDICT_TEXT(verdict, "%s rose by %" PRIu64 " during the run", name, counter->rise);
        const struct name *known = names_find(&cluster->texts, device);
        const struct rank_port *port = known ? rank_find_port(rank, (text_id)known->number) : NULL;
        bool is_own =
            rank_nic(rank) && ports_list_selects(cluster_text(cluster, rank_nic(rank)), device);
        if (rank->pci && strstr(device, cluster_text(cluster, rank->pci))) {
            blame_gpu(verdict, number, NATURE_COUNTER, strstr(name, "/link_") != NULL, text);
        } else if (is_own || (port && port->compute)) {
            struct finding finding = finding_about(verdict, PART_NIC, number);
            if (!is_own) {
                finding.part = PART_NIC;
                finding.name = device;
            }
            finding.when = WHEN_INTERMITTENT;
            finding.nature = NATURE_COUNTER;
            finding.switches = SWITCHES_OF_NETWORK;
            finding_add(verdict, finding, "%s", text);
            verdict->blamed[number] |= is_own ? PORT_ZONES : 0;
        }
    }
}

static void check_gpu(struct verdict *verdict, unsigned number)
{
    const struct cluster *cluster = verdict->cluster;
    const struct rank *rank = &cluster->ranks[number];
    text_id pcie = rank->gpu_pcie.degraded ? rank->gpu_pcie.text : rank->slowed_pcie;
    if (rank->links_down > 0)
        blame_gpu(verdict, number, NATURE_HARDWARE, true,
                  VERDICT_TEXT(verdict, "it has %u of its %u %s up", rank->links_up,
                               rank->links_up + rank->links_down,
                               graph_links_name(cluster_text(cluster, rank->gpu_links))));
    if (pcie)
        blame_gpu(verdict, number, NATURE_HARDWARE, false,
                  VERDICT_TEXT(verdict, "it runs at %s", cluster_text(cluster, pcie)));
}

/* When most hosts fall silent at once, it is likelier that rank 0 was cut off from them. */
static bool blame_partition(struct verdict *verdict)
{
    const struct cluster *cluster = verdict->cluster;
    NAMES(hosts);
    STRING(list);
    for (unsigned rank = 0; rank < cluster->rank_count; rank++)
        if (cluster->ranks[rank].fault && cluster->ranks[rank].unreachable &&
            !cluster_same_host(cluster, 0, rank))
            names_add(&hosts, cluster_host_name(cluster, rank));
    if (hosts.count == 0 || 2 * hosts.count < verdict->fabric.known_hosts)
        return false;
    hostlist_compress(&hosts, &list);
    finding_add(verdict, finding_about(verdict, PART_CLUSTER, 0),
                "rank 0 lost contact with %s; check its own host, %s, and that host's switch",
                list.text, cluster_host_name(cluster, 0));
    return true;
}

/* If its port is down, inventory.c has named that. */
static void blame_fault(struct verdict *verdict, unsigned number, bool is_partitioned)
{
    const struct rank *rank = &verdict->cluster->ranks[number];
    struct finding finding = finding_about(verdict, PART_RANK, number);
    bool is_explained = is_partitioned && rank->unreachable;
    FOR_EACH (const struct rank_port, port, rank->ports, rank->port_count)
        is_explained |= port->named && port->down;
    verdict->blamed[number] = ALL_ZONES;
    finding.drains &= !rank->signalled && rank->fault != rank->obstacle;
    finding.switches = rank->unreachable ? SWITCHES_OF_NETWORK : SWITCHES_NONE;
    finding.nature = NATURE_LOST_RANK;
    if (!is_explained)
        finding_add(verdict, finding, "%s", cluster_text(verdict->cluster, rank->fault));
}

void judge_ranks(struct verdict *verdict)
{
    const struct cluster *cluster = verdict->cluster;
    bool is_partitioned = blame_partition(verdict), has_obstacle = false;
    for (unsigned number = 0; number < cluster->rank_count; number++) {
        const struct rank *rank = &cluster->ranks[number];
        if (rank->retired) {
            verdict_remark(verdict, "host %s is left out, since --hosts no longer lists it",
                           cluster_host_name(cluster, number));
            continue;
        }
        if (rank->fault)
            blame_fault(verdict, number, is_partitioned);
        check_gpu(verdict, number);
        check_counters(verdict, number);
        if (rank->seconds_owed > 0)
            verdict_leave_open(
                verdict,
                "a part of host %s failed now and then in an earlier file; only a retest with "
                "--soak %.0fs or more can clear it",
                cluster_host_name(cluster, number), ceil((double)rank->seconds_owed));
        if (rank->obstacle && rank->obstacle != rank->fault && !has_obstacle) {
            has_obstacle = true;
            verdict_leave_open(verdict, "the job's set-up is in the way: %s",
                               cluster_text(cluster, rank->obstacle));
        }
    }
}
