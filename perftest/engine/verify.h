/* Proves that what was sent is what arrived. */
#ifndef PERFTEST_ENGINE_VERIFY_H
#define PERFTEST_ENGINE_VERIFY_H

#include "engine/connection.h"

/* The three steps of engine.h, for one thread. */
bool verify_poison(struct connection *conn);
bool verify_send_pattern(struct connection *conn);
bool verify_compare(struct connection *conn);

/* One message of a run with -V. */
bool verify_send(struct connection *conn);
bool verify_receive(struct connection *conn);

#endif
