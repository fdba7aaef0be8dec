/* Which pairs of ranks are measured when. */
#ifndef PERFTEST_CLUSTER_SCHEDULE_H
#define PERFTEST_CLUSTER_SCHEDULE_H

#include "cluster/cluster.h"

enum link_scope {
    LINKS_ALL,
    LINKS_INTRA,
    LINKS_INTER
};

/* Adds the links, round by round, each pair's two directions side by side. No rank is twice in a
 * round. All pairs take N-1 rounds, or N if N is odd. With `sample` above 0, that many rounds are
 * taken, and then only such pairs as are needed to reach every rank. Returns the rounds. */
unsigned schedule_plan(struct cluster *cluster, enum link_scope scope, unsigned sample);

#endif
