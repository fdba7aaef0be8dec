/* Where blocks lie, and the check of a pool. */
#include "unit.h"

#include "memory/pool.h"
#include "model/blocks.h"
#include "options/settings.h"

static struct block_layout layout_of(int order, uint64_t count, uint64_t size, uint64_t pool)
{
    static struct spec spec;
    struct error error;
    spec = *spec_defaults();
    spec.test = test_find("ucp_put_blocks");
    spec.order = order;
    spec.blocks = count;
    spec.size.total = size;
    spec.pool = pool;
    assert_true(spec_validate(&spec, &error));
    return block_layout_of(&spec);
}

static void blocks_never_overlap_or_leave_their_pool(void **state)
{
    (void)state;
    for (int trial = 0; trial < 600; trial++) {
        int order = trial % 3;
        uint64_t count = 1 + draw_below(50), size = 1 + draw_below(9);
        uint64_t pool =
            count * size * (order == ORDER_STRIDED ? 2 : 1) + (trial % 2 ? draw_below(1000) : 0);
        struct block_layout layout = layout_of(order, count, size, pool);
        for (uint64_t each = 0; each < 2 * layout.placements; each++) {
            uint64_t offsets[50];
            bool taken[2000] = {false};
            block_layout_place(&layout, each % 2 ? RECEIVE : SEND, each / 2, offsets);
            for (uint64_t i = 0; i < count; i++) {
                assert_true(offsets[i] % size == 0 && offsets[i] + size <= pool);
                assert_false(taken[offsets[i]]);
                taken[offsets[i]] = true;
            }
        }
    }
}

static unsigned count_equal(const uint64_t *a, const uint64_t *b, uint64_t step, size_t count)
{
    unsigned equal = 0;
    for (size_t i = 0; i < count; i++)
        equal += a[i] + step == b[i];
    return equal;
}

static void each_order_differs_by_side_and_from_one_transfer_to_the_next(void **state)
{
    (void)state;
    enum {
        COUNT = 1000
    };
    static const struct {
        int order;
        uint64_t slots, step;
    } cases[] = {{ORDER_RANDOM, COUNT, 0},
                 {ORDER_RANDOM, 1 << 16, 0},
                 {ORDER_STRIDED, 4000, 4},
                 {ORDER_CONTIGUOUS, 4000, 1}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint64_t own[COUNT], peer[COUNT], next[COUNT];
        struct block_layout layout = layout_of(cases[i].order, COUNT, 1, cases[i].slots);
        block_layout_place(&layout, SEND, 0, own);
        block_layout_place(&layout, RECEIVE, 0, peer);
        block_layout_place(&layout, SEND, 1, next);
        assert_in_range(count_equal(own, peer, 0, COUNT), 0, 10);
        assert_in_range(count_equal(own, next, 0, COUNT), 0, 10);
        if (cases[i].step)
            assert_int_equal(count_equal(own, own + 1, cases[i].step, COUNT - 1), COUNT - 1);
        else /* No distance repeats enough for a prefetcher to learn it. */
            for (size_t j = 0; j < COUNT - 1; j++)
                assert_in_range(count_equal(own, own + 1, own[j + 1] - own[j], COUNT - 1), 1, 20);
    }
}

static void a_wrong_byte_or_a_swap_of_blocks_is_found(void **state)
{
    (void)state;
    enum {
        SIZE = PAYLOAD_CHUNK_SIZE + 100,
        BLOCK = 10
    };
    /* The second block lies across the end of a chunk. */
    static const struct landing landings[] = {{0, 33, 2}, {SIZE - 105, 7, 0}, {SIZE - 11, 90, 1}};
    static char bytes[SIZE];
    static struct counters counters;
    struct memory host;
    struct error error;
    assert_true(memory_find("host", &host, &error));
    struct target_pool pool = {&host, bytes, SIZE, 5, 99999, landings, 3, BLOCK, &counters};
    assert_true(pool_poison(&pool, &error));
    for (size_t i = 0; i < COUNT_OF(landings); i++) {
        assert_false(pool_compare(&pool, &error));
        payload_generate(bytes + landings[i].offset, 5, 0, landings[i].source_offset, BLOCK);
    }
    assert_true(pool_compare(&pool, &error));
    for (size_t at = 0; at < SIZE; at = at == 12 ? SIZE - 110 : at + 1) {
        bool in_block = at < BLOCK || at - (SIZE - 105) < BLOCK || at - (SIZE - 11) < BLOCK;
        bytes[at] ^= 4;
        assert_false(pool_compare(&pool, &error));
        assert_non_null(strstr(error.text, in_block ? "of block" : "between the blocks"));
        bytes[at] ^= 4;
    }
    payload_generate(bytes, 5, 0, landings[1].source_offset, BLOCK);
    assert_false(pool_compare(&pool, &error));
    assert_non_null(strstr(error.text, "block 3 of 3"));
}

int main(void)
{
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(blocks_never_overlap_or_leave_their_pool),
        cmocka_unit_test(each_order_differs_by_side_and_from_one_transfer_to_the_next),
        cmocka_unit_test(a_wrong_byte_or_a_swap_of_blocks_is_found),
    };
    return cmocka_run_group_tests(cases, NULL, NULL);
}
