/* Judges by its peers each link that has no limit or baseline. link_check.h defines the peers. */
#ifndef PERFTEST_CLUSTER_OUTLIERS_H
#define PERFTEST_CLUSTER_OUTLIERS_H

#include "cluster/expectation.h"

void outliers_check(struct link_check *check);

#endif
