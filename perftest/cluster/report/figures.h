/* What the reports say of a run besides its findings. */
#ifndef PERFTEST_CLUSTER_REPORT_FIGURES_H
#define PERFTEST_CLUSTER_REPORT_FIGURES_H

#include "cluster/cluster.h"

struct incast {
    unsigned target, senders;
    double bytes_per_second, least; /* of all senders, and of the slowest */
};

/* Returns how many there are. The caller frees `*incasts`. */
size_t figures_of_incasts(const struct cluster *cluster, struct incast **incasts);
/* The transports that carried any link, each once. */
struct names figures_of_transports(const struct cluster *cluster);

#endif
