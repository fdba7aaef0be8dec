/* Stamps in memory that the CPU cannot reach, and their set-up. */
#include "engine/rma_poll.h"

#include <inttypes.h>

bool stamps_begin_case(struct flow *flow)
{
    const struct test *test = flow->spec->test;
    if (test->pattern != PATTERN_PING_PONG || !test_is(test, ALL_ONE_SIDED))
        return true;

    const struct region *send = &flow->regions[SEND], *receive = &flow->regions[RECEIVE];
    struct stamps *stamps = &flow->stamps;
    stamps->plain_send = memory_is_cpu_accessible(&send->memory);
    stamps->plain_receive = memory_is_cpu_accessible(&receive->memory);
    stamps->incoming = receive->address;
    if (test_is(test, ALL_ATOMIC))
        return flow_write_word(flow, RECEIVE, stamps->incoming, 0);

    stamps->outgoing = send->address + shape_last_byte(&flow->shapes[SEND]);
    stamps->incoming += shape_last_byte(&flow->shapes[RECEIVE]);
    return flow_adopt(
        flow, memory_write(&receive->memory, stamps->incoming, &(uint8_t){0}, 1, &flow->error));
}

bool stamps_write_through_module(struct flow *flow)
{
    uint8_t stamp = (uint8_t)flow->stamps.sent;
    return flow_adopt(flow, memory_write(&flow->regions[SEND].memory, flow->stamps.outgoing, &stamp,
                                         1, &flow->error));
}

bool stamps_read_through_module(struct flow *flow, uint8_t *stamp)
{
    return flow_adopt(flow, memory_read(&flow->regions[RECEIVE].memory, stamp,
                                        flow->stamps.incoming, 1, &flow->error));
}

bool stamps_count_is_wrong(struct flow *flow, uint64_t found)
{
    return flow_fail(flow, STATUS_CHECK_FAILED,
                     "atomic mismatch at offset 0 in the target: expected 0x%" PRIx64
                     ", found 0x%" PRIx64,
                     flow->stamps.expected, found);
}
