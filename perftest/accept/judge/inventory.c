/* Compares what the hosts have with each other and with what was ordered. Only hosts with the same
 * model of GPU are alike, and a difference that is no lack is a remark. */
#include "accept/judge/stages.h"
#include "base/alloc.h"
#include "base/hostlist.h"
#include "base/order.h"
#include "base/text.h"
#include "hardware/ports.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* One property of one part of a host. Facts of the same subject are compared. */
struct fact {
    size_t subject;
    const char *property, *value;
    double amount; /* more is better */
    struct finding part;
};

struct host {
    struct names ports, gpus, used_ports;
    unsigned ranks_with_gpu, visible_gpus, active_ports;
    bool has_traffic; /* with another host, or through a port */
};

struct inventory {
    struct verdict *verdict;
    struct host *hosts;
    bool has_cables;
    struct names subjects, used_ports, port_lists;
    size_t fact_count;
    struct fact *facts;
};

static void add_fact(struct inventory *inventory, const char *which, struct fact fact)
{
    const struct cluster *cluster = inventory->verdict->cluster;
    fact.subject = names_add_printable(&inventory->subjects, "%s %s %u", fact.property, which,
                                       cluster->ranks[fact.part.rank].gpu_model)
                       ->number;
    inventory->facts = alloc_grow(inventory->facts, inventory->fact_count, sizeof fact);
    inventory->facts[inventory->fact_count++] = fact;
}

static void add_count(struct inventory *inventory, const char *property, unsigned rank,
                      size_t count)
{
    add_fact(inventory, "",
             (struct fact){0, property, VERDICT_TEXT(inventory->verdict, "%zu", count),
                           (double)count, finding_about(inventory->verdict, PART_HOST, rank)});
}

static void add_pcie(struct inventory *inventory, const char *which, const struct pcie_state *pcie,
                     struct finding part)
{
    if (pcie->text && !pcie->degraded)
        add_fact(inventory, which,
                 (struct fact){0, "the link", cluster_text(inventory->verdict->cluster, pcie->text),
                               pcie->bytes_per_second, part});
}

/* Where the user has named ports, no others count. Of its plain interfaces, a host has many that
 * come and go, so only those count that have a name which some link used. */
static bool is_on_trial(const struct inventory *inventory, const struct rank *rank,
                        const struct rank_port *port)
{
    for (size_t i = 0; i < rank->port_count; i++)
        if (rank->ports[i].named)
            return port->named;
    return port->rdma || names_find(&inventory->used_ports,
                                    cluster_text(inventory->verdict->cluster, port->name));
}

/* A loopback stands for a port only where no link takes a cable. A rack's detours no longer do once
 * they are mended. */
static void note_traffic(struct inventory *inventory)
{
    const struct cluster *cluster = inventory->verdict->cluster;
    text_id *last = alloc_zeroed(cluster->rank_count, sizeof *last);
    FOR_EACH_SAMPLE (sample, cluster) {
        enum zone zone = sample_zone(cluster, sample);
        bool needs_port = zone == ZONE_NETWORK || zone == ZONE_RACK || zone == ZONE_LOOPBACK;
        bool tests_port =
            zone == ZONE_LOOPBACK
                ? !inventory->has_cables
                : zone == ZONE_NETWORK &&
                      !(sample->retired && cluster_same_domain(cluster, sample->from, sample->to));
        for (int end = 0; end < 2 && needs_port; end++) {
            unsigned rank = end ? sample->to : sample->from;
            struct host *host = &inventory->hosts[inventory->verdict->fabric.hosts.of[rank]];
            text_id devices =
                sample->devices[end] ? sample->devices[end] : cluster->ranks[rank].nic;
            struct transports names;
            host->has_traffic = true;
            if (!tests_port || devices == last[rank])
                continue;
            names.count = 0;
            transports_add_list(&names, cluster_text(cluster, last[rank] = devices));
            for (size_t i = 0; i < names.count; i++) {
                names_add(&host->used_ports, names.names[i]);
                names_add(&inventory->used_ports, names.names[i]);
            }
        }
    }
    free(last);
}

static void survey_rank(struct inventory *inventory, unsigned number, struct host *host)
{
    struct verdict *verdict = inventory->verdict;
    const struct cluster *cluster = verdict->cluster;
    const struct rank *rank = &cluster->ranks[number];
    FOR_EACH (const struct rank_port, port, rank->ports, rank->port_count) {
        const char *name = cluster_text(cluster, port->name);
        if (is_on_trial(inventory, rank, port) && names_add(&host->ports, name)->uses == 1)
            host->active_ports += port->rdma && !port->down;
        if (!port->compute || port->down || !host->has_traffic || rank->fault ||
            names_find(&host->used_ports, name))
            continue;
        if (host->used_ports.count == 0)
            verdict_leave_open(
                verdict, "no compute port of %s was tested; run again on it%s",
                cluster_host_name(cluster, number),
                inventory->has_cables ? " and on a host that it reaches over the network" : "");
        else
            verdict_leave_open(verdict,
                               "the compute port %s carried nothing; start a rank for each port, "
                               "or name those that count with --nic",
                               name);
    }
    if (rank->pci)
        names_add(&host->gpus, cluster_text(cluster, rank->pci));
    host->ranks_with_gpu += rank->pci != 0;
    host->visible_gpus =
        rank->gpu_count > host->visible_gpus ? rank->gpu_count : host->visible_gpus;
    const char *place = VERDICT_TEXT(verdict, "%u", rank->place);
    struct finding gpu = finding_about(verdict, PART_RANK, number);
    add_pcie(inventory, place, &rank->gpu_pcie, gpu);
    if (!rank->gpu_links || rank->links_down > 0)
        return;
    /* A link that is dead may read as one that was never wired, and a GPU that could not join its
     * rack as one that has none, but not on every host. */
    gpu.switches = SWITCHES_OF_RACK;
    add_fact(inventory, place,
             (struct fact){0, "the number of links", VERDICT_TEXT(verdict, "%u", rank->links_up),
                           rank->links_up, gpu});
    add_fact(inventory, place,
             (struct fact){0, "the GPU", rank->domain ? "in an NVLink rack" : "in no NVLink rack",
                           rank->domain != 0, gpu});
}

/* One name means one port only on hosts that have the same names, which `which` lists. */
static void check_port(struct inventory *inventory, unsigned number, const struct rank_port *port,
                       const char *which)
{
    struct verdict *verdict = inventory->verdict;
    const struct grouping *hosts = &verdict->fabric.hosts;
    struct finding nic = finding_about(verdict, PART_HOST, number);
    nic.part = PART_NIC;
    nic.name = cluster_text(verdict->cluster, port->name);
    bool is_bad = port->down ? port->named : port->pcie.degraded;
    for (unsigned rank = hosts->first[hosts->of[number]]; rank < verdict->cluster->rank_count;
         rank++) {
        if (hosts->of[rank] != hosts->of[number] ||
            rank_nic(&verdict->cluster->ranks[rank]) != port->name)
            continue;
        nic.rank = rank;
        verdict->blamed[rank] |= is_bad ? 1U << ZONE_NETWORK | 1U << ZONE_LOOPBACK : 0;
    }
    if (is_bad && !port->down)
        finding_add(verdict, nic, "it runs at %s", cluster_text(verdict->cluster, port->pcie.text));
    else if (!port->down)
        add_pcie(inventory, which, &port->pcie, nic);
    nic.switches = SWITCHES_OF_NETWORK;
    if (is_bad && port->down)
        finding_add(verdict, nic, "it is down, though --nic or UCX_NET_DEVICES names it");
    else
        add_fact(inventory, which,
                 (struct fact){0, "the port", port->down ? "down" : "active", !port->down, nic});
    if (!port->down && port->gigabits > 0)
        add_fact(inventory, which,
                 (struct fact){0, "the rate", VERDICT_TEXT(verdict, "%g Gb/s", port->gigabits),
                               port->gigabits, nic});
}

/* Many hosts have ports that were never cabled, so one that is down everywhere is no fault. */
static void check_ports(struct inventory *inventory)
{
    struct verdict *verdict = inventory->verdict;
    const struct cluster *cluster = verdict->cluster;
    NAMES(seen);
    NAMES(down);
    NAMES(active);
    STRING(idle);
    for (unsigned number = 0; number < cluster->rank_count; number++) {
        const struct rank *rank = &cluster->ranks[number];
        unsigned host = verdict->fabric.hosts.of[number];
        STRING(list);
        names_join(&inventory->hosts[host].ports, ",", SIZE_MAX, &list);
        if (rank->ucx_version && !rank->retired)
            names_add(&inventory->port_lists, list.text);
        FOR_EACH (const struct rank_port, port, rank->ports, rank->retired ? 0 : rank->port_count) {
            const char *name = cluster_text(cluster, port->name);
            if (!is_on_trial(inventory, rank, port) ||
                names_add_printable(&seen, "%u %s", host, name)->uses > 1)
                continue;
            check_port(inventory, number, port, VERDICT_TEXT(verdict, "%s of %s", name, list.text));
            if (port->rdma && !port->named)
                names_add(port->down ? &down : &active, name);
        }
    }
    for (size_t i = 0; i < down.count; i++)
        if (!names_find(&active, down.items[i]->text))
            string_join(&idle, ", ", "%s", down.items[i]->text);
    if (idle.length > 0)
        verdict_remark(verdict, "%s: down on every host; name the ports that must work with --nic",
                       idle.text);
    verdict->undecided |= idle.length > 0 && active.count == 0;
}

static void check_gpus(struct inventory *inventory, const struct host *host, unsigned rank)
{
    struct verdict *verdict = inventory->verdict;
    struct finding finding = finding_about(verdict, PART_HOST, rank);
    uint64_t expected = verdict->criteria->gpus_per_host;
    size_t count = host->gpus.count > host->visible_gpus ? host->gpus.count : host->visible_gpus;
    const char *why_none = verdict->criteria->why_no_gpu;
    /* Only rank 0 looked for GPUs, so the other hosts may have theirs. */
    if (why_none && expected > 0 && rank == 0)
        finding_add(verdict, finding, "no GPU was found (%s)", why_none);
    else if (why_none && rank == 0)
        verdict_leave_open(verdict, "no GPU was found (%s); give -m host if none is expected",
                           why_none);
    else if (count == 0 && expected > 0 && !why_none && !verdict->cluster->ranks[rank].fault)
        verdict_leave_open(verdict, "--gpus-per-host cannot judge a run that used no GPU; give -m");
    if (count == 0)
        return;
    if (expected > 0 && count != expected)
        finding_add(verdict, finding, "it has %zu GPUs, and --gpus-per-host expects %" PRIu64,
                    count, expected);
    else
        add_count(inventory, "the number of GPUs", rank, count);
    if (expected == 0 && host->ranks_with_gpu > host->gpus.count)
        finding_add(verdict, finding,
                    "its %u ranks share %zu GPUs; if that is meant, give --gpus-per-host %zu",
                    host->ranks_with_gpu, host->gpus.count, host->gpus.count);
    if (count > host->gpus.count &&
        host->ranks_with_gpu == verdict->fabric.hosts.size[verdict->fabric.hosts.of[rank]]) {
        verdict_remark(verdict,
                       "some hosts have more GPUs than ranks, and those GPUs were not tested");
        verdict->undecided |= expected > 0;
    }
}

static int compare_facts(const void *first, const void *second)
{
    const struct fact *a = first, *b = second;
    return a->subject != b->subject ? ORDER_OF(a->subject, b->subject)
           : a->amount != b->amount ? ORDER_OF(b->amount, a->amount)
                                    : ORDER_OF(a->part.rank, b->part.rank);
}

/* The best value is the right one if half have it. Otherwise nothing says which should change. */
static void compare_hosts(struct verdict *verdict, const struct fact *facts, size_t count)
{
    size_t best = 0;
    while (best < count && facts[best].amount == facts->amount)
        best++;
    if (2 * best < count)
        finding_add(verdict, finding_about(verdict, PART_CLUSTER, 0),
                    "the hosts differ: %s%s%s is %s on %s, and %s on %s", facts->property,
                    facts->part.part == PART_NIC ? " of " : "",
                    facts->part.part == PART_NIC ? facts->part.name : "", facts->value,
                    cluster_host_name(verdict->cluster, facts->part.rank), facts[best].value,
                    cluster_host_name(verdict->cluster, facts[best].part.rank));
    FOR_EACH (const struct fact, fact, facts + best, 2 * best < count ? 0 : count - best)
        finding_add(verdict, fact->part, "%s is %s, where on other hosts it is %s", fact->property,
                    fact->value, facts->value);
}

static void remark_on_variety(struct verdict *verdict, const char *what, const struct names *kinds)
{
    STRING(text);
    for (size_t i = 0; kinds->count > 1 && i < kinds->count; i++) {
        string_join(&text, "; ", "%s on ", kinds->items[i]->text);
        hostlist_compress(&kinds->items[i]->members, &text);
    }
    if (text.length > 0)
        verdict_remark(verdict, "the hosts differ in their %s: %s", what, text.text);
}

/* No GPU link joins two partitions of a rack, and nothing says whether that is meant. */
static void check_partitions(struct verdict *verdict)
{
    const struct cluster *cluster = verdict->cluster;
    NAMES(racks);
    FOR_EACH (const struct rank, rank, cluster->ranks, cluster->rank_count) {
        const char *domain = cluster_text(cluster, rank->domain);
        if (rank->domain && !rank->retired) {
            struct name *rack =
                names_add_printable(&racks, "%.*s", (int)strcspn(domain, "."), domain);
            names_add(&names_add(&rack->members, domain)->members,
                      cluster_text(cluster, rank->host));
        }
    }
    for (size_t i = 0; i < racks.count; i++) {
        if (racks.items[i]->members.count == 1)
            continue;
        remark_on_variety(verdict, "NVLink partition", &racks.items[i]->members);
        verdict_leave_open(
            verdict,
            "an NVLink rack is split into partitions; if that is meant, accept each by itself");
    }
}

/* A host that is missing may be in another job, so it is not drained. */
static void check_host_list(struct verdict *verdict, const struct names *present)
{
    struct names missing = hostlist_subtract(verdict->criteria->hosts, present);
    struct names unlisted = hostlist_subtract(present, verdict->criteria->hosts);
    STRING(names);
    for (size_t i = 0; i < missing.count; i++)
        finding_add(verdict,
                    (struct finding){PART_HOST, VERDICT_TEXT(verdict, "%s", missing.items[i]->text),
                                     .rank = NO_RANK},
                    "--hosts expects it, and it has no rank");
    hostlist_compress(&unlisted, &names);
    if (unlisted.count > 0)
        verdict_remark(verdict, "%s took part, and --hosts does not list that", names.text);
    names_release(&unlisted);
    names_release(&missing);
}

void judge_inventory(struct verdict *verdict)
{
    const struct cluster *cluster = verdict->cluster;
    const struct grouping *hosts = &verdict->fabric.hosts;
    struct inventory inventory = {verdict, alloc_zeroed(hosts->count, sizeof(struct host)),
                                  .has_cables = cluster_has_cables(cluster)};
    NAMES(present);
    NAMES(models);
    NAMES(versions);
    note_traffic(&inventory);
    for (unsigned number = 0; number < cluster->rank_count; number++) {
        const struct rank *rank = &cluster->ranks[number];
        const char *host = cluster_text(cluster, rank->host);
        if (rank->retired || !rank->host)
            continue;
        survey_rank(&inventory, number, &inventory.hosts[hosts->of[number]]);
        names_add(&present, host);
        if (rank->gpu_model)
            names_add(&names_add(&models, cluster_text(cluster, rank->gpu_model))->members, host);
        if (rank->ucx_version)
            names_add(&names_add(&versions, cluster_text(cluster, rank->ucx_version))->members,
                      host);
    }
    check_ports(&inventory);
    FOR_EACH (struct host, host, inventory.hosts, hosts->count) {
        unsigned rank = hosts->first[host - inventory.hosts];
        if (!cluster->ranks[rank].retired)
            check_gpus(&inventory, host, rank);
        /* Where hosts have the same ports, the one that is down is named. Else only counts compare.
         */
        if (inventory.port_lists.count > 1 && cluster->ranks[rank].ucx_version &&
            !cluster->ranks[rank].retired)
            add_count(&inventory, "the number of active RDMA ports", rank, host->active_ports);
        names_release(&host->ports);
        names_release(&host->gpus);
        names_release(&host->used_ports);
    }
    if (inventory.fact_count > 0)
        qsort(inventory.facts, inventory.fact_count, sizeof *inventory.facts, compare_facts);
    for (size_t start = 0, end; start < inventory.fact_count; start = end) {
        for (end = start; end < inventory.fact_count &&
                          inventory.facts[end].subject == inventory.facts[start].subject;)
            end++;
        compare_hosts(verdict, inventory.facts + start, end - start);
    }
    remark_on_variety(verdict, "GPUs", &models);
    remark_on_variety(verdict, "UCX", &versions);
    check_partitions(verdict);
    if (verdict->criteria->hosts)
        check_host_list(verdict, &present);
    free(inventory.facts);
    free(inventory.hosts);
    names_release(&inventory.subjects);
    names_release(&inventory.used_ports);
    names_release(&inventory.port_lists);
}
