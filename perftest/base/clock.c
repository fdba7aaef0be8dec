/* Chooses the tick source and calibrates it against the kernel's clock. */
#include "base/clock.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

/* A pair of readings is good to about 50 ns, so this much keeps the error below 0.01%. */
#define CALIBRATION_NANOSECONDS 1000000

bool clock_counter_is_steady;

struct clock_pair {
    uint64_t ticks;
    uint64_t nanoseconds;
};

static struct clock_pair origin;

uint64_t clock_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

double clock_seconds(void)
{
    return (double)clock_nanoseconds() * 1e-9;
}

/* The kernel withdraws the TSC from this list if it drifts, or differs between CPUs. */
static bool kernel_trusts_counter(void)
{
    char sources[256] = "";
    FILE *file = fopen("/sys/devices/system/clocksource/clocksource0/available_clocksource", "re");
    if (!file)
        return false;
    bool read = fgets(sources, sizeof sources, file) != NULL;
    fclose(file);
    return read && (strstr(sources, "tsc ") || strstr(sources, "arch_sys_counter"));
}

/* Of several tries, keeps the one that was least disturbed. */
static struct clock_pair read_both(void)
{
    struct clock_pair best = {0, 0};
    uint64_t narrowest = UINT64_MAX;
    for (int attempt = 0; attempt < 8; attempt++) {
        uint64_t before = clock_ticks();
        uint64_t nanoseconds = clock_nanoseconds();
        uint64_t width = clock_ticks() - before;
        if (width < narrowest) {
            narrowest = width;
            best = (struct clock_pair){before + width / 2, nanoseconds};
        }
    }
    return best;
}

void clock_init(void)
{
    clock_counter_is_steady = kernel_trusts_counter();
    origin = read_both();
}

double clock_seconds_per_tick(void)
{
    struct clock_pair now;
    do
        now = read_both();
    while (now.nanoseconds - origin.nanoseconds < CALIBRATION_NANOSECONDS);
    return (double)(now.nanoseconds - origin.nanoseconds) * 1e-9 /
           (double)(now.ticks - origin.ticks);
}

void clock_stamp(char stamp[CLOCK_STAMP_SIZE])
{
    time_t now = time(NULL);
    struct tm parts;
    strftime(stamp, CLOCK_STAMP_SIZE, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &parts));
}
