/* cmocka with the headers that it needs first, and seeded numbers for property tests. */
#ifndef PERFTEST_TEST_UNIT_H
#define PERFTEST_TEST_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* base/error.h has a macro named fail too, and cmocka's fail_msg() would expand to that one. */
#undef fail
#undef fail_msg
#define fail_msg(...) (print_error(__VA_ARGS__), print_error("\n"), assert_true(0))

/* A xorshift generator, so that a failure comes back the same on every machine. */
static inline uint64_t draw(void)
{
    static uint64_t state = 0x2545f4914f6cdd1d;
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    return state;
}

static inline uint64_t draw_below(uint64_t limit)
{
    return (draw() >> 8) % limit;
}

/* Every length in bits up to `bits` is as likely as any other. */
static inline uint64_t draw_magnitude(unsigned bits)
{
    uint64_t dropped = 63 - draw_below(bits);
    return draw() >> dropped;
}

#endif
