/* Time: a counter cheap enough for the timed loops, and seconds for everything else. */
#ifndef PERFTEST_BASE_CLOCK_H
#define PERFTEST_BASE_CLOCK_H

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>

/* Call once, first thing. Forked children inherit the calibration. */
void clock_init(void);

/* Monotonic, from an arbitrary origin. */
uint64_t clock_nanoseconds(void);
double clock_seconds(void);

/* The calibration runs from clock_init() until now, so it costs no waiting of its own. */
double clock_seconds_per_tick(void);

/* The time of day, as 2026-01-31T23:59:59Z. */
#define CLOCK_STAMP_SIZE 32
void clock_stamp(char stamp[CLOCK_STAMP_SIZE]);

/* Hidden, so that a loop in a shared library reads it directly. */
extern bool clock_counter_is_steady __attribute__((visibility("hidden")));

/* Not a barrier, so a reading may be a few instructions early or late. Consecutive intervals still
 * add up to the whole. */
static inline uint64_t clock_ticks(void)
{
#if defined(__x86_64__)
    if (likely(clock_counter_is_steady))
        return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    if (likely(clock_counter_is_steady)) {
        uint64_t ticks;
        __asm__ volatile("isb\n\tmrs %0, cntvct_el0" : "=r"(ticks));
        return ticks;
    }
#endif
    return clock_nanoseconds();
}

#endif
