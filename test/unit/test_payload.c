/* Payload patterns: the same in any layout, and different wherever a wrong byte could come from. */
#include "unit.h"

#include "base/text.h"
#include "memory/payload.h"
#include "options/settings.h"

#include <string.h>

#define BUFFER_SIZE (2 * MIB)
#define UNTOUCHED 0x5a

struct message {
    struct spec spec;
    struct shape shape;
    struct payload payload;
    char bytes[BUFFER_SIZE];
};

static struct message packed, scattered;
static struct error error;

static void lay_out(struct message *message, const char *size, uint64_t stride)
{
    static struct memory host;
    static struct counters counters;
    struct spec *spec = &message->spec;
    *spec = *spec_defaults();
    spec->test = test_find("tag_bw");
    spec->layout.iov[SEND] = message == &scattered;
    spec->stride = stride;
    assert_true(option_assign(&(struct assignment){option_find(&settings_options, "size"), size},
                              spec, &error));
    assert_true(memory_find("host", &host, &error));
    message->shape = shape_of(spec, SEND);
    message->payload =
        (struct payload){&host, message->bytes, &message->shape, spec->size.total, &counters};
    memset(message->bytes, UNTOUCHED, message->shape.span + 1);
}

static void scattered_pieces_hold_the_packed_pattern(void **state)
{
    (void)state;
    for (int round = 0; round < 100; round++) {
        const uint64_t stride = round % 2 ? 300000 : 0;
        char size[128] = "1";
        for (uint64_t more = draw_below(6); more > 0; more--)
            TEXT_APPEND(size, ",%u", (unsigned)(draw_magnitude(20) % 300000));
        lay_out(&packed, size, 0);
        lay_out(&scattered, size, stride);
        assert_true(payload_write(&packed.payload, round, &error));
        assert_true(payload_write(&scattered.payload, round, &error));

        const char *next = packed.bytes, *piece = scattered.bytes;
        for (size_t i = 0; i < scattered.shape.piece_count; i++) {
            uint64_t length = scattered.shape.pieces[i];
            assert_int_equal(memcmp(piece, next, length), 0);
            next += length;
            piece += stride ? stride : length;
        }
        assert_int_equal(scattered.bytes[scattered.shape.span], UNTOUCHED);
        assert_true(!stride || scattered.bytes[1] == UNTOUCHED);
        assert_true(payload_compare(&scattered.payload, round, &error));
    }
}

static void any_flipped_bit_is_found_and_named(void **state)
{
    (void)state;
    static const size_t edges[] = {0, 7, 8, 256 * KIB - 1, 256 * KIB, 600000};
    lay_out(&packed, "600001", 0);
    assert_true(payload_write(&packed.payload, 1, &error));
    for (size_t i = 0; i < 100; i++) {
        size_t offset = i < COUNT_OF(edges) ? edges[i] : draw_below(600001);
        unsigned char right = packed.bytes[offset], wrong = right ^ 1 << draw_below(8);
        char expected[128];
        packed.bytes[offset] = (char)wrong;
        assert_false(payload_compare(&packed.payload, 1, &error));
        assert_int_equal(error.status, STATUS_CHECK_FAILED);
        TEXT_FORMAT(expected, "offset %zu in host memory: expected 0x%02x, found 0x%02x", offset,
                    right, wrong);
        assert_non_null(strstr(error.text, expected));
        packed.bytes[offset] = (char)right;
    }
}

static void poison_differs_in_every_byte(void **state)
{
    (void)state;
    lay_out(&packed, "4099", 0);
    lay_out(&scattered, "4099", 0);
    assert_true(payload_write(&packed.payload, 2, &error));
    assert_true(payload_poison(&scattered.payload, 2, &error));
    for (size_t i = 0; i < 4099; i++)
        assert_int_not_equal(packed.bytes[i], scattered.bytes[i]);
}

static void another_message_or_a_shifted_one_is_a_mismatch(void **state)
{
    (void)state;
    const uint64_t seed = payload_seed(ROLE_CLIENT, 0, 0);
    const uint64_t others[] = {payload_seed(ROLE_SERVER, 0, 0), payload_seed(ROLE_CLIENT, 1, 0),
                               payload_seed(ROLE_CLIENT, 0, 1), payload_seed(ROLE_CLIENT, 0, 256)};
    lay_out(&packed, "8", 0);
    assert_true(payload_write(&packed.payload, seed, &error));
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_false(payload_compare(&packed.payload, others[i], &error));

    lay_out(&packed, "1M", 0);
    assert_true(payload_write(&packed.payload, seed, &error));
    for (size_t shift = 1; shift < MIB; shift *= 2)
        assert_memory_not_equal(packed.bytes, packed.bytes + shift, 16);
}

static void fragments_are_copied_into_their_pieces(void **state)
{
    (void)state;
    lay_out(&packed, "100", 0);
    lay_out(&scattered, "10,0,33,57", 64);
    assert_true(payload_write(&packed.payload, 3, &error));
    for (size_t offset = 0; offset < 100; offset += 20)
        assert_true(payload_copy_in(&scattered.payload, offset, packed.bytes + offset, 20, &error));
    assert_true(payload_compare(&scattered.payload, 3, &error));
    assert_false(payload_copy_in(&scattered.payload, 90, packed.bytes, 11, &error));
    assert_int_equal(scattered.bytes[scattered.shape.span], UNTOUCHED);
}

static void shapes_count_gaps_and_do_not_overflow(void **state)
{
    (void)state;
    lay_out(&scattered, "10,20,0", 100);
    assert_int_equal(shape_last_byte(&scattered.shape), 119);
    scattered.spec.buffers = 3;
    assert_int_equal(shape_buffer_size(&scattered.spec, SEND), 3 * 256);
    assert_int_equal(shape_buffer_size(&scattered.spec, RECEIVE), 3 * 64);
    scattered.spec.size.total = SPEC_SIZE_MAX;
    scattered.spec.buffers = 1 << 20;
    assert_int_equal(shape_buffer_size(&scattered.spec, RECEIVE), UINT64_MAX);
}

int main(void)
{
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(scattered_pieces_hold_the_packed_pattern),
        cmocka_unit_test(any_flipped_bit_is_found_and_named),
        cmocka_unit_test(poison_differs_in_every_byte),
        cmocka_unit_test(another_message_or_a_shifted_one_is_a_mismatch),
        cmocka_unit_test(fragments_are_copied_into_their_pieces),
        cmocka_unit_test(shapes_count_gaps_and_do_not_overflow),
    };
    return cmocka_run_group_tests(cases, NULL, NULL);
}
