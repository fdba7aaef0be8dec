/* Walks a pool in whole chunks, since a call into a GPU's runtime for each block would be slow. */
#include "memory/pool.h"

#include <inttypes.h>

struct pool_chunk {
    uint64_t offset;
    size_t size;
    uint64_t first; /* the first landing that does not end before it */
    unsigned char bytes[PAYLOAD_CHUNK_SIZE];
};

/* Start with a zeroed chunk. Returns false at the end of the pool. */
static bool next_chunk(const struct target_pool *pool, uint64_t inversion, struct pool_chunk *chunk)
{
    chunk->offset += chunk->size;
    if (chunk->offset == pool->size)
        return false;
    uint64_t left = pool->size - chunk->offset;
    chunk->size = left < sizeof chunk->bytes ? left : sizeof chunk->bytes;
    uint64_t end = chunk->offset + chunk->size;
    payload_generate(chunk->bytes, pool->gap_seed, 0, chunk->offset, chunk->size);
    while (chunk->first < pool->block_count &&
           pool->landings[chunk->first].offset + pool->block_size <= chunk->offset)
        chunk->first++;
    for (uint64_t i = chunk->first; i < pool->block_count && pool->landings[i].offset < end; i++) {
        const struct landing *landing = &pool->landings[i];
        uint64_t from = landing->offset > chunk->offset ? landing->offset : chunk->offset;
        uint64_t to = landing->offset + pool->block_size;
        payload_generate(chunk->bytes + (from - chunk->offset), pool->source_seed, inversion,
                         landing->source_offset + (from - landing->offset),
                         (to < end ? to : end) - from);
    }
    counter_add(&pool->counters->activity, 1);
    return true;
}

bool pool_poison(const struct target_pool *pool, struct error *error)
{
    for (struct pool_chunk chunk = {0}; next_chunk(pool, UINT64_MAX, &chunk);)
        if (!memory_write(pool->memory, pool->address + chunk.offset, chunk.bytes, chunk.size,
                          error))
            return false;
    return true;
}

static bool describe_mismatch(const struct target_pool *pool, const struct pool_chunk *chunk,
                              const unsigned char *found, struct error *error)
{
    size_t at = 0;
    while (found[at] == chunk->bytes[at])
        at++;
    uint64_t offset = chunk->offset + at, i = chunk->first;
    while (i < pool->block_count && pool->landings[i].offset + pool->block_size <= offset)
        i++;
    bool in_block = i < pool->block_count && pool->landings[i].offset <= offset;
    if (in_block)
        error_set(error, STATUS_CHECK_FAILED,
                  "payload mismatch at offset %" PRIu64 " of block %" PRIu64 " of %" PRIu64,
                  offset - pool->landings[i].offset, pool->landings[i].block + 1,
                  pool->block_count);
    else
        error_set(error, STATUS_CHECK_FAILED,
                  "a byte between the blocks was overwritten, at offset %" PRIu64 " of the pool",
                  offset);
    error_append(
        error, " in %s memory: expected 0x%02x, found 0x%02x%s", pool->memory->kind->name,
        chunk->bytes[at], found[at],
        in_block && (found[at] ^ chunk->bytes[at]) == 0xff ? " (the byte was never written)" : "");
    return false;
}

bool pool_compare(const struct target_pool *pool, struct error *error)
{
    unsigned char found[PAYLOAD_CHUNK_SIZE];
    for (struct pool_chunk chunk = {0}; next_chunk(pool, 0, &chunk);) {
        if (!memory_read(pool->memory, found, pool->address + chunk.offset, chunk.size, error))
            return false;
        if (memcmp(found, chunk.bytes, chunk.size) != 0)
            return describe_mismatch(pool, &chunk, found, error);
    }
    return true;
}
