/* Prints the statistics line, from which tests learn the GPU and the route that were used. */
#include "tally.h"

#include "settings.h"

#include <stdio.h>

struct fakegpu_tally fakegpu_tally;

__attribute__((destructor)) static void print_tally(void)
{
    const struct fakegpu_tally *tally = &fakegpu_tally;

    if (fakegpu_settings()->stats)
        fprintf(stderr,
                "fakegpu: gpumask=%lx allocs=%lu frees=%lu imports=%lu h2d=%lu d2h=%lu d2d=%lu "
                "ipc=%lu\n",
                tally->gpu_mask, tally->allocs, tally->frees, tally->imports, tally->h2d,
                tally->d2h, tally->d2d, tally->ipc);
}
