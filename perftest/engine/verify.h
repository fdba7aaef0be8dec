/* Proves that what was sent is what arrived. */
#ifndef PERFTEST_ENGINE_VERIFY_H
#define PERFTEST_ENGINE_VERIFY_H

#include "engine/flow.h"

/* The three steps of engine.h, for one thread. After arming, every message is checked. */
bool verify_arm(struct flow *flow);
bool verify_probe(struct flow *flow);
bool verify_check(struct flow *flow);

/* One checked message of a test in which the target takes part. */
bool verify_send(struct flow *flow);
bool verify_receive(struct flow *flow);

#endif
