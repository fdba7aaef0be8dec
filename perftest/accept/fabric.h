/* The shape of a cluster: which ranks share a host, a NIC, a rail or a switch. */
#ifndef PERFTEST_ACCEPT_FABRIC_H
#define PERFTEST_ACCEPT_FABRIC_H

#include "accept/cluster.h"
#include "base/string.h"

/* Groups are numbered in the order of their first ranks. */
struct grouping {
    unsigned count;
    unsigned *of;           /* by rank */
    unsigned *first, *size; /* by group: its first rank, and how many it has */
};

struct fabric {
    const struct cluster *cluster;
    struct grouping all, ranks, hosts;
    struct grouping nics;            /* a rank whose devices are not known has one to itself */
    struct grouping slots;           /* NICs that a PCIe link cannot feed all at once are one */
    struct grouping rails;           /* by the lowest place on the host that has the same NIC */
    struct grouping leaves, parents; /* one group, unless every rank's switch is known */
    /* By NVLink domain. Beside racks, the GPUs that have joined none may all be of one more. Any
     * other host is by itself. */
    struct grouping racks;
    struct grouping leaf_rails; /* the NICs of one rail under one leaf */
    bool knows_leaves;          /* the ranks have named their switches */
    unsigned known_hosts;       /* without those of ranks that never arrived */
    bool leaves_inferred;       /* from the figures, since no switch is known */
    char **inferred_names;      /* by leaf */
};

void fabric_init(struct fabric *fabric, const struct cluster *cluster);
void fabric_release(struct fabric *fabric);

/* Puts the ranks with equal `keys` together, in place of the groups that it had. */
void grouping_set(struct grouping *grouping, const uint32_t *keys, unsigned rank_count);

static inline bool grouping_parts(const struct grouping *grouping, const struct sample *sample)
{
    return grouping->of[sample->from] != grouping->of[sample->to];
}

/* Where other samples of its turn may have slowed a sample down. */
enum company {
    COMPANY_NONE,
    COMPANY_ON_CPUS, /* of a machine that has fewer than ranks */
    COMPANY_ON_HOST,
    COMPANY_ON_NETWORK,
    COMPANY_ON_UPLINK,
    COMPANY_COUNT
};

/* A place where samples meet: a host's inside, or one direction of its network or of an uplink. */
struct junction {
    size_t number; /* below JUNCTIONS_A_RANK times the number of ranks */
    enum company company;
};
#define JUNCTIONS_A_RANK 8
#define UNSEEN_JUNCTION 7

/* Gives those on the sample's way, with the farthest from its hosts last, and returns how many. */
size_t fabric_junctions(const struct fabric *fabric, const struct sample *sample,
                        struct junction junctions[JUNCTIONS_A_RANK]);

/* The port of this name among the rank's, or NULL. */
const struct rank_port *rank_find_port(const struct rank *rank, text_id name);

/* The number by which a rail is shown. */
unsigned fabric_rail_number(const struct fabric *fabric, unsigned rank);
/* Takes the ranks with equal `keys` to be under one leaf switch, whose name is not known. */
void fabric_infer_leaves(struct fabric *fabric, const uint32_t *keys);
/* Appends the hosts under a leaf, as in "gpu[01-04]". */
void fabric_list_hosts(const struct fabric *fabric, unsigned leaf, struct string *text);
/* The name of the rank's leaf switch. One that was inferred is called "above gpu[01-04]". */
const char *fabric_leaf_name(const struct fabric *fabric, unsigned rank);

#endif
