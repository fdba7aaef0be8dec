/* A message as it lies in a buffer, and the patterns that show whether it arrived. */
#ifndef PERFTEST_MEMORY_PAYLOAD_H
#define PERFTEST_MEMORY_PAYLOAD_H

#include "memory/memory.h"
#include "model/counters.h"
#include "model/spec.h"

/* Memory is read and written in parts of at most this size. */
#define PAYLOAD_CHUNK_SIZE (256 * KIB)

/* Where a message's bytes lie. It points into the spec that it was made from. */
struct shape {
    const uint64_t *pieces;
    size_t piece_count;
    uint64_t stride; /* between the starts of pieces; 0 packs them */
    uint64_t span;   /* from the first byte to the last */
    uint64_t step;   /* between the starts of messages, with --buffers */
};

struct shape shape_of(const struct spec *spec, enum direction direction);
/* How far the next piece starts after piece `index`. */
uint64_t shape_advance(const struct shape *shape, size_t index);
/* Where the message's last byte lies; the message must have one. */
uint64_t shape_last_byte(const struct shape *shape);
/* The size of one thread's buffer; UINT64_MAX if that cannot be counted. */
uint64_t shape_buffer_size(const struct spec *spec, enum direction direction);

struct payload {
    const struct memory *memory;
    char *address;
    const struct shape *shape;
    uint64_t length; /* how much of the message takes part */
    struct counters
        *counters; /* its activity is raised, so a huge buffer is not taken for a stall */
};

/* Different for every side, thread and message. */
uint64_t payload_seed(enum role sender, unsigned thread, uint64_t sequence);

/* At most a chunk of the pattern, from its byte `offset` on. An `inversion` of all ones gives the
 * poison for it, and 0 the pattern itself. */
void payload_generate(void *bytes, uint64_t seed, uint64_t inversion, uint64_t offset, size_t size);

/* These three bind the thread to the payload's GPU, since the two ends of a copy are on two. */
bool payload_write(const struct payload *payload, uint64_t seed, struct error *error);
/* Makes every byte differ from the pattern of `seed`. */
bool payload_poison(const struct payload *payload, uint64_t seed, struct error *error);
/* A mismatch is STATUS_CHECK_FAILED, with the offset and both values. */
bool payload_compare(const struct payload *payload, uint64_t seed, struct error *error);

/* Copies `size` bytes of host memory into the message, from its byte `offset` on. */
bool payload_copy_in(const struct payload *payload, uint64_t offset, const void *bytes, size_t size,
                     struct error *error);

#endif
