/* Judges each link of a cluster: against limits, against a baseline, or else against its peers.
 *
 * All links between hosts are peers. Within a host, healthy links can differ fourfold, so a link's
 * peers are the same pair of GPUs on the other hosts. Where there are none, the host's links are
 * held against each other, which can show that they agree but not which is wrong. */
#ifndef PERFTEST_CLUSTER_LINK_CHECK_H
#define PERFTEST_CLUSTER_LINK_CHECK_H

#include "cluster/cluster.h"

enum reach {
    REACH_INTRA,
    REACH_INTER
};
enum link_metric {
    LINK_BANDWIDTH,
    LINK_LATENCY,
    LINK_METRIC_COUNT
};

struct link_criteria {
    double limits[2][LINK_METRIC_COUNT];  /* by reach; 0 if there is none */
    double tolerances[LINK_METRIC_COUNT]; /* how far a link may trail its baseline or peers */
    struct path_demands path;
    const struct cluster *baseline; /* or NULL */
};

enum flaw {
    FLAW_BANDWIDTH = 1 << LINK_BANDWIDTH,
    FLAW_LATENCY = 1 << LINK_LATENCY,
    FLAW_TRANSPORT = 1 << 2,
    FLAW_FAILED = 1 << 3,
    FLAW_UNMEASURED = 1 << 4,
    FLAW_DISAGREES = 1 << 5, /* with other links, and nothing says which is right */
    FLAW_UNJUDGED = 1 << 6,  /* its speed has no limit, baseline or peer */
    FLAW_PATH = 1 << 7,      /* against --require-transport or --require-direct */
};

#define FLAWS_UNDECIDED (FLAW_DISAGREES | FLAW_UNJUDGED)

enum basis {
    BASIS_NONE,
    BASIS_LIMIT,
    BASIS_BASELINE,
    BASIS_PEERS
};

#define NO_LINK UINT32_MAX

struct assessment {
    uint8_t flaws;
    bool in_baseline;
    uint8_t bases[LINK_METRIC_COUNT];  /* enum basis */
    float expected[LINK_METRIC_COUNT]; /* what that basis says */
    text_id usual_transports;
    uint32_t reference_link; /* a link to retest it against, or NO_LINK */
};

/* One for each link; the caller frees the array. A retest's figures replace the first ones. */
struct assessment *link_check_all(const struct cluster *cluster,
                                  const struct link_criteria *criteria);

/* Whether a retest so far already matches both what was expected and its reference. */
bool link_retest_clears(const struct link *link, const struct assessment *assessment,
                        const struct link_criteria *criteria);

static inline enum reach link_reach(const struct cluster *cluster, const struct link *link)
{
    return cluster_same_host(cluster, link->from, link->to) ? REACH_INTRA : REACH_INTER;
}

static inline double speed_of(const struct speed *speed, enum link_metric metric)
{
    return metric == LINK_BANDWIDTH ? speed->bytes_per_second : speed->latency;
}

/* Appends "; " and a reason for each demand that the link's path does not meet. */
void link_check_path(const struct cluster *cluster, const struct link *link,
                     const struct path_demands *demands, char *misses, size_t size);

/* The figure that counts: the retest's if there is one. 0 if there is none. */
double link_figure(const struct link *link, enum link_metric metric);

#endif
