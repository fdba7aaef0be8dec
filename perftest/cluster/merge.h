/* Joins acceptance runs, so that the retest of repaired nodes completes the first run. */
#ifndef PERFTEST_CLUSTER_MERGE_H
#define PERFTEST_CLUSTER_MERGE_H

#include "cluster/cluster.h"

/* A rank is known by its host and place. What `later` says of a rank or link replaces what
 * `cluster` said, except that a link which it did not measure keeps its figures. */
bool cluster_merge(struct cluster *cluster, const struct cluster *later, struct error *error);

#endif
