/* The tests that -t names. */
#ifndef PERFTEST_MODEL_TEST_H
#define PERFTEST_MODEL_TEST_H

#include <stdbool.h>
#include <stddef.h>

/* UCT's come first. */
enum operation {
    OPERATION_UCT_AM,
    OPERATION_UCT_PUT,
    OPERATION_UCT_GET,
    OPERATION_UCT_ADD,
    OPERATION_UCT_FADD,
    OPERATION_UCT_SWAP,
    OPERATION_UCT_CSWAP,
    OPERATION_TAG,
    OPERATION_TAG_SYNC,
    OPERATION_STREAM,
    OPERATION_AM,
    OPERATION_PUT,
    OPERATION_GET,
    OPERATION_ADD,
    OPERATION_FADD,
    OPERATION_SWAP,
    OPERATION_CSWAP,
    OPERATION_COUNT,
};

/* Sets of operations. */
#define ONLY(name) (1U << OPERATION_##name)
#define ALL_UCT (ONLY(TAG) - 1)
#define ALL_UCP (ONLY(COUNT) - 1 - ALL_UCT)
#define ALL_TAG (ONLY(TAG) | ONLY(TAG_SYNC))
#define ALL_PUT (ONLY(UCT_PUT) | ONLY(PUT))
#define ALL_GET (ONLY(UCT_GET) | ONLY(GET))
#define ALL_ADD (ONLY(UCT_ADD) | ONLY(ADD))
#define ALL_FADD (ONLY(UCT_FADD) | ONLY(FADD))
#define ALL_SWAP (ONLY(UCT_SWAP) | ONLY(SWAP))
#define ALL_CSWAP (ONLY(UCT_CSWAP) | ONLY(CSWAP))
#define ALL_ATOMIC (ALL_ADD | ALL_FADD | ALL_SWAP | ALL_CSWAP)
#define ALL_ONE_SIDED (ALL_PUT | ALL_GET | ALL_ATOMIC)

enum pattern {
    PATTERN_PING_PONG,  /* each side answers the other's message */
    PATTERN_ROUND_TRIP, /* a stream of operations that fetch, by default one at a time */
    PATTERN_STREAM,     /* a stream of operations, judged by its rate */
};

struct test {
    const char *name;
    enum operation operation;
    enum pattern pattern;
    unsigned window;   /* the default for -O */
    const char *title; /* the banner's Test line, which scripts match */
};

extern const struct test tests[];
extern const size_t test_count;

/* Ignores case. NULL if there is none. */
const struct test *test_find(const char *name);

static inline bool test_is(const struct test *test, unsigned operations)
{
    return operations & (1U << test->operation);
}

static inline bool test_measures_latency(const struct test *test)
{
    return test->pattern != PATTERN_STREAM;
}

/* Whether only the client posts operations, while the server at most makes progress. */
static inline bool test_has_passive_target(const struct test *test)
{
    return test_is(test, ALL_ONE_SIDED) && test->pattern != PATTERN_PING_PONG;
}

#endif
