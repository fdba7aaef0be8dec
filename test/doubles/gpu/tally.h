/* What this process has done with the pretend GPUs; FAKEGPU_STATS=1 prints it at exit. */
#ifndef FAKEGPU_TALLY_H
#define FAKEGPU_TALLY_H

struct fakegpu_tally {
    _Atomic unsigned long gpu_mask; /* bit N: device memory was allocated on GPU N */
    _Atomic unsigned long allocs, frees, imports;
    _Atomic unsigned long h2d, d2h, d2d, ipc; /* bytes copied, by route */
};

extern struct fakegpu_tally fakegpu_tally;

#endif
