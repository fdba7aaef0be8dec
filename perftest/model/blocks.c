/* The three orders of blocks. */
#include "model/blocks.h"

/* Bounds the lists of addresses, however small the blocks are in their pool. */
#define LISTED_BLOCKS (1 << 20)
#define SHUFFLE_ROUNDS 3
/* A request of UCP's, with room to spare. Every block in flight may need one. */
#define BYTES_PER_REQUEST 512
/* A block's entry in the payload check's list, with what it takes to make and sort that. */
#define BYTES_PER_CHECKED_BLOCK 48

struct block_layout block_layout_of(const struct spec *spec)
{
    struct block_layout layout = {(enum block_order)spec->order, spec->blocks, spec->size.total,
                                  spec_pool_size(spec) / spec->size.total, 0};
    uint64_t fitting = layout.slots / layout.count, wanted = LISTED_BLOCKS / layout.count;
    if (wanted < 2 * spec_window(spec))
        wanted = 2 * spec_window(spec);
    layout.placements = fitting < wanted ? fitting : wanted;
    /* Even in a full pool, the blocks can be shuffled in another way. */
    if (layout.order == ORDER_RANDOM && layout.placements == 1)
        layout.placements = 2;
    return layout;
}

/* A permutation of the numbers below `limit`, which needs no table. Each step permutes the numbers
 * of so many bits, and a result that is too large is permuted again. */
static uint64_t shuffle(uint64_t value, uint64_t limit, uint64_t seed)
{
    const uint64_t odd = 0x9e3779b97f4a7c15;
    unsigned bits = 64 - (unsigned)__builtin_clzll((limit - 1) | 1);
    uint64_t mask = UINT64_MAX >> (64 - bits);
    do {
        for (uint64_t round = 0, key = seed; round < SHUFFLE_ROUNDS; round++) {
            key = (key + 1) * odd;
            key ^= key >> 32;
            value = (value * odd + key) & mask;
            value ^= value >> (bits + 1) / 2;
        }
    } while (value >= limit);
    return value;
}

void block_layout_place(const struct block_layout *layout, enum direction pool, uint64_t placement,
                        uint64_t *offsets)
{
    uint64_t fitting = layout->slots / layout->count;
    uint64_t seed = 2 * (placement / fitting) + pool;
    if (pool == RECEIVE && layout->order != ORDER_RANDOM)
        placement = (placement + layout->placements / 2) % layout->placements;
    uint64_t first = placement % fitting * layout->count;
    for (uint64_t i = 0; i < layout->count; i++) {
        uint64_t slot = layout->order == ORDER_RANDOM    ? shuffle(first + i, layout->slots, seed)
                        : layout->order == ORDER_STRIDED ? placement + i * fitting
                                                         : first + i;
        offsets[i] = slot * layout->size;
    }
}

double block_layout_overhead(const struct spec *spec, enum role role)
{
    struct block_layout layout = block_layout_of(spec);
    double posting = 2.0 * sizeof(uint64_t) * (double)layout.placements +
                     BYTES_PER_REQUEST * (double)spec_window(spec);
    return (double)layout.count * (BYTES_PER_CHECKED_BLOCK + (role == ROLE_CLIENT ? posting : 0));
}
