/* Walks a message chunk by chunk, through the module, so that it works on any memory. */
#include "memory/payload.h"

#include <endian.h>
#include <inttypes.h>
#include <string.h>

#define CACHE_LINE 64
/* An atomic's argument and its reply. */
#define ATOMIC_SPAN 16

struct shape shape_of(const struct spec *spec, enum direction direction)
{
    struct shape shape = {.pieces = &spec->size.total, .piece_count = 1};
    if (spec_is_scattered(spec, direction))
        shape = (struct shape){spec->size.pieces, spec->size.piece_count, spec->stride, 0, 0};
    for (size_t i = 0; i < shape.piece_count; i++)
        shape.span += i + 1 < shape.piece_count ? shape_advance(&shape, i) : shape.pieces[i];
    if (test_is(spec->test, ALL_ATOMIC))
        shape.span = ATOMIC_SPAN;
    if (test_is(spec->test, ALL_BLOCKS))
        shape.span = spec_pool_size(spec);
    shape.step = shape.span ? (shape.span + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE : CACHE_LINE;
    return shape;
}

uint64_t shape_advance(const struct shape *shape, size_t index)
{
    return shape->stride ? shape->stride : shape->pieces[index];
}

uint64_t shape_last_byte(const struct shape *shape)
{
    uint64_t last = 0, start = 0;
    for (size_t i = 0; i < shape->piece_count; start += shape_advance(shape, i++))
        if (shape->pieces[i] > 0)
            last = start + shape->pieces[i] - 1;
    return last;
}

uint64_t shape_buffer_size(const struct spec *spec, enum direction direction)
{
    uint64_t size;
    return __builtin_mul_overflow(shape_of(spec, direction).step, spec->buffers, &size) ? UINT64_MAX
                                                                                        : size;
}

static uint64_t scramble(uint64_t value)
{
    value *= 0x9e3779b97f4a7c15;
    return value ^ value >> 31;
}

uint64_t payload_seed(enum role sender, unsigned thread, uint64_t sequence)
{
    return scramble(scramble(scramble(sequence + 1) + thread) + sender);
}

/* The pattern is made in 8-byte words, so a chunk that starts inside a word needs extra room. */
struct chunk {
    uint64_t words[PAYLOAD_CHUNK_SIZE / 8 + 2];
};

/* Little-endian on every machine, since the two sides may differ. */
static const unsigned char *generate(struct chunk *chunk, uint64_t seed, uint64_t inversion,
                                     uint64_t offset, size_t size)
{
    uint64_t first = seed + offset / 8;
    for (size_t i = 0; i <= (offset % 8 + size) / 8; i++)
        chunk->words[i] = htole64(scramble(first + i) ^ inversion);
    return (const unsigned char *)chunk->words + offset % 8;
}

void payload_generate(void *bytes, uint64_t seed, uint64_t inversion, uint64_t offset, size_t size)
{
    struct chunk chunk;
    memcpy(bytes, generate(&chunk, seed, inversion, offset, size), size);
}

/* One stretch of the message that is also contiguous in memory. */
struct stretch {
    char *address;
    uint64_t offset;
    size_t size;
    size_t piece;
    uint64_t piece_start, piece_offset; /* of that piece, in memory and in the message */
};

/* Start with only `offset` set. Returns false at `end`. */
static bool next_stretch(const struct payload *payload, uint64_t end, struct stretch *stretch)
{
    const struct shape *shape = payload->shape;
    stretch->offset += stretch->size;
    if (stretch->offset >= end)
        return false;
    while (stretch->offset - stretch->piece_offset >= shape->pieces[stretch->piece]) {
        stretch->piece_offset += shape->pieces[stretch->piece];
        stretch->piece_start += shape_advance(shape, stretch->piece++);
    }
    uint64_t inside = stretch->offset - stretch->piece_offset;
    uint64_t size = shape->pieces[stretch->piece] - inside;
    size = size < end - stretch->offset ? size : end - stretch->offset;
    stretch->size = size < PAYLOAD_CHUNK_SIZE ? size : PAYLOAD_CHUNK_SIZE;
    stretch->address = payload->address + stretch->piece_start + inside;
    counter_add(&payload->counters->activity, 1);
    return true;
}

static bool write_pattern(const struct payload *payload, uint64_t seed, uint64_t inversion,
                          struct error *error)
{
    struct chunk chunk;
    if (!memory_bind_thread(payload->memory, error))
        return false;
    for (struct stretch at = {0}; next_stretch(payload, payload->length, &at);)
        if (!memory_write(payload->memory, at.address,
                          generate(&chunk, seed, inversion, at.offset, at.size), at.size, error))
            return false;
    return true;
}

bool payload_write(const struct payload *payload, uint64_t seed, struct error *error)
{
    return write_pattern(payload, seed, 0, error);
}

bool payload_poison(const struct payload *payload, uint64_t seed, struct error *error)
{
    return write_pattern(payload, seed, UINT64_MAX, error);
}

bool payload_compare(const struct payload *payload, uint64_t seed, struct error *error)
{
    struct chunk chunk;
    unsigned char found[PAYLOAD_CHUNK_SIZE];
    if (!memory_bind_thread(payload->memory, error))
        return false;
    for (struct stretch at = {0}; next_stretch(payload, payload->length, &at);) {
        const unsigned char *expected = generate(&chunk, seed, 0, at.offset, at.size);
        if (!memory_read(payload->memory, found, at.address, at.size, error))
            return false;
        if (memcmp(found, expected, at.size) == 0)
            continue;
        size_t i = 0;
        while (i + 1 < at.size && found[i] == expected[i])
            i++;
        return fail(error, STATUS_CHECK_FAILED,
                    "payload mismatch at offset %" PRIu64 " in %s memory: expected 0x%02x, "
                    "found 0x%02x%s",
                    at.offset + i, payload->memory->kind->name, expected[i], found[i],
                    (found[i] ^ expected[i]) == 0xff ? " (the byte was never written)" : "");
    }
    return true;
}

bool payload_copy_in(const struct payload *payload, uint64_t offset, const void *bytes, size_t size,
                     struct error *error)
{
    if (offset + size > payload->length)
        return fail(error, STATUS_CHECK_FAILED,
                    "a message of %" PRIu64 " bytes or more arrived in place of one of %" PRIu64,
                    offset + size, payload->length);
    for (struct stretch at = {.offset = offset}; next_stretch(payload, offset + size, &at);)
        if (!memory_write(payload->memory, at.address, (const char *)bytes + (at.offset - offset),
                          at.size, error))
            return false;
    return true;
}
