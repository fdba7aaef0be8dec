/* Keeps links from case to case, and takes all their flows through the steps of one. */
#include "engine/engine.h"

#include "backend/ucp/backend.h"
#include "backend/uct/backend.h"
#include "backend/ucx/trace.h"
#include "base/alloc.h"
#include "base/fields.h"
#include "base/text.h"
#include "engine/buffers.h"
#include "engine/pass.h"
#include "engine/rma_poll.h"
#include "engine/threads.h"
#include "engine/verify.h"

#include <stdlib.h>
#include <string.h>

/* A context with its threads, workers and endpoints. */
struct link {
    struct engine_case origin; /* the case that it was made for */
    const struct backend *backend;
    void *context;
    struct crew *crew; /* NULL if the link is not open */
    struct flow *flows[SPEC_THREADS_MAX];
};

/* A context's features decide which lanes UCX picks, so each family of tests has its own link, and
 * a case reads the same in a batch as alone. */
enum {
    FAMILY_UCT = PROTOCOL_FAMILY_COUNT,
    FAMILY_COUNT
};

struct engine {
    struct link links[FAMILY_COUNT];
    struct link *current;
    /* The arguments of jobs, which may outlive the call that posted them. */
    const struct engine_case *run;
    struct pass_request request;
    json_t *pieces; /* one for each thread */
    bool crowded;
};

static ptrdiff_t family_of(const struct spec *spec)
{
    return test_is(spec->test, ALL_UCT) ? FAMILY_UCT : protocol_family_of(spec) - protocol_families;
}

static bool same_device(const struct memory *a, const struct memory *b)
{
    if (!memory_has_device(a) || !memory_has_device(b))
        return memory_has_device(a) == memory_has_device(b);
    return a->module == b->module && a->device_index == b->device_index;
}

bool engine_can_reuse(const struct engine *engine, const struct engine_case *next)
{
    const struct link *link = &engine->links[family_of(&next->spec)];
    const struct spec *a = &link->origin.spec, *b = &next->spec;
    return link->crew && link->origin.role == next->role && a->threads == b->threads &&
           a->loopback == b->loopback && a->thread_mode == b->thread_mode &&
           a->error_mode == b->error_mode && a->async_mode == b->async_mode &&
           a->wakeup == b->wakeup && a->wait_mode == b->wait_mode &&
           a->numa_node[next->role] == b->numa_node[next->role] &&
           text_equal(a->transport, b->transport) && text_equal(a->device, b->device) &&
           same_device(&link->origin.memory[SEND], &next->memory[SEND]) &&
           same_device(&link->origin.memory[RECEIVE], &next->memory[RECEIVE]);
}

static bool release_job(struct flow *flow, void *argument)
{
    (void)argument;
    flow->backend->end_case(flow);
    regions_release(flow);
    return true;
}

/* The peer makes no progress now and does the same, so endpoints need no orderly farewell. */
static bool close_job(struct flow *flow, void *argument)
{
    flow->duty = DUTY_NONE;
    release_job(flow, argument);
    flow->backend->close_flow(flow);
    return true;
}

static void close_link(struct link *link)
{
    struct error ignored;
    if (link->crew) {
        crew_run(link->crew, close_job, NULL, &ignored);
        crew_stop(link->crew);
    }
    for (size_t i = 0; i < COUNT_OF(link->flows); i++)
        free(link->flows[i]);
    if (link->context)
        link->backend->close(link->context);
    memset(link, 0, sizeof *link);
}

static bool settle_in(struct flow *flow, const struct engine_case *run)
{
    flow_begin_case(flow, run);
    return flow_adopt(flow, run->place_thread(run->place_context, flow->index, &flow->error) &&
                                memory_bind_thread(&run->memory[SEND], &flow->error) &&
                                memory_bind_thread(&run->memory[RECEIVE], &flow->error));
}

static bool open_job(struct flow *flow, void *argument)
{
    const struct engine *engine = argument;
    return settle_in(flow, engine->run) && flow->backend->open_flow(flow, engine->current->context);
}

static bool open_link(struct engine *engine, struct link *link, struct error *error)
{
    const struct engine_case *run = engine->run;
    link->origin = *run;
    link->backend = test_is(run->spec.test, ALL_UCT) ? &transport_backend : &protocol_backend;
    for (unsigned i = 0; i < run->spec.threads; i++) {
        link->flows[i] = alloc_aligned(_Alignof(struct flow), link->backend->flow_size);
        link->flows[i]->backend = link->backend;
        link->flows[i]->index = i;
    }
    if ((!link->backend->open || link->backend->open(run, &link->context, error)) &&
        crew_start(link->flows, (unsigned)run->spec.threads, &link->crew, error) &&
        crew_run(link->crew, open_job, engine, error))
        return true;
    close_link(link);
    return false;
}

static bool prepare_job(struct flow *flow, void *argument)
{
    const struct engine *engine = argument;
    const struct spec *spec = &engine->run->spec;
    json_t *offer = json_array_get(engine->pieces, flow->index);
    flow->backend->end_case(flow);
    if (!settle_in(flow, engine->run) || !flow->backend->admit(flow) || !regions_provide(flow) ||
        !stamps_begin_case(flow) || !flow->backend->offer(flow, offer))
        return false;
    if (test_is(spec->test, ALL_ONE_SIDED) && flow_receives(flow))
        field_set_count(offer, "buffer", (uintptr_t)flow->regions[RECEIVE].address);
    if (test_is(spec->test, ALL_ATOMIC) && flow_sends(flow) && !flow_set_operands(flow, 1, 0))
        return false;
    return !spec->verify_all || verify_arm(flow);
}

static void set_pieces(struct engine *engine, const json_t *pieces)
{
    json_decref(engine->pieces);
    engine->pieces = json_incref((json_t *)pieces);
}

bool engine_prepare(struct engine *engine, const struct engine_case *next, bool reuse,
                    json_t *offers, struct error *error)
{
    struct link *link = &engine->links[family_of(&next->spec)];
    /* Only the link in use holds buffers, so a plan needs no more memory than its largest case. */
    if (engine->current && engine->current != link && engine->current->crew)
        crew_run(engine->current->crew, release_job, NULL, error);
    engine->current = link;
    engine->run = next;
    if (!reuse)
        close_link(link);
    if (!link->crew && !open_link(engine, link, error))
        return false;

    for (uint64_t i = 0; i < next->spec.threads; i++)
        json_array_append_new(offers, json_object());
    set_pieces(engine, offers);
    return crew_run(link->crew, prepare_job, engine, error);
}

static bool connect_job(struct flow *flow, void *argument)
{
    const struct engine *engine = argument;
    const json_t *offer = json_array_get(engine->pieces, flow->index);
    flow->remote_first = field_count(offer, "buffer");
    flow->remote_step = flow->shapes[RECEIVE].step;
    flow_rewind(flow);
    flow_set_crowded(flow, engine->crowded);
    if (!flow->backend->connect(flow, offer))
        return false;
    flow->duty = DUTY_ATTEND;
    return true;
}

bool engine_connect(struct engine *engine, const json_t *peer_offers, bool crowded,
                    struct error *error)
{
    engine->crowded = crowded;
    set_pieces(engine, peer_offers);
    return crew_run(engine->current->crew, connect_job, engine, error);
}

static bool pass_job(struct flow *flow, void *argument)
{
    const struct pass_request *request = argument;
    if (!pass_run(flow, request))
        return false;
    /* The probe comes next, and may reach a passive target before it has been told of it. */
    if (request->first && flow->index == 0)
        trace_start(flow);
    return true;
}

bool engine_pass(struct engine *engine, const struct pass_request *request, uint64_t *ticks,
                 struct error *error)
{
    engine->request = *request;
    if (!crew_run_traffic(engine->current->crew, pass_job, &engine->request, error))
        return false;
    uint64_t first_start = UINT64_MAX, last_end = 0;
    for (uint64_t i = 0; i < engine->run->spec.threads; i++) {
        const struct flow *flow = engine->current->flows[i];
        uint64_t end = flow->pass_start + flow->pass_ticks;
        first_start = flow->pass_start < first_start ? flow->pass_start : first_start;
        last_end = end > last_end ? end : last_end;
    }
    *ticks = last_end - first_start;
    return true;
}

static void watch_next_send(struct flow *flow)
{
    if (flow->index == 0 && flow->backend->watch_next_send && flow_sends(flow))
        flow->backend->watch_next_send(flow);
}

static bool probe_job(struct flow *flow, void *argument)
{
    (void)argument;
    watch_next_send(flow);
    return pass_run(flow, &(struct pass_request){.iterations = 1, .batch = 1, .first = true});
}

bool engine_probe(struct engine *engine, struct error *error)
{
    return crew_run_traffic(engine->current->crew, probe_job, NULL, error);
}

static bool report_job(struct flow *flow, void *argument)
{
    struct path_report *report = argument;
    if (flow->index == 0) {
        trace_stop(report);
        flow->backend->describe_path(flow, report);
        report->left_on_host = flow->left_on_host;
    }
    return !flow->failed;
}

bool engine_report_path(struct engine *engine, struct path_report *report, struct error *error)
{
    return crew_run(engine->current->crew, report_job, report, error);
}

static bool arm_job(struct flow *flow, void *argument)
{
    (void)argument;
    if (flow->index == 0)
        trace_start(flow);
    return !flow->failed && verify_arm(flow);
}

bool engine_arm(struct engine *engine, struct error *error)
{
    return crew_run(engine->current->crew, arm_job, NULL, error);
}

static bool pattern_job(struct flow *flow, void *argument)
{
    (void)argument;
    watch_next_send(flow);
    return verify_send_pattern(flow);
}

bool engine_send_pattern(struct engine *engine, struct error *error)
{
    return crew_run_traffic(engine->current->crew, pattern_job, NULL, error);
}

static bool check_job(struct flow *flow, void *report)
{
    flow->duty = DUTY_NONE;
    report_job(flow, report);
    flow->backend->end_case(flow);
    return !flow->failed && verify_check(flow);
}

bool engine_check(struct engine *engine, struct path_report *report, struct error *error)
{
    return crew_run(engine->current->crew, check_job, report, error);
}

struct engine_site engine_site(const struct engine *engine)
{
    const struct flow *flow = engine->current->flows[0];
    struct engine_site site = {flow->cpu, NULL};
    for (int direction = SEND; direction <= RECEIVE; direction++)
        if (flow->regions[direction].address &&
            memory_is_host_class(&flow->regions[direction].memory))
            site.host_buffer = flow->regions[direction].address;
    return site;
}

struct engine *engine_create(void)
{
    return alloc_sparse(sizeof(struct engine));
}

void engine_disconnect(struct engine *engine)
{
    for (size_t i = 0; i < FAMILY_COUNT; i++)
        if (engine->links[i].crew)
            close_link(&engine->links[i]);
}

void engine_destroy(struct engine *engine)
{
    engine_disconnect(engine);
    json_decref(engine->pieces);
    free(engine);
}
