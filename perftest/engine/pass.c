/* What surrounds a loop: starting in step with the peer, and ending only when it has everything. */
#include "engine/pass.h"

#include "engine/loops.h"
#include "engine/verify.h"

#include <sched.h>

uint64_t pattern_record_start(struct meter *meter, uint64_t then, uint64_t iterations,
                              struct stream_start *start)
{
    uint64_t now = clock_ticks();
    start->ticks += now - then;
    start->iterations += iterations;
    meter_count(&meter->ticks, now - then);
    meter_count(&meter->iterations, iterations);
    return now;
}

void pattern_record_end(const struct pass *pass, uint64_t then, uint64_t iterations,
                        const struct stream_start *start)
{
    uint64_t ticks = clock_ticks() - then, both = iterations + start->iterations;
    double per_batch = (double)(ticks + start->ticks) * (double)pass->batch / (double)both;
    for (uint64_t covered = 0; covered == 0 || covered + pass->batch <= both;
         covered += pass->batch)
        histogram_add(&pass->meter->batches, (uint64_t)per_batch);
    meter_count(&pass->meter->ticks, ticks);
    meter_count(&pass->meter->iterations, iterations);
}

/* The receiver speaks, the sender listens. */
static bool exchange_signals(struct flow *flow)
{
    const struct operations *operations = flow->operations;
    if (!operations->signal || flow->spec->loopback)
        return true;
    return (!flow_receives(flow) || operations->signal(flow)) &&
           (!flow_sends(flow) || operations->await_signal(flow));
}

bool pattern_finish_stream(struct flow *flow)
{
    const struct operations *operations = flow->operations;
    if (operations->receive && flow_receives(flow) && !operations->arrive(flow))
        return false;
    return exchange_signals(flow) && operations->settle(flow);
}

/* One message at a time, so that each can be compared before the next overwrites it. */
static bool run_checked(struct flow *flow, const struct pass *pass)
{
    bool ping_pong = flow->spec->test->pattern == PATTERN_PING_PONG;
    uint64_t then = clock_ticks();
    for (uint64_t left = pass->iterations; left > 0; left--) {
        bool done = ping_pong && flow->run->role == ROLE_SERVER
                        ? verify_receive(flow) && verify_send(flow)
                        : (!flow_sends(flow) || verify_send(flow)) &&
                              (!flow_receives(flow) || verify_receive(flow));
        if (!done || (!ping_pong && !exchange_signals(flow)) || !flow->operations->settle(flow))
            return false;
        if (flow_sends(flow))
            then = pattern_record(pass->meter, then, clock_ticks(), 1);
    }
    return true;
}

/* Rotation is for messages so large that an indirect call is nothing, so all tests share a copy. */
static bool run_rotating(struct flow *flow, const struct pass *pass)
{
    return pattern_run(flow, pass, flow->operations, true);
}

static bool run_loop(struct flow *flow, const struct pass *pass)
{
    if (flow->checking && flow->spec->verify_all)
        return run_checked(flow, pass);
    return flow->spec->buffers > 1 ? run_rotating(flow, pass) : flow->operations->run(flow, pass);
}

/* The two sides hear of a pass at different times, and that gap must stay outside the clock. */
static bool start_in_step(struct flow *flow)
{
    if (flow->spec->test->pattern == PATTERN_PING_PONG)
        return run_loop(flow, &(struct pass){1, 1, &flow->untimed});
    return exchange_signals(flow);
}

bool pass_run(struct flow *flow, const struct pass_request *request)
{
    const struct spec *spec = flow->spec;
    /* Even a responder that is to make no progress must help to set the connection up. */
    bool idle = spec->one_sided && test_is(spec->test, ALL_ONE_SIDED) && !request->first;
    flow->stamps.progresses = !idle;
    flow->duty = DUTY_ATTEND;
    flow->pass_ticks = 0;
    flow->cpu = sched_getcpu();
    if (test_has_passive_target(spec->test) && flow_receives(flow) && !spec->loopback)
        flow->duty = idle ? DUTY_NONE : DUTY_SERVE;
    if (test_has_passive_target(spec->test) && !flow_sends(flow))
        return true;

    struct pass pass = {request->iterations, request->batch,
                        request->timed ? flow->meter : &flow->untimed};
    if (!request->first && !start_in_step(flow))
        return false;
    uint64_t before = meter_read(&pass.meter->ticks);
    flow->pass_start = clock_ticks();
    if (!run_loop(flow, &pass) || (request->first && !flow->backend->flush(flow)))
        return false;
    flow->pass_ticks = meter_read(&pass.meter->ticks) - before;
    return !flow->failed;
}
