/* The order of the phases. Both sides run this same code, and each step ends in an agreement. */
#include "supervisor/case.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/fields.h"
#include "base/text.h"
#include "measure/placement.h"
#include "supervisor/calibrate.h"
#include "supervisor/progress.h"
#include "supervisor/warnings.h"

#include <stdlib.h>

struct run {
    struct side *side;
    struct result *result;
    enum phase phase;
    struct agreement agreements[PHASE_COUNT];
    struct progress progress;
    struct observations seen;
    struct path_report reports[2]; /* by role */
    double seconds[2];             /* that each side's timed passes took */
};

static struct agreement *begin(struct run *run, enum phase phase, json_t *request)
{
    struct agreement *agreement = &run->agreements[phase];
    run->phase = phase;
    agreement_release(agreement);
    agreement_init(agreement, run->side);
    side_work(run->side, phase, request, agreement);
    return agreement;
}

static bool agree(struct run *run)
{
    struct agreement *agreement = &run->agreements[run->phase];
    bool agreed = side_agree(run->side, phase_name(run->phase), agreement);
    for (int role = ROLE_CLIENT; role <= ROLE_SERVER; role++)
        json_object_update(run->result->sides[role],
                           json_object_get(agreement->data[role], "side"));
    run->result->outcome = agreement->outcome;
    return agreed;
}

static bool step(struct run *run, enum phase phase)
{
    json_t *peer =
        phase <= PHASE_CONNECT ? run->agreements[phase - 1].data[side_other(run->side)] : NULL;
    begin(run, phase, json_pack("{sO*}", "peer", peer));
    return agree(run);
}

static bool discovery(struct run *run)
{
    const struct side *side = run->side;
    begin(run, PHASE_DISCOVER,
          json_pack("{sosbsIsb}", "spec", spec_to_json(run->result->spec), "server",
                    side->role == ROLE_SERVER, "serial", (json_int_t)side->serial, "same_machine",
                    side->same_machine));
    return agree(run);
}

static bool connect_sides(struct run *run)
{
    struct result *result = run->result;
    if (step(run, PHASE_CONNECT))
        return true;
    if (result->outcome.status != STATUS_UNAVAILABLE || test_is(result->spec->test, ALL_UCT))
        return false;
    static const char *const variables[] = {"UCX_TLS", "UCX_NET_DEVICES"};
    for (int role = ROLE_CLIENT; role <= ROLE_SERVER; role++) {
        error_append(&result->outcome, "%s %s has", role == ROLE_CLIENT ? ". The" : "; the",
                     role_names[role]);
        for (size_t i = 0; i < COUNT_OF(variables); i++) {
            const char *value =
                field_text(json_object_get(result->sides[role], "ucx_env"), variables[i]);
            error_append(&result->outcome, " %s=%s", variables[i], *value ? value : "(unset)");
        }
    }
    return false;
}

static json_t *pass_to_json(const struct pass_request *pass)
{
    json_t *object = json_pack("{sbsb}", "timed", pass->timed, "first", pass->first);
    field_set_count(object, "iterations", pass->iterations);
    field_set_count(object, "batch", pass->batch);
    return object;
}

/* One pass. Each side reports its time, and the client adds what comes next. */
static bool run_pass(struct run *run, struct calibration *calibration, json_t **pass)
{
    struct side *side = run->side;
    bool timed = field_flag(*pass, "timed");
    if (timed && side->role == ROLE_CLIENT && !side->progress) {
        run->result->batch = calibration->pass.batch;
        progress_start(&run->progress, side->child->counters, run->result);
        side->progress = &run->progress;
    }
    struct agreement *agreement = begin(run, PHASE_PASS, *pass);
    json_t *own = agreement->data[side->role];
    double seconds = (double)field_count(own, "ticks") * clock_seconds_per_tick();
    field_set_number(own, "seconds", seconds);
    if (side->role == ROLE_CLIENT) {
        calibration_advance(calibration, seconds);
        json_object_set_new(own, "next", pass_to_json(&calibration->pass));
    }
    bool agreed = agree(run);
    for (int role = ROLE_CLIENT; timed && role <= ROLE_SERVER; role++)
        run->seconds[role] += field_number(agreement->data[role], "seconds");
    *pass = json_deep_copy(json_object_get(agreement->data[ROLE_CLIENT], "next"));
    return agreed;
}

static void add_other_direction(struct run *run)
{
    struct result *result = run->result;
    const struct spec *spec = result->spec;
    struct figures *sum = &result->row.overall;
    result->directions[ROLE_CLIENT] = *sum;
    result->directions[ROLE_SERVER] = figures_of(
        spec, (unsigned)spec->threads, (double)sum->iterations, run->seconds[ROLE_SERVER]);
    sum->bytes_per_second += result->directions[ROLE_SERVER].bytes_per_second;
    sum->messages_per_second += result->directions[ROLE_SERVER].messages_per_second;
    result->row.recent = *sum;
}

static bool find_path(struct run *run, uint64_t messages, struct path *path)
{
    struct result *result = run->result;
    for (int role = ROLE_CLIENT; role <= ROLE_SERVER; role++) {
        const json_t *report = json_object_get(run->agreements[run->phase].data[role], "path");
        if (!wire_decode(path_report_wire, report, &run->reports[role], &result->outcome)) {
            side_end(run->side, &result->outcome);
            return false;
        }
    }
    path_find(result->spec, run->seen.on_gpu, messages, run->reports, path);
    return true;
}

static bool probe(struct run *run)
{
    struct result *result = run->result;
    const struct observer *observer = &run->side->observer;
    json_t *const *discoveries = run->agreements[PHASE_DISCOVER].data;
    run->seen = (struct observations){.connected = run->agreements[PHASE_CONNECT].data,
                                      .ended = run->agreements[PHASE_POISON].data,
                                      .reports = run->reports,
                                      .same_machine = run->side->same_machine};
    placement_find_gpu_buffers(discoveries[ROLE_CLIENT], discoveries[ROLE_SERVER],
                               run->seen.on_gpu);
    if (!step(run, PHASE_TRACE) || !step(run, PHASE_PATH) || !find_path(run, 1, &result->path))
        return false;
    result->has_path = true;
    result->on_gpu = run->seen.on_gpu[SEND] || run->seen.on_gpu[RECEIVE];
    warnings_from_path(result, &run->seen);
    if (observer->path_found)
        observer->path_found(observer->context);
    return true;
}

static bool measure(struct run *run)
{
    struct side *side = run->side;
    struct result *result = run->result;
    struct calibration calibration;
    calibration_start(&calibration, result->spec);
    json_t *pass = pass_to_json(&calibration.pass);
    bool going = run_pass(run, &calibration, &pass) && probe(run);
    while (going && field_count(pass, "iterations") > 0)
        going = run_pass(run, &calibration, &pass);
    json_decref(pass);
    run->seen.waiting_share = calibration_waiting_share(&calibration);

    result->interrupted = side->ended && (process_interruption() || side->peer.interrupted);
    if (side->progress && (going || result->interrupted))
        progress_conclude(&run->progress, going ? run->seconds[ROLE_CLIENT] : 0);
    if (side->progress && going && result->spec->bidirectional)
        add_other_direction(run);
    else if (result->measured && result->spec->bidirectional)
        result_warn(result, "one-way",
                    "the figures of this interrupted run are only those from client to server");
    if (result->measured)
        warnings_from_pause(result, side->longest_pause);
    side->progress = NULL;
    return going;
}

static bool conclude(struct run *run)
{
    struct result *result = run->result;
    struct path last = {0};
    if (!find_path(run, spec_checked_messages(result->spec), &last))
        return false;
    result->verified = result->spec->verify_all || !result->spec->no_verify;
    run->seen.path_changed = path_merge(&result->path, &last);
    if (run->side->role == ROLE_CLIENT) {
        run->seen.rate_shift = progress_rate_shift(&run->progress);
        warnings_from_run(result, &run->seen);
    }
    return true;
}

static void describe_sides(const struct side *side, struct result *result)
{
    const struct spec *spec = result->spec;
    for (int role = ROLE_CLIENT; role <= ROLE_SERVER; role++) {
        char memory[2 * OPTION_WORD_SIZE] = "";
        for (int direction = SEND; direction <= RECEIVE; direction++)
            if (spec_uses_buffer(spec, role, direction) &&
                !text_equal(memory, spec->memory[direction]))
                TEXT_JOIN(memory, ",", spec->memory[direction]);
        json_object_update(result->sides[role], side->descriptions[role]);
        field_set_text(result->sides[role], "memory", memory);
    }
}

void case_run(struct side *side, struct result *result)
{
    const struct spec *spec = result->spec;
    struct run *run = alloc_sparse(sizeof *run);
    run->side = side;
    run->result = result;
    side->serial++;
    side->threads = (unsigned)spec->threads;
    side->timeout = spec->timeout;
    side->has_keepalives = spec->error_mode != ERROR_MODE_NONE;
    side->result = result;
    side->longest_pause = 0;
    describe_sides(side, result);
    warnings_from_spec(result);

    if (!(discovery(run) && step(run, PHASE_PLACE) && step(run, PHASE_PREPARE) &&
          connect_sides(run) && measure(run) && step(run, PHASE_POISON) &&
          step(run, PHASE_SEND_PATTERN) && step(run, PHASE_COMPARE) && conclude(run))) {
        /* A figure whose payload was not confirmed is no figure, unless the user cut it short. */
        result->measured &= result->interrupted;
        if (run->phase >= PHASE_CONNECT || result->outcome.status == STATUS_BROKEN)
            child_kill(side->child);
    }
    side->result = NULL;
    for (int phase = 0; phase < PHASE_COUNT; phase++)
        agreement_release(&run->agreements[phase]);
    free(run);
}
