/* The agreements before, between and after cases. */
#include "supervisor/session.h"

#include "backend/ucx/resources.h"
#include "base/clock.h"
#include "base/fields.h"
#include "base/machine.h"
#include "base/text.h"
#include "place/binding.h"
#include "supervisor/case.h"

bool session_bind_process(const struct cpu_list *cpus, struct error *error)
{
    struct cpu_set set;
    binding_list_to_set(cpus, &set);
    return cpus->count == 0 || binding_set_cpus(&set, error);
}

void session_share_cpus(const struct cpu_list *cpus, struct cpu_list shares[2])
{
    for (unsigned role = ROLE_CLIENT; role <= ROLE_SERVER; role++)
        binding_share_list(cpus, role, 2, &shares[role]);
}

/* Every field of a record's side is there from the start, so that even a skipped case has all. */
static json_t *describe_self(void)
{
    static const char *const found_later[] = {"cpu", "cpus",   "numa_node", "memory",
                                              "gpu", "device", "pci"};
    char text[MACHINE_NAME_MAX];
    json_t *description = json_object();
    machine_host_name(text);
    field_set_text(description, "host", text);
    machine_cpu_model(text);
    field_set_text(description, "cpu_model", text);
    for (size_t i = 0; i < COUNT_OF(found_later); i++)
        json_object_set_new(description, found_later[i], json_null());
    field_set_text(description, "ucx_version", ucx_version());
    json_object_set_new(description, "ucx_env", resources_ucx_environment());
    return description;
}

/* An agreement with no work before it. Takes over `own`; the caller releases `theirs`. */
static bool exchange(struct side *side, const char *phase, json_t *own, json_t **theirs)
{
    struct agreement agreement;
    agreement_init(&agreement, side);
    json_object_update(agreement.data[side->role], own);
    json_decref(own);
    if (!side_agree(side, phase, &agreement))
        side_end(side, &agreement.outcome);
    if (theirs)
        *theirs = json_incref(agreement.data[side_other(side)]);
    agreement_release(&agreement);
    return !side->ended;
}

bool session_open(struct side *side, const struct session_start *start, json_t *display)
{
    *side = (struct side){.role = start->role,
                          .child = start->child,
                          .observer = start->observer,
                          .has_peer = start->channel != NULL,
                          .timeout = start->timeout,
                          .last_tick = clock_seconds()};
    enum role other = side_other(side);
    char name[PEER_NAME_MAX], machine[MACHINE_NAME_MAX];
    if (side->has_peer) {
        TEXT_FORMAT(name, "the %s (%s)", role_names[other], start->peer_address);
        peer_open(&side->peer, start->channel, name);
    }
    side->descriptions[side->role] = describe_self();
    machine_identity(machine);

    json_t *theirs, *hello = json_pack("{sOsO*}", "side", side->descriptions[side->role], "wishes",
                                       side->role == ROLE_CLIENT ? display : NULL);
    field_set_text(hello, "machine", machine);
    bool opened = exchange(side, "hello", hello, &theirs);
    side->descriptions[other] = json_incref(json_object_get(theirs, "side"));
    side->same_machine = text_equal(machine, field_text(theirs, "machine"));
    if (side->role == ROLE_SERVER && display)
        json_object_update(display, json_object_get(theirs, "wishes"));
    json_decref(theirs);
    return opened;
}

void session_close(struct side *side)
{
    if (side->has_peer)
        peer_close(&side->peer);
    json_decref(side->descriptions[ROLE_CLIENT]);
    json_decref(side->descriptions[ROLE_SERVER]);
}

/* A process that died between cases has harmed none of them. */
static void start_case(struct side *side, bool fresh)
{
    side->child_died = fresh && !child_stop(side->child, &side->death);
}

void session_measure(struct side *side, struct result *result, bool fresh)
{
    json_t *order = json_pack("{sosb}", "spec", spec_to_json(result->spec), "fresh", fresh);
    field_set_text(order, "name", result->name);
    if (exchange(side, "case", order, NULL))
        start_case(side, fresh);
    case_run(side, result);
}

bool session_share_record(struct side *side, const struct error *outcome, json_t *record)
{
    json_t *verdict = json_pack("{sO*}", "record", record);
    field_set_outcome(verdict, outcome);
    return exchange(side, "record", verdict, NULL);
}

bool session_finish(struct side *side, enum status status)
{
    return exchange(side, "case", json_pack("{sbss}", "done", true, "status", status_name(status)),
                    NULL);
}

static bool read_order(const json_t *data, const struct assignment_list *own, struct order *order,
                       struct error *error)
{
    TEXT_COPY(order->name, field_text(data, "name"));
    if (!spec_from_json(json_object_get(data, "spec"), &order->spec, error))
        return false;
    if (order->spec.loopback)
        return fail(error, STATUS_USAGE, "a case with -l needs no server");
    for (size_t i = 0; i < own->count; i++)
        if (own->items[i].row->scope == SCOPE_SIDE &&
            !option_assign(&own->items[i], &order->spec, error))
            return false;
    return true;
}

bool session_receive_case(struct side *side, const struct assignment_list *own, struct order *order)
{
    json_t *data;
    struct error error;
    bool taken = exchange(side, "case", NULL, &data);
    order->done = field_flag(data, "done");
    order->status = status_from_name(field_text(data, "status"));
    if (taken && !order->done && !read_order(data, own, order, &error)) {
        error_prefix(&error, "the server cannot run what the client asks: ");
        error.status = STATUS_BROKEN;
        side_end(side, &error);
    } else if (taken && !order->done) {
        start_case(side, field_flag(data, "fresh"));
    }
    json_decref(data);
    return !side->ended;
}

bool session_receive_record(struct side *side, struct error *outcome, json_t **record)
{
    json_t *data;
    bool taken = exchange(side, "record", NULL, &data);
    json_t *found = json_object_get(data, "record");
    *record = text_equal(field_text(found, "kind"), "result") ? json_incref(found) : NULL;
    if (taken)
        field_outcome(data, outcome);
    json_decref(data);
    return taken;
}
