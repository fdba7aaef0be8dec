/* Every number that the judge decides by. docs/acceptance.md has the same table. */
#ifndef PERFTEST_ACCEPT_JUDGE_CONSTANTS_H
#define PERFTEST_ACCEPT_JUDGE_CONSTANTS_H

/* The share of its ceiling that a healthy link reaches with its vendor's own tool. */
#define SHARE_OF_NETWORK 0.95
#define SHARE_OF_NVLINK 0.83
#define SHARE_OF_OTHER_LINKS 0.75
/* Nobody has measured how much of that UCX reaches between GPUs, so only this much is demanded. */
#define UCX_MARGIN 0.75
/* An MI200's copy engine stops here, however many xGMI links a pair has. */
#define XGMI_ENGINE_RATE 50e9
/* A class of links is as fast as the best sixteenth of them. */
#define BEST_PART 16

/* The share of a healthy link's samples that may fall short. */
#define DIP_RATE 0.02
/* The share of those dips that come to the same depth by chance. */
#define SAME_DEPTH (1.0 / 6)
/* One step of depth is this much of the logarithm of a shortfall. */
#define DEPTH_STEP 0.12
/* Logarithms of odds: for a finding, beyond the number of candidates; over any rival, for a host to
 * be drained; and for a part to be measured more. */
#define ODDS_TO_BLAME 5
#define ODDS_TO_SINGLE_OUT 2.5
#define ODDS_TO_DOUBT (-2)
/* A fault that spoils this share of a part's samples is there always. */
#define STEADY_SHARE 0.9
/* A part stands out for loss only if the odds of that are so many times the others'. */
#define LOSS_ODDS 2
/* So many retransmissions in one sample are a heavy loss. */
#define HEAVY_LOSS 100
/* The samples, each taken alone, that confirm a fault or show that load was the cause. */
#define TRIES 4
/* So many samples meet a fault that is there 20% of the time thrice, in 998 runs of 1,000. */
#define SAMPLES_A_NIC 48
/* A leaf has up to one uplink for each NIC of the fullest leaf, and within these bounds. So many
 * samples for each miss a bad one in 1 run of 3,000. */
#define UPLINKS_LEAST 8
#define UPLINKS_MOST 64
#define SAMPLES_AN_UPLINK 8

/* Where leaves are inferred, a slow link weighs this much against a fast one. Groups are leaves if
 * this share of the links between them is slow, and so many times the share within them. */
#define SLOW_WEIGHT (-3)
#define SLOW_BETWEEN_LEAVES 0.4
#define LEAF_CONTRAST 5

/* A healthy link pauses for less than this, and the time that its socket buffers take to drain. */
#define STALL_SECONDS 1
#define BUFFERED_BYTES 4e6
/* A healthy cable has an error now and then. Operators commonly allow 120 an hour. */
#define ERRORS_AN_HOUR 120
#define LEAST_ERRORS 10

#endif
