/* A connection's buffers: allocated, registered, written once, and kept while they fit. */
#ifndef PERFTEST_ENGINE_BUFFERS_H
#define PERFTEST_ENGINE_BUFFERS_H

#include "engine/connection.h"

bool buffers_provide(struct connection *conn);
/* Frees a buffer and allocates another. One that UCX allocates must be registered. */
bool buffers_renew(struct connection *conn, enum direction direction, bool registers);
/* Takes the page faults of the peer's buffer, if this side's CPU is to copy to or from it. */
void buffers_touch_peer(struct connection *conn);
void buffers_release(struct connection *conn);

#endif
