/* The smallest explanation of a cluster's bad links: a host, else a rank, else the link itself. */
#ifndef PERFTEST_CLUSTER_LOCALIZE_H
#define PERFTEST_CLUSTER_LOCALIZE_H

#include "cluster/link_check.h"

enum part {
    PART_HOST,
    PART_RANK,
    PART_LINK
};

#define WAY_OUT 1U
#define WAY_IN 2U

struct finding {
    enum part part;
    uint32_t rank, other; /* the host's first rank, the rank, or the link's two ends */
    unsigned ways;        /* WAY_OUT, WAY_IN or both; 0 for a rank that could not take part */
    enum reach reach;
    size_t link_count; /* that it explains */
    uint32_t example;  /* one of those links, or NO_LINK */
    bool both_reaches;
};

struct verdict {
    enum status status;
    const struct link_criteria *criteria;
    struct assessment *assessments;
    struct finding *findings;
    size_t finding_count;
    uint64_t measured, unmeasured; /* the latter without those that a finding explains */
    bool baseline_unmatched;       /* one was given, and has none of these links */
    bool idle_limits[2];           /* by reach: it has a limit of its own, and no link */
    uint64_t unjudged, disagreeing, retested, cleared;
};

void localize_faults(const struct cluster *cluster, const struct link_criteria *criteria,
                     struct verdict *verdict);
void verdict_release(struct verdict *verdict);

#endif
