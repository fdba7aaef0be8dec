/* Plans the tests beside the rounds. */
#include "accept/campaign/steps.h"
#include "accept/judge/judge.h"
#include "accept/schedule.h"
#include "base/alloc.h"
#include "base/log.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A leaf with a lower ratio carries all that its ranks can send, within noise. */
#define OVERSUBSCRIBED 1.15
/* However narrow an uplink is, a round is not cut into many more turns than this. */
#define TURNS_A_ROUND_MAX 8
/* With so many flows from each NIC, hashed routes leave no uplink idle. */
#define FLOWS_A_NIC 8

static void add_flow(struct turn *turn, enum sample_test test, unsigned from, unsigned to)
{
    turn_add(turn, (struct sample){(uint16_t)from, (uint16_t)to, .test = (uint8_t)test});
}

/* A turn that was cut short did not have its full load, so none of it is kept. */
static bool run_flows(struct campaign *campaign, struct turn *turn, struct error *error)
{
    bool going = turn->count == 0 || campaign_measure(campaign, turn, error);
    FOR_EACH (const struct sample, flow, turn->samples, going ? turn->count : 0)
        campaign_keep(campaign, flow, NO_SAMPLE);
    free(turn->samples);
    *turn = (struct turn){NULL, 0};
    return going;
}

static bool lacks_devices(const struct fabric *fabric)
{
    for (unsigned rank = 0; rank < fabric->cluster->rank_count; rank++)
        if (!rank_nic(&fabric->cluster->ranks[rank]) &&
            fabric->hosts.size[fabric->hosts.of[rank]] > 1)
            return true;
    return false;
}

/* Finds which ranks share a NIC, and what a healthy link reaches, before turns are cut by that. If
 * ranks turn out to share, they slowed each other, and it is run once more. */
bool loads_survey(struct campaign *campaign, struct error *error)
{
    struct fabric *fabric = &campaign->fabric;
    unsigned count = campaign->cluster->rank_count,
             *partners = alloc_zeroed(count, sizeof *partners);
    struct turn turn = {NULL, 0};
    bool going = true, is_needed = campaign->plan.scope & LINKS_INTER &&
                                   (fabric->leaves.count > 1 || lacks_devices(fabric));
    for (unsigned parity = 0; going && is_needed && parity < 2; parity++) {
        unsigned nics = fabric->nics.count;
        log_status("finding each rank's NIC");
        schedule_neighbours(fabric, 0, partners);
        for (unsigned rank = 0; rank < count; rank++)
            if (partners[rank] > rank)
                add_flow(&turn, TEST_SURVEY, rank, partners[rank]);
        going = run_flows(campaign, &turn, error);
        /* With an odd number of hosts, the last is left over. */
        schedule_neighbours(fabric, 1, partners);
        for (unsigned rank = 0; parity == 0 && rank < count; rank++)
            if (partners[rank] > rank && !(rank_nic(&campaign->cluster->ranks[rank]) &&
                                           rank_nic(&campaign->cluster->ranks[partners[rank]])))
                add_flow(&turn, TEST_SURVEY, rank, partners[rank]);
        going = going && run_flows(campaign, &turn, error);
        fabric_release(fabric);
        fabric_init(fabric, campaign->cluster);
        is_needed = fabric->leaves.count > 1 && fabric->nics.count < nics;
    }
    free(partners);
    return going;
}

/* Lists one rank for each slot of the rail, leaf by leaf, since two that share a slot would load
 * that and not the uplink. Sets `widest` to the most that share a leaf or a rack. */
static unsigned list_senders(const struct fabric *fabric, unsigned rail, unsigned *senders,
                             unsigned *widest)
{
    const struct cluster *cluster = fabric->cluster;
    unsigned count = 0;
    for (unsigned leaf = 0; leaf < fabric->leaves.count; leaf++)
        FOR_EACH (const unsigned, rank, fabric->slots.first, fabric->slots.count)
            if (fabric->leaves.of[*rank] == leaf && fabric->rails.of[*rank] == rail &&
                !cluster->ranks[*rank].fault)
                senders[count++] = *rank;
    *widest = 1;
    for (unsigned i = 1, leaf_run = 1, rack_run = 1; i < count; i++) {
        leaf_run =
            fabric->leaves.of[senders[i]] == fabric->leaves.of[senders[i - 1]] ? leaf_run + 1 : 1;
        rack_run = cluster_same_domain(cluster, senders[i], senders[i - 1]) ? rack_run + 1 : 1;
        *widest = (unsigned)fmax(*widest, fmax(leaf_run, rack_run));
    }
    return count;
}

/* All leaves send and receive at once, along each rail in a ring. That is a shift, which static
 * routes carry without collisions. The ring's step changes with each turn, so that a thin uplink
 * does not always slow the same other leaf. The first two turns have one flow from each NIC. */
bool loads_load_uplinks(struct campaign *campaign, struct error *error)
{
    const struct fabric *fabric = &campaign->fabric;
    unsigned *senders = alloc_zeroed(fabric->slots.count, sizeof *senders);
    unsigned number = campaign->uplink_turns++, flows = number < 2 ? 1 : FLOWS_A_NIC, widest;
    struct turn turn = {NULL, 0};
    log_status("loading the uplinks");
    for (unsigned rail = 0; rail < fabric->rails.count; rail++) {
        unsigned count = list_senders(fabric, rail, senders, &widest);
        unsigned steps = count > 2 * widest ? count - 2 * widest + 1 : 1;
        unsigned first = number < 2 ? number * (steps - 1) : (number - 2) * FLOWS_A_NIC;
        for (unsigned i = 0; i < count * flows; i++) {
            unsigned from = senders[i % count],
                     to = senders[(i + widest + (first + i / count) % steps) % count];
            if (fabric->leaves.of[from] != fabric->leaves.of[to] &&
                !cluster_same_domain(fabric->cluster, from, to))
                add_flow(&turn, TEST_UPLINK, from, to);
        }
    }
    free(senders);
    return run_flows(campaign, &turn, error);
}

/* A leaf in the ring may be held back by its partners' uplinks. Here it sends to and receives from
 * the other leaves while those do nothing else, so that their load is spread thin. That takes
 * at least as many NICs as it has itself. */
bool loads_load_uplink_alone(struct campaign *campaign, unsigned rank, struct error *error)
{
    const struct fabric *fabric = &campaign->fabric;
    unsigned *senders = alloc_zeroed(fabric->slots.count, sizeof *senders),
             *others = alloc_zeroed(fabric->slots.count, sizeof *others);
    unsigned leaf = fabric->leaves.of[rank], next = 0, widest;
    struct turn turn = {NULL, 0};
    log_status("loading one uplink");
    for (unsigned rail = 0; rail < fabric->rails.count; rail++) {
        unsigned count = list_senders(fabric, rail, senders, &widest);
        unsigned own_count = 0, other_count = 0;
        FOR_EACH (const unsigned, sender, senders, count) {
            if (fabric->leaves.of[*sender] == leaf)
                senders[own_count++] = *sender;
            else if (!cluster_same_domain(fabric->cluster, rank, *sender))
                others[other_count++] = *sender;
        }
        for (unsigned i = 0; own_count <= other_count && i < own_count * FLOWS_A_NIC; i++) {
            unsigned own = senders[i / FLOWS_A_NIC], other = others[next++ % other_count];
            add_flow(&turn, TEST_UPLINK, own, other);
            add_flow(&turn, TEST_UPLINK, other, own);
        }
    }
    free(others);
    free(senders);
    return run_flows(campaign, &turn, error);
}

/* Returns whether any uplink is too narrow for all of its leaf's links. */
static bool set_capacities(struct campaign *campaign)
{
    unsigned count = campaign->fabric.leaves.count;
    struct verdict verdict;
    bool is_any_narrow = false;
    campaign_judge(campaign, &verdict);
    campaign->capacities = alloc_resize(campaign->capacities, count, sizeof *campaign->capacities);
    for (unsigned leaf = 0; leaf < count; leaf++) {
        const struct uplink_load *load = uplink_worse_way(
            &verdict.uplinks[verdict.fabric.leaves.of[campaign->fabric.leaves.first[leaf]]]);
        is_any_narrow |= load->ratio >= OVERSUBSCRIBED;
        campaign->capacities[leaf] =
            load->ratio < OVERSUBSCRIBED
                ? UINT_MAX
                : (unsigned)(load->nics / fmin(load->ratio, TURNS_A_ROUND_MAX) + 0.3);
    }
    verdict_release(&verdict);
    return is_any_narrow;
}

/* An uplink that seems narrow may only have had flows hashed onto the same cable. */
bool loads_test_uplinks(struct campaign *campaign, struct error *error)
{
    bool going = true;
    for (int i = 0; going && i < 5 && (i != 2 || set_capacities(campaign)); i++)
        going = loads_load_uplinks(campaign, error);
    if (going && campaign->uplink_turns > 2)
        set_capacities(campaign);
    return going;
}

/* The ranks that follow the target, on other hosts if there are any, and on its rail first. */
static bool add_incast(const struct campaign *campaign, unsigned target, bool *busy,
                       struct turn *turn)
{
    const struct fabric *fabric = &campaign->fabric;
    unsigned count = fabric->cluster->rank_count;
    size_t first = turn->count, wanted = first + campaign->plan.incast;
    const unsigned scopes[] = {
        LINKS_RAIL, LINKS_CROSS,
        fabric->known_hosts > 1 && campaign->plan.scope & LINKS_INTER ? 0 : LINKS_INTRA};
    for (size_t i = 0; i < COUNT_OF(scopes); i++)
        for (unsigned rank = (target + 1) % count; rank != target && turn->count < wanted;
             rank = (rank + 1) % count)
            if (!busy[rank] && !fabric->cluster->ranks[rank].fault &&
                schedule_scope_of(fabric, rank, target) & scopes[i] & campaign->plan.scope)
                add_flow(turn, TEST_INCAST, rank, target);
    if (turn->count < wanted && first > 0) {
        turn->count = first;
        return false;
    }
    for (size_t i = first; i < turn->count; i++)
        busy[turn->samples[i].from] = busy[target] = true;
    return true;
}

/* Every host is a target once, by its first rank. */
bool loads_incast(struct campaign *campaign, struct error *error)
{
    const struct grouping *hosts = &campaign->fabric.hosts;
    unsigned count = campaign->cluster->rank_count;
    bool *done = alloc_zeroed(hosts->count, sizeof *done),
         *busy = alloc_zeroed(count, sizeof *busy), going = true;
    struct turn turn = {NULL, 0};
    for (unsigned next = 0; going && campaign->plan.incast > 0 && next < hosts->count; next++) {
        memset(busy, 0, count * sizeof *busy);
        for (unsigned host = next;
             host < hosts->count && (!campaign->plan.serial || turn.count == 0); host++)
            if (!done[host] && !busy[hosts->first[host]] &&
                !campaign->cluster->ranks[hosts->first[host]].fault)
                done[host] = add_incast(campaign, hosts->first[host], busy, &turn);
        log_status("incast");
        going = run_flows(campaign, &turn, error);
    }
    free(busy);
    free(done);
    return going;
}

static void plan_check(struct campaign *campaign, struct queue *waiting, enum sample_test test,
                       unsigned rank, text_id port)
{
    struct sample check = {(uint16_t)rank, (uint16_t)rank, .test = (uint8_t)test,
                           .devices = {port}};
    queue_add(waiting, (struct wish){.like = cluster_add(campaign->cluster, check)->first});
}

/* Each GPU copies to and from its host, and then the host is loaded as a whole. If the plan says
 * so, each compute port also loops back, from a GPU that is nearest to it. */
bool loads_check_hosts(struct campaign *campaign, struct error *error)
{
    struct cluster *cluster = campaign->cluster;
    const struct grouping *hosts = &campaign->fabric.hosts;
    bool has_gpus = campaign->plan.has_gpus && campaign->plan.scope & LINKS_INTRA, going = true;
    struct queue waiting = {0};
    NAMES(ports);
    for (unsigned number = 0; number < cluster->rank_count; number++) {
        const struct rank *rank = &cluster->ranks[number];
        for (int test = TEST_COPY_TO_GPU; has_gpus && !rank->fault && test <= TEST_COPY_FROM_GPU;
             test++)
            plan_check(campaign, &waiting, test, number, 0);
    }
    for (unsigned host = 0; has_gpus && host < hosts->count; host++)
        for (int test = TEST_ALL_TO_ALL; hosts->size[host] > 1 && test <= TEST_HOST_TO_ALL; test++)
            plan_check(campaign, &waiting, test, hosts->first[host], 0);
    /* These come last, since each ends its rank's measuring process. */
    for (unsigned number = 0; number < cluster->rank_count; number++) {
        const struct rank *rank = &cluster->ranks[number];
        FOR_EACH (const struct rank_port, port, rank->ports, rank->fault ? 0 : rank->port_count)
            if (campaign->plan.loops_back && port->compute && !port->down &&
                names_add_printable(&ports, "%u %u", hosts->of[number], port->name)->uses == 1)
                plan_check(campaign, &waiting, TEST_LOOPBACK, number, port->name);
    }
    while (going && waiting.count > 0) {
        log_status("checking each host: %zu checks to go", waiting.count);
        going = turns_take(campaign, &waiting, TEST_ROUND, error);
    }
    free(waiting.items);
    return going;
}
