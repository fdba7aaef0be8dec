/* The kinds of part that can be at fault, and which samples pass through each. */
#include "accept/judge/stages.h"

#include <stddef.h>

const char *const part_names[PART_COUNT] = {"cluster", "paths", "switch", "rack", "rail",
                                            "host",    "nic",   "rank",   "link"};

#define GROUPS(name) offsetof(struct fabric, name)
#define NETWORK (1U << ZONE_NETWORK)
#define ANY_ZONE ((1U << ZONE_COUNT) - 1)

/* Of two kinds that hold the same samples, the earlier is named. */
static const struct kind {
    enum part part;
    unsigned zones;
    size_t groups;
    size_t crossing; /* it holds only samples from one of these groups to another */
} kinds[KIND_COUNT] = {
    [KIND_CLUSTER] = {PART_CLUSTER, ANY_ZONE, GROUPS(all), 0},
    [KIND_CLASS] = {PART_CLUSTER, ANY_ZONE, GROUPS(all), 0},
    [KIND_ACROSS_RAILS] = {PART_CLUSTER, NETWORK, GROUPS(all), GROUPS(rails)},
    [KIND_PATHS] = {PART_PATHS, NETWORK, GROUPS(all), GROUPS(leaves)},
    [KIND_PARENT] = {PART_SWITCH, NETWORK, GROUPS(parents), GROUPS(parents)},
    [KIND_UPLINK] = {PART_SWITCH, NETWORK, GROUPS(leaves), GROUPS(leaves)},
    [KIND_RACK] = {PART_RACK, GPU_LINK_ZONES, GROUPS(racks), 0},
    [KIND_RAIL] = {PART_RAIL, NETWORK, GROUPS(rails), 0},
    [KIND_NIC] = {PART_NIC, NETWORK, GROUPS(nics), 0},
    [KIND_HOST] = {PART_HOST, ANY_ZONE, GROUPS(hosts), 0},
    [KIND_RANK] = {PART_RANK, ~(1U << ZONE_LOOPBACK | 1U << ZONE_NODE), GROUPS(ranks), 0},
    [KIND_LEAF] = {PART_SWITCH, NETWORK, GROUPS(leaves), 0},
    [KIND_LEAF_RAIL] = {PART_SWITCH, NETWORK, GROUPS(leaf_rails), 0},
    [KIND_ROUTE] = {PART_SWITCH, NETWORK, GROUPS(nics), GROUPS(leaves)},
    [KIND_RAIL_PATHS] = {PART_PATHS, NETWORK, GROUPS(rails), GROUPS(leaves)},
};

static const struct grouping *grouping_at(const struct verdict *verdict, size_t offset)
{
    return (const void *)((const char *)&verdict->fabric + offset);
}

enum part parts_kind_of(enum cause_kind kind)
{
    return kinds[kind].part;
}

size_t parts_count(const struct verdict *verdict, enum cause_kind kind)
{
    return kind == KIND_CLASS ? verdict->classes.count
                              : grouping_at(verdict, kinds[kind].groups)->count;
}

void parts_of(const struct verdict *verdict, enum cause_kind kind, enum zone zone,
              const struct sample *sample, uint32_t parts[2])
{
    const struct fabric *fabric = &verdict->fabric;
    const struct kind *row = &kinds[kind];
    parts[0] = parts[1] = NO_PART;
    if (!(row->zones >> zone & 1) || (row->part < PART_HOST && fabric->known_hosts < 2) ||
        (row->part == PART_SWITCH && fabric->leaves.count < 2) ||
        (row->part == PART_RACK && fabric->racks.size[fabric->racks.of[sample->from]] <=
                                       fabric->hosts.size[fabric->hosts.of[sample->from]]) ||
        (row->part == PART_RAIL && fabric->rails.count < 2) ||
        (row->crossing && !grouping_parts(grouping_at(verdict, row->crossing), sample)))
        return;
    /* A class that only a wrong path has made is no part. */
    if (kind == KIND_CLASS) {
        if (sample->state == LINK_MEASURED && !grade_has(grade_of(verdict, sample), SYMPTOM_PATH))
            parts[0] = parts[1] = grade_of(verdict, sample)->class;
        return;
    }
    for (int end = kind == KIND_ROUTE; end < 2; end++) {
        unsigned rank = end ? sample->to : sample->from;
        bool shares_leaf = fabric->leaves.size[fabric->leaves.of[rank]] >
                           fabric->hosts.size[fabric->hosts.of[rank]];
        if ((kind != KIND_LEAF && kind != KIND_LEAF_RAIL) || (shares_leaf && fabric->knows_leaves))
            parts[end] = grouping_at(verdict, row->groups)->of[rank];
    }
}

uint32_t parts_rank_of(const struct verdict *verdict, const struct cause *cause)
{
    const struct kind *row = &kinds[cause->kind];
    return row->part <= PART_PATHS ? NO_RANK
                                   : grouping_at(verdict, row->groups)->first[cause->part];
}

bool cause_holds(const struct verdict *verdict, const struct cause *cause,
                 const struct sample *sample)
{
    uint32_t parts[2];
    if (grade_of(verdict, sample)->zone != cause->zone)
        return false;
    parts_of(verdict, cause->kind, cause->zone, sample, parts);
    return (cause->ways & WAY_OUT && parts[0] == cause->part) ||
           (cause->ways & WAY_IN && parts[1] == cause->part);
}

bool verdict_dooms(const struct verdict *verdict, const struct sample *sample)
{
    FOR_EACH (const struct cause, cause, verdict->causes, verdict->cause_count)
        if (cause->symptom == SYMPTOM_BROKEN && cause->good == 0 && cause->bad >= TRIES &&
            cause->kind != KIND_CLUSTER && cause_holds(verdict, cause, sample))
            return true;
    return false;
}
