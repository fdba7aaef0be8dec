/* Fills a cluster from the world, and is the campaign's instrument. */
#include "adapter.h"

#include "accept/campaign/campaign.h"
#include "accept/judge/judge.h"
#include "accept/merge.h"
#include "accept/schedule.h"
#include "base/alloc.h"
#include "model/device_counter.h"
#include "report/accept/record.h"
#include "score.h"

#include <stdlib.h>

struct run {
    struct world *world;
    struct cluster cluster;
    unsigned members[WORLD_RANKS_MAX]; /* by rank of the run: its rank in the world */
    uint64_t turns;
};

static struct pcie_state take_pcie(struct cluster *cluster, const struct world_pcie *pcie)
{
    return (struct pcie_state){cluster_intern(cluster, pcie->text),
                               cluster_intern(cluster, pcie->address), (float)pcie->rate,
                               pcie->is_degraded};
}

static void take_rank(struct cluster *cluster, const struct world_rank *report, struct rank *rank)
{
    rank->host = cluster_intern(cluster, report->host);
    rank->pci = cluster_intern(cluster, report->pci);
    rank->nic = cluster_intern(cluster, report->ports[report->own_port].name);
    rank->leaf = cluster_intern(cluster, report->leaf);
    rank->place = (uint16_t)report->place;
    rank->ucx_version = cluster_intern(cluster, report->ucx_version);
    rank->gpu_model = cluster_intern(cluster, report->gpu_model);
    rank->gpu_links = cluster_intern(cluster, report->link_kind);
    rank->domain = cluster_intern(cluster, report->domain);
    rank->links_up = report->links_up;
    rank->links_down = report->links_down;
    rank->numa_node = report->socket;
    rank->gpu_count = report->gpu_count;
    rank->gpu_pcie = take_pcie(cluster, &report->pcie);
    rank->seconds = (float)report->seconds;
    rank->ports = alloc_zeroed(report->port_count, sizeof *rank->ports);
    FOR_EACH (const struct world_port, port, report->ports, report->port_count)
        rank->ports[rank->port_count++] =
            (struct rank_port){cluster_intern(cluster, port->name),
                               .rdma = true,
                               .down = port->is_down,
                               .compute = (size_t)(port - report->ports) == report->own_port,
                               .gigabits = (float)(port->rate * 8e-9),
                               .pcie = take_pcie(cluster, &port->pcie)};
    rank->counters = alloc_zeroed(COUNT_OF(report->counters), sizeof *rank->counters);
    FOR_EACH (const struct world_counter, counter, report->counters, report->counter_count)
        if (counter_is_of_port(counter->name))
            rank->counters[rank->counter_count++] =
                (struct counter_rise){cluster_intern(cluster, counter->name), counter->rise, 0};
}

static void take_flow(struct cluster *cluster, const struct world_flow *flow, struct sample *link)
{
    link->state = flow->has_failed ? LINK_FAILED : LINK_MEASURED;
    if (flow->has_failed) {
        link->reason = cluster_intern(cluster, "the peer cannot be reached");
        return;
    }
    link->transports = cluster_intern(cluster, flow->transports);
    link->staging = flow->is_staged ? STAGING_STAGED : STAGING_DIRECT;
    link->kind = cluster_intern(cluster, flow->kind);
    link->width = flow->has_width ? (uint16_t)(flow->width + 1) : 0;
    for (int end = 0; end < 2; end++)
        link->devices[end] = cluster_intern(cluster, flow->devices[end]);
    link->speed = (struct speed){(float)flow->bytes_per_second, (float)flow->latency};
    link->ceiling = (float)flow->ceiling;
    link->stall = (float)flow->stall;
    link->counter = cluster_intern(cluster, flow->counter);
    link->retransmissions = flow->retransmissions;
}

static bool measure(void *context, const struct turn *turn, struct error *error)
{
    struct run *run = context;
    struct world_flow *flows = alloc_zeroed(turn->count + 1, sizeof *flows);
    enum sample_test test = turn->samples->test;
    (void)error;
    for (size_t i = 0; i < turn->count; i++) {
        flows[i].from = test == TEST_COPY_TO_GPU || test == TEST_HOST_TO_ALL
                            ? WORLD_HOST_MEMORY
                            : run->members[turn->samples[i].from];
        flows[i].to =
            test == TEST_COPY_FROM_GPU ? WORLD_HOST_MEMORY : run->members[turn->samples[i].to];
    }
    world_measure(run->world, flows, turn->count);
    for (size_t i = 0; i < turn->count; i++)
        take_flow(&run->cluster, &flows[i], &turn->samples[i]);
    run->turns++;
    free(flows);
    return true;
}

static bool is_planned(const void *cluster, unsigned from, unsigned to)
{
    return cluster_find(cluster, &(struct sample){(uint16_t)from, (uint16_t)to,
                                                  .test = TEST_ROUND}) != NO_SAMPLE;
}

static void require(bool succeeded, const struct error *error)
{
    if (!succeeded) {
        fprintf(stderr, "fabrics: %s\n", error->text);
        exit(4);
    }
}

/* A first run has no `hosts`, and takes them all. */
static void run_campaign(struct run *run, const bool *hosts, unsigned sample,
                         const struct criteria *criteria)
{
    struct world *world = run->world;
    struct cluster *cluster = &run->cluster;
    struct output_file no_records = {0};
    struct error error;
    for (unsigned rank = 0; rank < world->ranks; rank++) {
        struct world_rank report;
        unsigned number = cluster->rank_count;
        if (hosts && !hosts[world_host(world, rank)])
            continue;
        run->members[number] = rank;
        world_describe_rank(world, rank, &report);
        cluster_reserve_ranks(cluster, number + 1);
        take_rank(cluster, &report, &cluster->ranks[number]);
    }
    struct campaign campaign = {{world->is_rail_only ? LINKS_INTRA | LINKS_RAIL : LINKS_ALL,
                                 .sample = sample, .has_gpus = true},
                                cluster,
                                criteria,
                                {run, measure, NULL},
                                .records = &no_records};
    campaign_plan(&campaign);
    if (!hosts)
        world_place_links(world, is_planned, cluster);
    require(campaign_run(&campaign, &error), &error);
    campaign_release(&campaign);
}

static json_t *judge(const struct cluster *cluster, const struct criteria *criteria)
{
    struct verdict verdict;
    judge_cluster(cluster, criteria, &verdict);
    json_t *record = verdict_record(&verdict);
    verdict_release(&verdict);
    return record;
}

json_t *adapter_accept(struct world *world, unsigned sample, uint64_t *turns)
{
    struct criteria criteria = {.tolerances = {0.2, 1}, .oversubscription = world->stated_ratio};
    struct run first = {.world = world}, retest = {.world = world};
    criteria.limits[REACH_INTRA][LINK_BANDWIDTH] = world->limits[WORLD_INTRA];
    criteria.limits[REACH_INTER][LINK_BANDWIDTH] = world->limits[WORLD_INTER];
    criteria.copy_limit = world->limits[WORLD_COPY];
    cluster_init(&first.cluster);
    run_campaign(&first, NULL, sample, &criteria);
    json_t *record = judge(&first.cluster, &criteria);
    if (world->repair) {
        bool hosts[WORLD_RANKS_MAX];
        struct error error;
        score_mark_blamed(world, record, hosts);
        world_repair(world, hosts);
        cluster_init(&retest.cluster);
        cluster_copy_texts(&retest.cluster, &first.cluster);
        run_campaign(&retest, hosts, sample, &criteria);
        require(cluster_merge(&first.cluster, &retest.cluster, &criteria, &error), &error);
        cluster_release(&retest.cluster);
        json_decref(record);
        record = judge(&first.cluster, &criteria);
    }
    *turns += first.turns + retest.turns;
    cluster_release(&first.cluster);
    return record;
}
