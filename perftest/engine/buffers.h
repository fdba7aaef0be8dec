/* A flow's buffers: allocated, registered, written once, and kept while they fit. */
#ifndef PERFTEST_ENGINE_BUFFERS_H
#define PERFTEST_ENGINE_BUFFERS_H

#include "engine/connection.h"

bool regions_provide(struct flow *flow);
void regions_release(struct flow *flow);

#endif
