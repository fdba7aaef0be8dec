/* Patterns for messages, and arithmetic for atomics.
 *
 * After a run, every buffer gets a pattern of its own, and the agreements between the phases order
 * poison, transfer and comparison. With -V the target compares each message as it arrives. */
#include "engine/verify.h"

#include "base/clock.h"
#include "engine/pass.h"

#include <inttypes.h>

/* A put's last byte can land before others, so a polled message gets this long to become whole. */
#define STRAGGLER_SECONDS 0.5

/* Large, so that carries cross every byte of the word. */
#define ATOMIC_START 0x89abcdeffedcba98
#define ATOMIC_STEPS 3

static uint64_t outgoing_seed(const struct flow *flow)
{
    return payload_seed(flow->run->role, flow->index, flow->sequence[SEND]);
}

static uint64_t incoming_seed(const struct flow *flow)
{
    bool from_client = flow->spec->loopback || flow->run->role == ROLE_SERVER;
    return payload_seed(from_client ? ROLE_CLIENT : ROLE_SERVER, flow->index,
                        flow->sequence[RECEIVE]);
}

/* In a get, the data flows from the target's receive buffer to the initiator's send buffer. */
static enum direction buffer_for(const struct flow *flow, enum direction data)
{
    bool reversed = test_is(flow->spec->test, ALL_GET);
    return (data == SEND) != reversed ? SEND : RECEIVE;
}

static bool has_buffer_for(const struct flow *flow, enum direction data)
{
    return spec_uses_buffer(flow->spec, flow->run->role, buffer_for(flow, data));
}

static bool stage(struct flow *flow)
{
    struct payload payload = flow_payload(flow, buffer_for(flow, SEND));
    uint64_t seed = outgoing_seed(flow);
    flow->sequence[SEND]++;
    return flow_adopt(flow, payload_write(&payload, seed, &flow->error));
}

static bool poison(struct flow *flow)
{
    struct payload payload = flow_payload(flow, buffer_for(flow, RECEIVE));
    return flow_adopt(flow, payload_poison(&payload, incoming_seed(flow), &flow->error));
}

static bool compare(struct flow *flow)
{
    struct payload payload = flow_payload(flow, buffer_for(flow, RECEIVE));
    double deadline = flow->stamps.incoming ? clock_seconds() + STRAGGLER_SECONDS : 0;
    while (!payload_compare(&payload, incoming_seed(flow), &flow->error)) {
        if (clock_seconds() >= deadline) {
            if (flow->spec->buffers > 1)
                error_append(&flow->error, ", in buffer %" PRIu64 " of %" PRIu64,
                             flow->slots[buffer_for(flow, RECEIVE)].index + 1, flow->spec->buffers);
            return flow_adopt(flow, false);
        }
        flow->backend->progress(flow);
    }
    flow->sequence[RECEIVE]++;
    return true;
}

bool verify_send(struct flow *flow)
{
    return stage(flow) && flow->operations->send(flow, &flow->outgoing);
}

bool verify_receive(struct flow *flow)
{
    return flow->operations->receive(flow) && flow->operations->arrive(flow) && compare(flow) &&
           poison(flow);
}

static uint64_t to_word(const struct flow *flow, uint64_t value)
{
    return flow->size == sizeof(uint32_t) ? (uint32_t)value : value;
}

static uint64_t atomic_operand(const struct flow *flow, unsigned step)
{
    return to_word(flow, payload_seed(ROLE_CLIENT, flow->index, step));
}

/* The second compare-and-swap is meant to miss. */
static bool atomic_step_hits(const struct flow *flow, unsigned step)
{
    return !test_is(flow->spec->test, ALL_CSWAP) || step != 1;
}

static uint64_t atomic_value_after(const struct flow *flow, unsigned steps)
{
    uint64_t value = ATOMIC_START;
    for (unsigned step = 0; step < steps; step++) {
        if (test_is(flow->spec->test, ALL_ADD | ALL_FADD))
            value += atomic_operand(flow, step);
        else if (atomic_step_hits(flow, step))
            value = atomic_operand(flow, step);
    }
    return to_word(flow, value);
}

static bool expect_word(struct flow *flow, enum direction direction, uint64_t expected)
{
    size_t offset = direction == SEND ? ATOMIC_REPLY_OFFSET : 0;
    uint64_t found = 0;
    return flow_read_word(flow, direction, flow->regions[direction].address + offset, &found) &&
           (found == expected ||
            flow_fail(flow, STATUS_CHECK_FAILED,
                      "atomic mismatch at offset 0 in the %s: expected 0x%" PRIx64
                      ", found 0x%" PRIx64,
                      direction == SEND ? "fetched value" : "target", expected, found));
}

static bool probe_atomics(struct flow *flow, const struct pass_request *one)
{
    for (unsigned step = 0; step < ATOMIC_STEPS; step++) {
        uint64_t before = atomic_value_after(flow, step);
        uint64_t comparand = atomic_step_hits(flow, step) ? before : to_word(flow, ~before);
        if (!flow_set_operands(flow, atomic_operand(flow, step), comparand) ||
            !pass_run(flow, one) ||
            (!test_is(flow->spec->test, ALL_ADD) && !expect_word(flow, SEND, before)))
            return false;
    }
    return true;
}

static bool is_wanted(const struct flow *flow)
{
    return flow->spec->verify_all || !flow->spec->no_verify;
}

/* Each buffer has the next pattern. Poisoning does not use a pattern up, since it is still to come.
 */
static bool for_each_buffer(struct flow *flow, enum direction data, bool (*step)(struct flow *))
{
    struct slots *slots = &flow->slots[buffer_for(flow, data)];
    uint64_t first = flow->sequence[data];
    bool done = true;
    for (uint64_t i = 0; done && has_buffer_for(flow, data) && i < flow->spec->buffers; i++) {
        slots->index = i;
        flow->sequence[data] = first + i;
        done = step(flow);
    }
    if (step == poison)
        flow->sequence[data] = first;
    flow_rewind(flow);
    return done;
}

bool verify_arm(struct flow *flow)
{
    const struct test *test = flow->spec->test;
    flow_rewind(flow);
    if (!is_wanted(flow))
        return true;
    /* An atomic ping-pong checks its counter in every round trip anyway. */
    if (test_is(test, ALL_ATOMIC))
        return !test_has_passive_target(test) || !flow_receives(flow) ||
               flow_write_word(flow, RECEIVE, flow->regions[RECEIVE].address, ATOMIC_START);

    flow->checking = true;
    return for_each_buffer(flow, RECEIVE, poison) &&
           (flow->spec->verify_all || for_each_buffer(flow, SEND, stage));
}

bool verify_send_pattern(struct flow *flow)
{
    const struct test *test = flow->spec->test;
    struct pass_request each = {
        .iterations = spec_checked_messages(flow->spec), .batch = 1, .first = true};
    if (is_wanted(flow) && test_is(test, ALL_ATOMIC) && test_has_passive_target(test) &&
        flow_sends(flow))
        return probe_atomics(flow, &each);
    return pass_run(flow, &each);
}

bool verify_check(struct flow *flow)
{
    const struct test *test = flow->spec->test;
    if (!is_wanted(flow) || flow->spec->verify_all)
        return true;
    if (!test_is(test, ALL_ATOMIC))
        return for_each_buffer(flow, RECEIVE, compare);
    return !test_has_passive_target(test) || !flow_receives(flow) ||
           expect_word(flow, RECEIVE, atomic_value_after(flow, ATOMIC_STEPS));
}
