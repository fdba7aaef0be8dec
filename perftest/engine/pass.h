/* One thread's part of a pass. */
#ifndef PERFTEST_ENGINE_PASS_H
#define PERFTEST_ENGINE_PASS_H

#include "engine/connection.h"

/* Sets how the thread makes progress between jobs, for the peer's part of a pass. */
void pass_stand_by(struct connection *conn, bool is_first);
bool pass_run(struct connection *conn, const struct pass_request *request);
/* From now on the connection uses no CPU between jobs. */
void pass_stand_down(struct connection *conn);

#endif
