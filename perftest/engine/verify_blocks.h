/* The payload check of block transfers: one transfer, and then all of the pool that it wrote to. */
#ifndef PERFTEST_ENGINE_VERIFY_BLOCKS_H
#define PERFTEST_ENGINE_VERIFY_BLOCKS_H

#include "engine/connection.h"

bool verify_blocks_poison(struct connection *conn);
bool verify_blocks_compare(struct connection *conn);

#endif
