/* Finds the host, GPU, NIC and CPUs of each rank of an acceptance run. */
#ifndef PERFTEST_CLUSTER_REGISTRATION_H
#define PERFTEST_CLUSTER_REGISTRATION_H

#include "cluster/members.h"
#include "model/spec.h"

/* Learns each rank's host, and gives it a GPU and a core. A rank that cannot use the memory gets a
 * fault. Warns of ranks that share a GPU or cannot see each other's. */
bool registration_run(struct members *members, const struct spec *spec, bool nearest_nic,
                      struct error *error);

#endif
