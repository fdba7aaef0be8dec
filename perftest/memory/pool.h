/* The pool that a block transfer writes to, and the check of both its blocks and its gaps.
 *
 * The source's pool holds one pattern from end to end, so a block's bytes tell where it came from.
 * The target's holds another, with poison where the blocks are to land. */
#ifndef PERFTEST_MEMORY_POOL_H
#define PERFTEST_MEMORY_POOL_H

#include "memory/payload.h"

struct landing {
    uint64_t offset, source_offset;
    uint64_t block; /* its number in the transfer */
};

struct target_pool {
    const struct memory *memory;
    char *address;
    uint64_t size;
    uint64_t source_seed, gap_seed;
    const struct landing *landings; /* by rising offset */
    uint64_t block_count, block_size;
    struct counters *counters; /* as in struct payload */
};

bool pool_poison(const struct target_pool *pool, struct error *error);
/* A mismatch is STATUS_CHECK_FAILED, and names the block or the gap. */
bool pool_compare(const struct target_pool *pool, struct error *error);

#endif
