/* Has the ranks of an acceptance run measure links. */
#ifndef PERFTEST_CLUSTER_ROUNDS_H
#define PERFTEST_CLUSTER_ROUNDS_H

#include "cluster/members.h"

/* Measures `count` links at once, `step` apart in `links`; no rank may be in two of them. A link to
 * a rank with a fault stays as planned. Fails only on a signal. */
bool rounds_measure(struct members *members, struct link *links, size_t count, size_t step,
                    bool with_latency, struct error *error);

#endif
