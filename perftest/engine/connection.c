/* The parts of a flow that are not on the fast path. */
#include "engine/connection.h"

#include "base/clock.h"

#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* More empty polls than a round trip through shared memory takes. */
#define POLLS_BETWEEN_RESTS 256
/* Long enough that a yield is lost in the wait, short enough to let a neighbour in. */
#define YIELD_AFTER_NANOSECONDS 200000

void flow_set_error(struct flow *flow, enum status status, const char *format, ...)
{
    if (flow->failed)
        return;
    flow->failed = true;
    flow->error.status = status;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(flow->error.text, sizeof flow->error.text, format, arguments);
    va_end(arguments);
}

bool flow_adopt(struct flow *flow, bool succeeded)
{
    flow->failed |= !succeeded;
    return succeeded;
}

void flow_begin_case(struct flow *flow, const struct engine_case *run)
{
    flow->run = run;
    flow->spec = &run->spec;
    flow->meter = &run->meters[flow->index];
    flow->size = run->spec.size.total;
    flow->send_window = flow->receive_window = (int64_t)spec_window(&run->spec);
    flow->send_credits = flow->receive_credits = flow->send_window;
    flow->failed = flow->checking = flow->left_on_host = false;
    flow->signals = 0;
    flow->stamps = (struct stamps){0};
    flow->remote_first = flow->remote_step = 0;
    for (int direction = SEND; direction <= RECEIVE; direction++) {
        /* What an earlier case left in a buffer must not pass for this one's pattern. */
        flow->sequence[direction] = run->serial << 40;
        flow->shapes[direction] = shape_of(&run->spec, direction);
        flow->slots[direction] = (struct slots){0};
    }
    /* This also takes the page faults that would otherwise land in the timed loop. */
    histogram_clear(&flow->meter->batches);
    histogram_clear(&flow->untimed.batches);
    flow->meter->iterations = flow->meter->ticks = 0;
}

void flow_set_crowded(struct flow *flow, bool crowded)
{
    bool sleeps = flow->spec->wait_mode == WAIT_SLEEP && test_is(flow->spec->test, ALL_UCP);
    flow->crowded = crowded;
    flow->rest_mask = crowded || sleeps ? 0 : POLLS_BETWEEN_RESTS - 1;
}

bool flow_rest(struct flow *flow)
{
    if (flow->failed || flow->backend->idle(flow))
        return !flow->failed;
    uint64_t now = clock_nanoseconds();
    if (flow->idle_polls == flow->rest_mask + 1)
        flow->idle_since = now;
    if (flow->crowded || now - flow->idle_since > YIELD_AFTER_NANOSECONDS) {
        sched_yield();
        flow->idle_since = now;
    }
    return !flow->failed;
}

void flow_aim(struct flow *flow, enum direction direction, void *first, uint64_t step)
{
    flow->slots[direction] = (struct slots){first, step, 0};
    flow_rewind(flow);
}

void flow_rewind(struct flow *flow)
{
    flow->slots[SEND].index = flow->slots[RECEIVE].index = 0;
    flow->outgoing.source = flow->slots[SEND].first;
    flow->target = flow->slots[RECEIVE].first;
    flow->outgoing.remote_address = flow->remote_first;
}

bool flow_read_word(struct flow *flow, enum direction direction, const char *at, uint64_t *word)
{
    uint32_t narrow = 0;
    bool is_narrow = flow->size == sizeof narrow;
    bool read = memory_read(&flow->regions[direction].memory, is_narrow ? (void *)&narrow : word,
                            at, flow->size, &flow->error);
    if (is_narrow)
        *word = narrow;
    return flow_adopt(flow, read);
}

bool flow_write_word(struct flow *flow, enum direction direction, char *at, uint64_t word)
{
    uint32_t narrow = (uint32_t)word;
    const void *bytes = flow->size == sizeof narrow ? (const void *)&narrow : &word;
    return flow_adopt(
        flow, memory_write(&flow->regions[direction].memory, at, bytes, flow->size, &flow->error));
}

/* UCT takes them by value. UCP takes the comparand as its argument, the new value in the reply. */
bool flow_set_operands(struct flow *flow, uint64_t operand, uint64_t comparand)
{
    char *argument = flow->regions[SEND].address;
    bool compares = test_is(flow->spec->test, ALL_CSWAP);
    flow->operand = operand;
    flow->comparand = comparand;
    return flow_write_word(flow, SEND, argument, compares ? comparand : operand) &&
           flow_write_word(flow, SEND, argument + ATOMIC_REPLY_OFFSET, operand);
}

struct payload flow_payload(struct flow *flow, enum direction direction)
{
    const struct region *region = &flow->regions[direction];
    const struct shape *shape = &flow->shapes[direction];
    bool last_byte_is_stamp = flow->stamps.incoming != NULL;
    return (struct payload){&region->memory,
                            region->address + flow->slots[direction].index * shape->step, shape,
                            flow->size - last_byte_is_stamp, flow->meter};
}

bool flow_copy_in(struct flow *flow, uint64_t offset, const void *bytes, size_t size)
{
    struct payload payload = flow_payload(flow, RECEIVE);
    if (payload.shape->piece_count == 1 && memory_is_cpu_accessible(payload.memory) &&
        offset + size <= payload.length && size > 0) {
        memcpy(payload.address + offset, bytes, size);
        return true;
    }
    return flow_adopt(flow, payload_copy_in(&payload, offset, bytes, size, &flow->error));
}
