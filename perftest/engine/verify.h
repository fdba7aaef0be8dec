/* Proves that what was sent is what arrived. */
#ifndef PERFTEST_ENGINE_VERIFY_H
#define PERFTEST_ENGINE_VERIFY_H

#include "engine/connection.h"

/* The three steps of engine.h, for one thread. */
bool verify_arm(struct flow *flow);
bool verify_send_pattern(struct flow *flow);
bool verify_check(struct flow *flow);

/* One message of a run with -V. */
bool verify_send(struct flow *flow);
bool verify_receive(struct flow *flow);

#endif
