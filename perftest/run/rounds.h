/* What the coordinator has the ranks do. */
#ifndef PERFTEST_RUN_ROUNDS_H
#define PERFTEST_RUN_ROUNDS_H

#include "model/spec.h"
#include "run/roster.h"

/* Learns each rank's host, and gives it a GPU and a core. A rank that cannot use the memory gets a
 * fault. Warns of ranks that share a GPU or cannot see each other's. */
bool rounds_place_ranks(struct roster *roster, const struct spec *spec, bool nearest_nic,
                        struct error *error);

/* Measures `count` links at once, `step` apart in `links`; no rank may be in two of them. A link to
 * a rank with a fault stays as planned. Fails only on a signal. */
bool rounds_measure(struct roster *roster, struct link *links, size_t count, size_t step,
                    bool with_latency, struct error *error);

#endif
