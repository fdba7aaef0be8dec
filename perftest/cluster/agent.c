/* Follows the coordinator's orders. */
#include "cluster/agent.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/fields.h"
#include "base/log.h"
#include "base/machine.h"
#include "base/text.h"
#include "control/handshake.h"
#include "supervisor/calibrate.h"
#include "supervisor/case.h"
#include "supervisor/session.h"

#include <math.h>
#include <stdlib.h>

#define LATENCY_SECONDS 0.05
#define SETUP_SECONDS 0.05
/* The partner is known to be listening, so only a cut link takes longer. */
#define CONNECT_SECONDS 10
/* The coordinator is silent while it judges, which for millions of links takes a while. */
#define JUDGING_SECONDS 120

struct agent {
    const struct agent_start *start;
    struct channel coordinator;
    double last_heard, last_heartbeat, silence_limit;
    json_t *waiting_order;
    struct error loss; /* of the coordinator */
    char token[HANDSHAKE_TOKEN_MAX];
    struct listener listener;
    struct spec spec, latency_spec;
    struct cpu_list no_cpus;
    struct child child;
    struct side side;
    struct order order;
    struct result result;
};

/* Sends a beat if one is due, and takes in what the coordinator has sent. */
static bool keep_in_touch(void *context, struct error *error)
{
    struct agent *rank = context;
    double now = clock_seconds();
    json_t *frame = NULL;
    if (now - rank->last_heartbeat >= HEARTBEAT_SECONDS) {
        channel_send(&rank->coordinator, json_pack("{sb}", "beat", true));
        rank->last_heartbeat = now;
    }
    while (rank->loss.status == STATUS_OK && !rank->waiting_order &&
           channel_receive(&rank->coordinator, &frame, &rank->loss) && frame) {
        rank->last_heard = now;
        if (field_flag(frame, "beat"))
            json_decref(frame);
        else
            rank->waiting_order = frame;
    }
    if (rank->loss.status == STATUS_OK && now - rank->last_heard > rank->silence_limit)
        error_set(&rank->loss, STATUS_BROKEN, "has been silent for %.0f s", rank->silence_limit);
    if (rank->loss.status != STATUS_OK)
        return fail(error, STATUS_BROKEN, "rank 0 %s", rank->loss.text);
    return process_check_interruption(error);
}

/* An order in the middle of a task can only be the end of the run. */
static bool task_goes_on(void *context, struct error *error)
{
    const struct agent *rank = context;
    return keep_in_touch(context, error) &&
           (!rank->waiting_order || fail(error, STATUS_BROKEN, "rank 0 ended the run"));
}

static json_t *await_order(struct agent *rank, struct error *error)
{
    while (keep_in_touch(rank, error) && !rank->waiting_order) {
        struct pollfd watched = channel_pollfd(&rank->coordinator);
        poll(&watched, 1, 1000 * HEARTBEAT_SECONDS / 2);
    }
    json_t *order = rank->waiting_order;
    rank->waiting_order = NULL;
    return order;
}

static bool say_hello(struct agent *rank, const json_t *order, json_t *answer, struct error *error)
{
    char text[MACHINE_NAME_MAX];
    (void)rank;
    (void)order;
    (void)error;
    machine_host_name(text);
    field_set_text(answer, "host", text);
    machine_identity(text);
    field_set_text(answer, "machine", text);
    return true;
}

static bool take_site(struct agent *rank, const json_t *order, json_t *answer, struct error *error)
{
    struct tcp_address address = {.port = 0};
    json_t *site;
    TEXT_COPY(address.host, rank->start->listen_host);
    TEXT_COPY(rank->token, field_text(order, "token"));
    listener_close(&rank->listener);
    if (!spec_from_json(json_object_get(order, "spec"), &rank->spec, error) ||
        !listener_open(&rank->listener, &address, rank->token, error))
        return false;
    field_set_count(answer, "port", tcp_local_address(rank->listener.socket).port);
    rank->silence_limit = agent_silence_limit(rank->spec.timeout) + JUDGING_SECONDS;

    if (!child_ask_while("site", json_deep_copy(order), spec_setup_timeout(&rank->spec),
                         &(struct waiter){task_goes_on, rank}, &site, error))
        return false;
    json_object_update(answer, site);
    if (*field_text(site, "nic"))
        setenv("UCX_NET_DEVICES", field_text(site, "nic"), 1);
    rank->spec.gpu[ROLE_CLIENT] = rank->spec.gpu[ROLE_SERVER] = field_count(site, "gpu");
    json_decref(site);

    rank->latency_spec = rank->spec;
    rank->latency_spec.test = test_find("tag_lat");
    rank->latency_spec.size = spec_defaults()->size;
    rank->latency_spec.length.seconds = fmin(LATENCY_SECONDS, rank->spec.length.seconds);
    return true;
}

static bool open_session(struct agent *rank, const json_t *order, enum role role,
                         const struct channel *channel)
{
    struct child_options *options = &rank->child.options;
    struct tcp_address partner = tcp_remote_address(channel->socket);
    options->oversubscribed = field_flag(order, "crowded");
    options->share = (unsigned)field_count(order, "share");
    options->shares = options->oversubscribed ? 0 : (unsigned)field_count(order, "shares");
    return session_open(&rank->side,
                        &(struct session_start){role,
                                                &rank->child,
                                                {rank, task_goes_on, NULL, NULL},
                                                channel,
                                                partner.host,
                                                rank->spec.timeout},
                        NULL);
}

static bool await_partner(struct agent *rank, const json_t *order, struct channel *channel,
                          struct error *error)
{
    double deadline =
        clock_seconds() + fmin(CONNECT_SECONDS, rank->spec.timeout) + HEARTBEAT_SECONDS;
    while (task_goes_on(rank, error)) {
        json_t *introduction;
        if (listener_accept(&rank->listener, 1, channel, &introduction)) {
            bool expected = field_count(introduction, "task") == field_count(order, "task");
            json_decref(introduction);
            if (expected)
                return true;
            channel_close(channel);
        }
        if (clock_seconds() > deadline)
            return fail(error, STATUS_BROKEN, "the partner did not connect");
    }
    return false;
}

/* How the link did is the client's to report. */
static bool serve(struct agent *rank, const json_t *order, json_t *answer, struct error *error)
{
    struct channel channel;
    (void)answer;
    if (!await_partner(rank, order, &channel, error))
        return false;
    open_session(rank, order, ROLE_SERVER, &channel);
    while (session_receive_case(&rank->side, &(struct assignment_list){NULL, 0}, &rank->order) &&
           !rank->order.done) {
        rank->order.spec.gpu[ROLE_SERVER] = rank->spec.gpu[ROLE_SERVER];
        result_init(&rank->result, "", &rank->order.spec);
        case_run(&rank->side, &rank->result);
        result_release(&rank->result);
    }
    session_close(&rank->side);
    return true;
}

static bool measure_case(struct agent *rank, const struct spec *spec, json_t *answer,
                         struct error *error)
{
    struct result *result = &rank->result;
    result_init(result, "", spec);
    session_measure(&rank->side, result, false);
    if (spec == &rank->spec) {
        json_object_set_new(answer, "path", wire_encode(path_wire, &result->path));
        field_set_number(answer, "bytes_per_second", result->row.overall.bytes_per_second);
    } else {
        field_set_number(answer, "latency", result->row.percentile);
    }
    *error = result->outcome;
    result_release(result);
    return error->status == STATUS_OK;
}

static bool measure(struct agent *rank, const json_t *order, json_t *answer, struct error *error)
{
    struct tcp_address address = {.port = (uint16_t)field_count(order, "port")};
    struct channel channel;
    const char *host = field_text(order, "host");
    TEXT_COPY(address.host, *host ? host : rank->start->coordinator_host);
    if (!handshake_connect(&address, rank->token,
                           json_pack("{sO*}", "task", json_object_get(order, "task")),
                           fmin(CONNECT_SECONDS, rank->spec.timeout), &channel, error))
        return false;
    open_session(rank, order, ROLE_CLIENT, &channel);
    bool measured =
        measure_case(rank, &rank->spec, answer, error) &&
        (!field_flag(order, "latency") || measure_case(rank, &rank->latency_spec, answer, error));
    session_finish(&rank->side, error->status);
    session_close(&rank->side);
    return measured;
}

static void handle_request(struct agent *rank, const json_t *order)
{
    static const struct {
        const char *name;
        bool (*run)(struct agent *rank, const json_t *order, json_t *answer, struct error *error);
    } orders[] = {
        {"hello", say_hello}, {"site", take_site}, {"serve", serve}, {"measure", measure}};
    struct error outcome;
    json_t *answer = json_object();
    error_set(&outcome, STATUS_BROKEN, "rank 0 gave an unknown order");
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        if (text_equal(field_text(order, "order"), orders[i].name) &&
            orders[i].run(rank, order, answer, &outcome))
            outcome.status = STATUS_OK;
    field_set_outcome(answer, &outcome);
    /* A rank that is being ended has nothing to say about its link. */
    if (process_interruption())
        json_decref(answer);
    else
        channel_send(&rank->coordinator, answer);
}

enum status agent_run(const struct channel *channel, const struct agent_start *start)
{
    struct agent *rank = alloc_zeroed(1, sizeof *rank);
    rank->start = start;
    rank->coordinator = *channel;
    rank->last_heard = clock_seconds();
    rank->silence_limit = agent_silence_limit(start->timeout);
    rank->listener.socket = -1;

    struct error error;
    struct child_options options = {.cpus = &rank->no_cpus, .max_memory = OPTION_UNSET};
    json_t *order = NULL;
    if (child_init(&rank->child, &options, &error))
        for (;
             (order = await_order(rank, &error)) && !text_equal(field_text(order, "order"), "done");
             json_decref(order))
            handle_request(rank, order);
    enum status status = order ? status_from_name(field_text(order, "status")) : error.status;
    if (!order && !start->is_forked)
        log_error("%s", error.text);

    json_decref(order);
    channel_close(&rank->coordinator);
    child_stop(&rank->child, &error);
    child_release(&rank->child);
    listener_close(&rank->listener);
    free(rank);
    return status;
}

double agent_seconds_per_link(const struct spec *spec)
{
    double timed = spec->length.seconds;
    return timed + calibration_warmup_limit(spec) + fmin(LATENCY_SECONDS, timed) + SETUP_SECONDS;
}
