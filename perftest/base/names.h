/* A set of texts, numbered in the order in which they were first added. */
#ifndef PERFTEST_BASE_NAMES_H
#define PERFTEST_BASE_NAMES_H

#include "base/compiler.h"

#include <stddef.h>
#include <stdint.h>

struct name {
    const char *text;
    size_t number;
    size_t uses; /* how often it was added */
};

/* Start with a zeroed one. */
struct names {
    size_t count;
    struct name **items; /* by number */
    size_t slot_count;   /* 0 or a power of two */
    struct name **slots;
};

/* Copies `text`. The result lasts until names_release(). */
const struct name *names_add(struct names *names, const char *text);
/* The same for formatted text, in which whatever is not printable UTF-8 becomes '?'. */
const struct name *names_add_printable(struct names *names, const char *format, ...) PRINTF_LIKE(2);
/* NULL if it was never added. */
const struct name *names_find(const struct names *names, const char *text);
/* Writes them all in order, cut off at `size`. */
void names_join(const struct names *names, const char *separator, char *text, size_t size);
void names_release(struct names *names);

/* The same on every machine. */
uint32_t names_hash(const char *text);

#endif
