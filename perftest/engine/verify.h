/* Proves that what was sent is what arrived. */
#ifndef PERFTEST_ENGINE_VERIFY_H
#define PERFTEST_ENGINE_VERIFY_H

#include "engine/connection.h"

/* The payload check of one thread. Between poisoning and comparing, the caller runs a pass for each
 * step: atomics take several, with other operands each time. */
bool verify_poison(struct connection *conn);
unsigned verify_step_count(const struct connection *conn);
bool verify_before_step(struct connection *conn, unsigned step);
bool verify_after_step(struct connection *conn, unsigned step);
bool verify_compare(struct connection *conn);

/* One message of a run with -V. */
bool verify_send(struct connection *conn);
bool verify_receive(struct connection *conn);

#endif
