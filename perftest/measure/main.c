/* What the measuring process does in each phase. A request's "peer" is the data that the other
 * side's process gave in the phase before; with -l, its own. */
#include "measure/main.h"

#include "backend/ucx/configuration.h"
#include "backend/ucx/log_handler.h"
#include "backend/ucx/resources.h"
#include "base/alloc.h"
#include "base/fields.h"
#include "base/machine.h"
#include "base/text.h"
#include "engine/engine.h"
#include "measure/placement.h"
#include "measure/query.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct state {
    struct engine *engine;
    /* The engine points into the last case that it prepared, so the next is built beside it. */
    struct engine_case cases[2], *current, *prepared;
    struct placement placement;
    struct counters *counters;
};

static const json_t *peer_data(const json_t *request)
{
    return json_object_get(request, "peer");
}

static bool discovery(struct state *state, const json_t *request, json_t *data, struct error *error)
{
    struct engine_case *next = &state->cases[state->prepared == &state->cases[0]];
    state->current = next;
    state->counters->memlock_failures = 0;
    *next = (struct engine_case){
        .role = field_flag(request, "server") ? ROLE_SERVER : ROLE_CLIENT,
        .serial = field_count(request, "serial"),
        .counters = state->counters,
        .place_thread = placement_place_thread,
        .place_context = &state->placement,
    };
    /* The first case over a connection is with a new peer, to which no endpoint leads. */
    if (next->serial == 1)
        engine_disconnect(state->engine);
    return spec_from_json(json_object_get(request, "spec"), &next->spec, error) &&
           spec_check_fit(&next->spec, error) &&
           placement_discover(&state->placement, next, field_flag(request, "same_machine"), data,
                              error);
}

static bool locate(struct state *state, const json_t *request, json_t *data, struct error *error)
{
    if (!placement_claim(&state->placement, peer_data(request), data, error))
        return false;
    field_set_flag(data, "reuse", engine_can_reuse(state->engine, state->current));
    return true;
}

/* A variable overrides a file. */
static json_t *describe_settings(void)
{
    json_t *settings = resources_ucx_environment();
    char *lines = alloc_string(configuration_from_files());
    for (char *rest = lines, *value; (value = strsep(&rest, "\n"));) {
        const char *name = strsep(&value, "=");
        if (value && !json_object_get(settings, name))
            field_set_text(settings, name, value);
    }
    free(lines);
    return settings;
}

static bool prepare(struct state *state, const json_t *request, json_t *data, struct error *error)
{
    bool reuse =
        engine_can_reuse(state->engine, state->current) && field_flag(peer_data(request), "reuse");
    if (!placement_bind(&state->placement, peer_data(request), data, error))
        return false;
    json_t *offers = json_array();
    json_object_set_new(data, "offers", offers);
    state->prepared = state->current;
    bool prepared = engine_prepare(state->engine, state->current, reuse, offers, error);
    json_object_set_new(json_object_get(data, "side"), "ucx_env", describe_settings());
    return prepared;
}

static bool connect_endpoints(struct state *state, const json_t *request, json_t *data,
                              struct error *error)
{
    bool oversubscribed = placement_is_oversubscribed(&state->placement, peer_data(request));
    field_set_flag(data, "crowded", oversubscribed);
    return engine_connect(state->engine, json_object_get(peer_data(request), "offers"),
                          oversubscribed, error);
}

static bool pass(struct state *state, const json_t *request, json_t *data, struct error *error)
{
    struct pass_request wanted = {field_count(request, "iterations"), field_count(request, "batch"),
                                  field_flag(request, "timed"), field_flag(request, "first")};
    uint64_t ticks;
    if (wanted.iterations == 0 || wanted.batch == 0)
        return fail(error, STATUS_BROKEN, "the peer asked for an empty pass");
    if (!engine_pass(state->engine, &wanted, &ticks, error))
        return false;
    field_set_count(data, "ticks", ticks);
    if (wanted.timed)
        ucx_log_warn_of_memlock();
    return true;
}

static bool arm(struct state *state, const json_t *request, json_t *data, struct error *error)
{
    (void)request;
    struct engine_location site = engine_location(state->engine);
    placement_describe_end(&state->placement, &site, data);
    return engine_poison(state->engine, error);
}

static bool probe(struct state *state, const json_t *request, json_t *data, struct error *error)
{
    (void)request;
    (void)data;
    return engine_trace(state->engine, error);
}

static bool path(struct state *state, const json_t *request, json_t *data, struct error *error)
{
    (void)request;
    struct path_report report = {0};
    bool reported = engine_report_path(state->engine, &report, error);
    json_object_set_new(data, "path", wire_encode(path_report_wire, &report));
    return reported;
}

static bool pattern(struct state *state, const json_t *request, json_t *data, struct error *error)
{
    (void)request;
    (void)data;
    return engine_send_pattern(state->engine, error);
}

static bool check(struct state *state, const json_t *request, json_t *data, struct error *error)
{
    (void)request;
    struct path_report report = {0};
    bool checked = engine_compare(state->engine, &report, error);
    json_object_set_new(data, "path", wire_encode(path_report_wire, &report));
    return checked;
}

static const struct {
    const char *name;
    bool (*run)(struct state *state, const json_t *request, json_t *data, struct error *error);
    bool has_traffic;
    const char *activity;
} phases[PHASE_COUNT] = {
    [PHASE_DISCOVER] = {"survey", discovery, false, "while loading the memory modules"},
    [PHASE_PLACE] = {"locate", locate, false, "while opening the devices"},
    [PHASE_PREPARE] = {"prepare", prepare, false, "while starting UCX and registering buffers"},
    [PHASE_CONNECT] = {"connect", connect_endpoints, false, "while creating endpoints"},
    [PHASE_PASS] = {"pass", pass, true, "during the run"},
    [PHASE_TRACE] = {"probe", probe, true, "while finding the path"},
    [PHASE_PATH] = {"path", path, false, "while finding the path"},
    [PHASE_POISON] = {"arm", arm, false, "while checking the payload"},
    [PHASE_SEND_PATTERN] = {"pattern", pattern, true, "while checking the payload"},
    [PHASE_COMPARE] = {"check", check, false, "while checking the payload"},
};

const char *phase_name(enum phase phase)
{
    return phases[phase].name;
}

const char *phase_activity(enum phase phase)
{
    return phases[phase].activity;
}

bool phase_has_traffic(enum phase phase)
{
    return phases[phase].has_traffic;
}

static bool dispatch(struct state *state, const json_t *request, json_t *data, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(phases); i++)
        if (text_equal(field_text(request, "phase"), phases[i].name))
            return phases[i].run(state, request, data, error);
    return query_answer(request, data, error);
}

enum status phases_serve(int socket, const struct child_options *options, struct counters *counters)
{
    struct state *state = alloc_sparse(sizeof *state);
    state->engine = engine_create();
    state->counters = counters;
    placement_init(&state->placement, options);
    ucx_log_watch(counters);

    struct channel channel;
    struct error error;
    channel_open(&channel, socket);
    for (json_t *request; channel_await(&channel, INFINITY, &request, &error);
         json_decref(request)) {
        json_t *data = json_object(), *reply = json_pack("{so}", "data", data);
        ucx_log_forget();
        if (dispatch(state, request, data, &error))
            error.status = STATUS_OK;
        else if (error.status == STATUS_BROKEN && ucx_log_saw_memlock())
            machine_explain_memlock(&error);
        field_set_outcome(reply, &error);
        channel_send(&channel, reply);
    }

    engine_destroy(state->engine);
    memory_close_devices();
    placement_release(&state->placement);
    channel_close(&channel);
    free(state);
    return STATUS_OK;
}
