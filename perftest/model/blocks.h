/* Where the blocks of a transfer lie. Both sides work that out from the spec alone.
 *
 * A pool is cut into slots of one block. A placement is a choice of distinct slots in each pool,
 * and successive transfers go round a fixed number of placements. */
#ifndef PERFTEST_MODEL_BLOCKS_H
#define PERFTEST_MODEL_BLOCKS_H

#include "model/spec.h"

struct block_layout {
    enum block_order order;
    uint64_t count, size; /* of the blocks in a transfer */
    uint64_t slots;
    uint64_t placements;
};

/* For a spec that has passed spec_validate() and spec_check_fit(). */
struct block_layout block_layout_of(const struct spec *spec);

/* Writes the offsets of a placement's blocks in the client's pool (SEND) or the server's. */
void block_layout_place(const struct block_layout *layout, enum direction pool, uint64_t placement,
                        uint64_t *offsets);

/* About what a thread needs beside its pools, for our lists and for UCX's requests. */
double block_layout_overhead(const struct spec *spec, enum role role);

#endif
