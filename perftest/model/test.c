/* The test table. */
#include "model/test.h"

#include "base/compiler.h"

#include <strings.h>

/* clang-format off */
const struct test tests[] = {
    {"am_lat",       OPERATION_UCT_AM,    PATTERN_PING_PONG,  1,  "active message latency"},
    {"put_lat",      OPERATION_UCT_PUT,   PATTERN_PING_PONG,  1,  "put latency"},
    {"add_lat",      OPERATION_UCT_ADD,   PATTERN_PING_PONG,  1,  "atomic add latency"},
    {"get",          OPERATION_UCT_GET,   PATTERN_ROUND_TRIP, 1,  "get latency / bandwidth / message rate"},
    {"fadd",         OPERATION_UCT_FADD,  PATTERN_ROUND_TRIP, 1,  "atomic fetch-and-add latency / rate"},
    {"swap",         OPERATION_UCT_SWAP,  PATTERN_ROUND_TRIP, 1,  "atomic swap latency / rate"},
    {"cswap",        OPERATION_UCT_CSWAP, PATTERN_ROUND_TRIP, 1,  "atomic compare-and-swap latency / rate"},
    {"am_bw",        OPERATION_UCT_AM,    PATTERN_STREAM,     1,  "active message bandwidth / message rate"},
    {"put_bw",       OPERATION_UCT_PUT,   PATTERN_STREAM,     32, "put bandwidth / message rate"},
    {"get_bw",       OPERATION_UCT_GET,   PATTERN_STREAM,     32, "get bandwidth / message rate"},
    {"add_mr",       OPERATION_UCT_ADD,   PATTERN_STREAM,     1,  "atomic add message rate"},
    {"tag_lat",      OPERATION_TAG,       PATTERN_PING_PONG,  1,  "tag match latency"},
    {"tag_bw",       OPERATION_TAG,       PATTERN_STREAM,     32, "tag match bandwidth"},
    {"tag_sync_lat", OPERATION_TAG_SYNC,  PATTERN_PING_PONG,  1,  "tag sync match latency"},
    {"tag_sync_bw",  OPERATION_TAG_SYNC,  PATTERN_STREAM,     32, "tag sync match bandwidth"},
    {"ucp_put_lat",  OPERATION_PUT,       PATTERN_PING_PONG,  1,  "put latency"},
    {"ucp_put_bw",   OPERATION_PUT,       PATTERN_STREAM,     32, "put bandwidth"},
    {"ucp_get",      OPERATION_GET,       PATTERN_ROUND_TRIP, 1,  "get latency / bandwidth / message rate"},
    {"ucp_add",      OPERATION_ADD,       PATTERN_STREAM,     1,  "atomic add bandwidth / message rate"},
    {"ucp_fadd",     OPERATION_FADD,      PATTERN_ROUND_TRIP, 1,  "atomic fetch-and-add latency / bandwidth / rate"},
    {"ucp_swap",     OPERATION_SWAP,      PATTERN_ROUND_TRIP, 1,  "atomic swap latency / bandwidth / rate"},
    {"ucp_cswap",    OPERATION_CSWAP,     PATTERN_ROUND_TRIP, 1,  "atomic compare-and-swap latency / bandwidth / rate"},
    {"stream_bw",    OPERATION_STREAM,    PATTERN_STREAM,     1,  "stream bandwidth"},
    {"stream_lat",   OPERATION_STREAM,    PATTERN_PING_PONG,  1,  "stream latency"},
    {"ucp_am_lat",   OPERATION_AM,        PATTERN_PING_PONG,  1,  "am latency"},
    {"ucp_am_bw",    OPERATION_AM,        PATTERN_STREAM,     32, "am bandwidth / message rate"},
};
/* clang-format on */

const size_t test_count = COUNT_OF(tests);

const struct test *test_find(const char *name)
{
    for (size_t i = 0; i < test_count; i++)
        if (strcasecmp(name, tests[i].name) == 0)
            return &tests[i];
    return NULL;
}
