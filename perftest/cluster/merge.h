/* Joins acceptance runs, so that the retest of repaired nodes completes the first run. */
#ifndef PERFTEST_CLUSTER_MERGE_H
#define PERFTEST_CLUSTER_MERGE_H

#include "cluster/judge/criteria.h"

/* A rank is known by its host and place. What `later` says of a rank or link replaces what
 * `cluster` said, except that a link which it did not measure keeps its figures. If that link was
 * bad through a host, NIC or rank that `later` has measured again, it no longer counts. */
bool cluster_merge(struct cluster *cluster, const struct cluster *later,
                   const struct criteria *criteria, struct error *error);

#endif
