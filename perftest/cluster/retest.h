/* Which suspects are worth a retest. Retests run one at a time, and one bad host can have tens of
 * thousands of links. A suspect that gets none stands as first measured. */
#ifndef PERFTEST_CLUSTER_RETEST_H
#define PERFTEST_CLUSTER_RETEST_H

#include "cluster/cluster.h"

struct retest_plan {
    const struct cluster *cluster;
    bool *degraded;         /* by rank: a large share of its links are suspects */
    unsigned *host_streaks; /* by host: retests confirmed in a row */
    unsigned streaks[2];    /* the same overall: for links without and with a degraded end */
};

/* `suspects` has a flag for each link. */
void retest_plan_init(struct retest_plan *retest_plan, const struct cluster *cluster,
                      const bool *suspects);
void retest_plan_release(struct retest_plan *retest_plan);

bool retest_plan_wants(const struct retest_plan *retest_plan, const struct link *link);
void retest_plan_note(struct retest_plan *retest_plan, const struct link *link, bool cleared);

#endif
