/* One thread's part of a pass. */
#ifndef PERFTEST_ENGINE_PASS_H
#define PERFTEST_ENGINE_PASS_H

#include "engine/connection.h"

bool pass_run(struct connection *conn, const struct pass_request *request);

#endif
