/* A set of texts, numbered in the order in which they were first added. */
#ifndef PERFTEST_BASE_NAMES_H
#define PERFTEST_BASE_NAMES_H

#include <stddef.h>

struct name {
    const char *text;
    size_t number;
    size_t uses; /* how often it was added */
};

/* Start with a zeroed one. */
struct names {
    size_t count;
    struct name **items; /* by number */
    void *tree;
};

/* Copies `text`. The result lasts until names_release(). */
const struct name *names_add(struct names *names, const char *text);
/* NULL if it was never added. */
const struct name *names_find(const struct names *names, const char *text);
void names_release(struct names *names);

#endif
