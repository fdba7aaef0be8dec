/* Groups the ranks by what they have told of themselves. */
#include "accept/fabric.h"

#include "base/alloc.h"
#include "base/hostlist.h"
#include "base/text.h"

#include <stdlib.h>

static void grouping_release(struct grouping *grouping)
{
    free(grouping->of);
    free(grouping->first);
    free(grouping->size);
}

void grouping_set(struct grouping *grouping, const uint32_t *keys, unsigned rank_count)
{
    uint32_t greatest = 0;
    for (unsigned rank = 0; rank < rank_count; rank++)
        greatest = keys[rank] > greatest ? keys[rank] : greatest;
    unsigned *numbers = alloc_zeroed((size_t)greatest + 1, sizeof *numbers); /* plus 1 */
    grouping_release(grouping);
    *grouping = (struct grouping){0, alloc_zeroed(rank_count, sizeof(unsigned)),
                                  alloc_zeroed(rank_count, sizeof(unsigned)),
                                  alloc_zeroed(rank_count, sizeof(unsigned))};
    for (unsigned rank = 0; rank < rank_count; rank++) {
        if (!numbers[keys[rank]]) {
            grouping->first[grouping->count] = rank;
            numbers[keys[rank]] = ++grouping->count;
        }
        grouping->size[grouping->of[rank] = numbers[keys[rank]] - 1]++;
    }
    free(numbers);
}

static uint32_t root_of(const uint32_t *parents, uint32_t rank)
{
    while (parents[rank] != rank)
        rank = parents[rank];
    return rank;
}

/* Ranks of one host count as sharing a NIC if they have any device in common. */
static void join_sharers(const struct fabric *fabric, uint32_t *keys)
{
    const struct cluster *cluster = fabric->cluster;
    struct names seen = {0};
    uint32_t *first_users = NULL;
    size_t device_count = 0;
    for (uint32_t rank = 0; rank < cluster->rank_count; rank++) {
        struct transports devices;
        devices.count = 0;
        transports_add_list(&devices, cluster_text(cluster, rank_nic(&cluster->ranks[rank])));
        keys[rank] = rank;
        for (size_t i = 0; i < devices.count; i++) {
            const struct name *device =
                names_add_printable(&seen, "%u %s", fabric->hosts.of[rank], devices.names[i]);
            if (device->number >= device_count) {
                first_users = alloc_grow(first_users, device_count++, sizeof *first_users);
                first_users[device->number] = rank;
            }
            keys[root_of(keys, rank)] = root_of(keys, first_users[device->number]);
        }
    }
    for (uint32_t rank = 0; rank < cluster->rank_count; rank++)
        keys[rank] = root_of(keys, rank);
    free(first_users);
    names_release(&seen);
}

const struct rank_port *rank_find_port(const struct rank *rank, text_id name)
{
    FOR_EACH (const struct rank_port, port, rank->ports, rank->port_count)
        if (port->name == name)
            return port;
    return NULL;
}

/* The first rank of the same host whose port hangs on the same PCIe link, if that link is narrower
 * than the two ports together. */
static unsigned first_on_slot(const struct fabric *fabric, unsigned number)
{
    const struct rank *ranks = fabric->cluster->ranks;
    const struct rank_port *own = rank_find_port(&ranks[number], rank_nic(&ranks[number]));
    for (unsigned other = fabric->hosts.first[fabric->hosts.of[number]];
         own && own->pcie.bridge && other < number; other++) {
        const struct rank_port *port = fabric->hosts.of[other] == fabric->hosts.of[number]
                                           ? rank_find_port(&ranks[other], rank_nic(&ranks[other]))
                                           : NULL;
        if (port && port->pcie.bridge == own->pcie.bridge &&
            (port->gigabits + own->gigabits) * 1e9 / 8 > own->pcie.bytes_per_second)
            return other;
    }
    return number;
}

size_t fabric_junctions(const struct fabric *fabric, const struct sample *sample,
                        struct junction junctions[JUNCTIONS_A_RANK])
{
    const struct grouping *tiers[] = {&fabric->hosts, &fabric->leaves, &fabric->parents};
    const struct rank *ranks = fabric->cluster->ranks;
    const size_t host = fabric->hosts.of[sample->from];
    size_t count = 0;
    if (sample_zone(fabric->cluster, sample) != ZONE_NETWORK) {
        junctions[count++] = (struct junction){JUNCTIONS_A_RANK * host + 6, COMPANY_ON_HOST};
        return count;
    }
    /* Any two samples may share a switch that is not known, or CPUs that are too few. */
    if (!fabric->knows_leaves)
        junctions[count++] = (struct junction){UNSEEN_JUNCTION, COMPANY_ON_NETWORK};
    else if (ranks[sample->from].oversubscribed || ranks[sample->to].oversubscribed)
        junctions[count++] = (struct junction){UNSEEN_JUNCTION, COMPANY_ON_CPUS};
    for (size_t tier = 0; fabric->knows_leaves && tier < 3 && grouping_parts(tiers[tier], sample);
         tier++) {
        for (size_t end = 0; end < 2; end++) {
            size_t group = tiers[tier]->of[end ? sample->to : sample->from];
            junctions[count++] = (struct junction){JUNCTIONS_A_RANK * group + 2 * tier + end,
                                                   tier ? COMPANY_ON_UPLINK : COMPANY_ON_NETWORK};
        }
    }
    return count;
}

unsigned fabric_rail_number(const struct fabric *fabric, unsigned rank)
{
    return fabric->cluster->ranks[fabric->nics.first[fabric->nics.of[rank]]].place;
}

/* A rank that never arrived is put with the first that did, so that it makes no switch of its own.
 */
static void group_by_switch(struct fabric *fabric, uint32_t *keys)
{
    const struct cluster *cluster = fabric->cluster;
    const struct rank *stand_in = NULL;
    bool known = true;
    FOR_EACH (const struct rank, rank, cluster->ranks, cluster->rank_count) {
        stand_in = !stand_in && rank->leaf ? rank : stand_in;
        known &= rank->leaf || rank->fault || !rank->host;
    }
    fabric->knows_leaves = known && stand_in;
    for (int tier = 0; tier < 2; tier++) {
        for (unsigned number = 0; number < cluster->rank_count; number++) {
            const struct rank *rank =
                cluster->ranks[number].leaf ? &cluster->ranks[number] : stand_in;
            keys[number] = !known || !rank ? 0 : tier == 0 ? rank->leaf : rank->parent;
        }
        grouping_set(tier == 0 ? &fabric->leaves : &fabric->parents, keys, cluster->rank_count);
    }
    NAMES(pairs);
    for (unsigned rank = 0; rank < cluster->rank_count; rank++)
        keys[rank] = (uint32_t)names_add_printable(&pairs, "%u %u", fabric->leaves.of[rank],
                                                   fabric->rails.of[rank])
                         ->number;
    grouping_set(&fabric->leaf_rails, keys, cluster->rank_count);
}

void fabric_init(struct fabric *fabric, const struct cluster *cluster)
{
    unsigned count = cluster->rank_count, hostless = 0;
    uint32_t *keys = alloc_zeroed(count, sizeof *keys);
    *fabric = (struct fabric){.cluster = cluster};
    grouping_set(&fabric->all, keys, count);
    for (unsigned rank = 0; rank < count; rank++)
        keys[rank] = rank;
    grouping_set(&fabric->ranks, keys, count);
    for (unsigned rank = 0; rank < count; rank++)
        keys[rank] = cluster->ranks[rank].host ? count + cluster->ranks[rank].host : hostless++;
    grouping_set(&fabric->hosts, keys, count);
    fabric->known_hosts = fabric->hosts.count - hostless;
    bool has_racks = false;
    FOR_EACH (const struct rank, rank, cluster->ranks, count)
        has_racks |= rank->domain != 0;
    for (unsigned rank = 0; rank < count; rank++)
        keys[rank] = cluster->ranks[rank].domain || (has_racks && cluster->ranks[rank].gpu_links)
                         ? count + cluster->ranks[rank].domain
                         : fabric->hosts.of[rank];
    grouping_set(&fabric->racks, keys, count);
    join_sharers(fabric, keys);
    grouping_set(&fabric->nics, keys, count);
    for (unsigned rank = 0; rank < count; rank++)
        keys[rank] = fabric->nics.of[first_on_slot(fabric, rank)];
    grouping_set(&fabric->slots, keys, count);
    for (unsigned rank = 0; rank < count; rank++)
        keys[rank] = fabric_rail_number(fabric, rank);
    grouping_set(&fabric->rails, keys, count);
    group_by_switch(fabric, keys);
    free(keys);
}

void fabric_release(struct fabric *fabric)
{
    struct grouping *groupings[] = {
        &fabric->all,   &fabric->ranks,  &fabric->hosts,   &fabric->nics,       &fabric->slots,
        &fabric->rails, &fabric->leaves, &fabric->parents, &fabric->leaf_rails, &fabric->racks};
    for (unsigned leaf = 0; fabric->leaves_inferred && leaf < fabric->leaves.count; leaf++)
        free(fabric->inferred_names[leaf]);
    free((void *)fabric->inferred_names);
    for (size_t i = 0; i < COUNT_OF(groupings); i++)
        grouping_release(groupings[i]);
}

void fabric_list_hosts(const struct fabric *fabric, unsigned leaf, struct string *text)
{
    struct names hosts = {0};
    for (unsigned rank = fabric->leaves.first[leaf]; rank < fabric->cluster->rank_count; rank++)
        if (fabric->leaves.of[rank] == leaf && fabric->cluster->ranks[rank].host)
            names_add(&hosts, cluster_host_name(fabric->cluster, rank));
    hostlist_compress(&hosts, text);
    names_release(&hosts);
}

void fabric_infer_leaves(struct fabric *fabric, const uint32_t *keys)
{
    grouping_set(&fabric->leaves, keys, fabric->cluster->rank_count);
    fabric->leaves_inferred = true;
    fabric->inferred_names = alloc_zeroed(fabric->leaves.count, sizeof(char *));
    for (unsigned leaf = 0; leaf < fabric->leaves.count; leaf++) {
        STRING(name);
        string_append(&name, "above ");
        fabric_list_hosts(fabric, leaf, &name);
        fabric->inferred_names[leaf] = string_take(&name);
    }
}

const char *fabric_leaf_name(const struct fabric *fabric, unsigned rank)
{
    return fabric->leaves_inferred
               ? fabric->inferred_names[fabric->leaves.of[rank]]
               : cluster_text(fabric->cluster, fabric->cluster->ranks[rank].leaf);
}
