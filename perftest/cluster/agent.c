/* Handles the coordinator's requests. */
#include "cluster/agent.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/fields.h"
#include "base/log.h"
#include "base/machine.h"
#include "base/text.h"
#include "cluster/requests.h"
#include "supervisor/ask.h"
#include "supervisor/calibrate.h"
#include "supervisor/case.h"
#include "supervisor/session.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LATENCY_SECONDS 0.05
#define SETUP_SECONDS 0.05
/* The partner is known to be listening, so only a cut link takes longer. */
#define CONNECT_SECONDS 10
/* The coordinator is silent while it judges, which for millions of links takes a while. */
#define JUDGING_SECONDS 120

struct agent {
    const struct agent_start *start;
    struct channel coordinator;
    struct heartbeat heartbeat;
    double silence_limit;
    json_t *waiting_request;
    struct error loss; /* of the coordinator */
    char token[HANDSHAKE_TOKEN_MAX];
    struct listener listener;
    struct spec spec, latency_spec;
    struct gpu_list gpus; /* that this rank can see */
    struct cpu_list no_cpus;
    struct child child;
    struct side side;
    struct announcement announced;
    struct request request;
    struct answer answer;
    struct result result;
};

/* Sends a heartbeat if one is due, and takes in what the coordinator has sent. */
static bool poll_coordinator(struct agent *agent, struct error *error)
{
    heartbeat_tick(&agent->heartbeat, &agent->coordinator, HEARTBEAT_SECONDS, 0);
    if (agent->loss.status == STATUS_OK && !agent->waiting_request &&
        heartbeat_receive(&agent->heartbeat, &agent->coordinator, &agent->waiting_request,
                          &agent->loss) &&
        agent->heartbeat.silence > agent->silence_limit)
        error_set(&agent->loss, STATUS_BROKEN, "has been silent for %.0f s", agent->silence_limit);
    if (agent->loss.status != STATUS_OK)
        return fail(error, STATUS_BROKEN, "rank 0 %s", agent->loss.text);
    return process_check_interruption(error);
}

/* A request in the middle of a task can only be the end of the run. */
static bool task_goes_on(void *context, struct error *error)
{
    struct agent *agent = context;
    return poll_coordinator(agent, error) &&
           (!agent->waiting_request || fail(error, STATUS_BROKEN, "rank 0 ended the run"));
}

static bool await_request(struct agent *agent, struct error *error)
{
    while (poll_coordinator(agent, error) && !agent->waiting_request) {
        struct pollfd watched = channel_pollfd(&agent->coordinator);
        poll(&watched, 1, 1000 * HEARTBEAT_SECONDS / 2);
    }
    json_t *frame = agent->waiting_request;
    if (!frame)
        return false;
    agent->waiting_request = NULL;
    json_decref(agent->request.spec);
    bool understood = request_decode(frame, &agent->request, error);
    if (!understood)
        error_prefix(error, "rank 0 ");
    json_decref(frame);
    return understood;
}

static bool say_hello(struct agent *agent, struct error *error)
{
    (void)error;
    machine_host_name(agent->answer.host);
    machine_identity(agent->answer.machine);
    return true;
}

/* It shares the bandwidth test's context, memory and conditions, and none of its other options. */
static bool make_latency_spec(const struct spec *spec, struct spec *latency, struct error *error)
{
    json_t *options = spec_to_json(spec);
    for (size_t i = 0; i < settings_options.count; i++) {
        const struct option_row *row = &settings_options.rows[i];
        if (row->flags & OPTION_KEEPS_CONTEXT &&
            !(row->flags & (OPTION_CONDITION | OPTION_UNRECORDED)))
            json_object_del(options, spec_key(row).text);
    }
    field_set_text(options, "test", test_backend(spec->test)->latency_test);
    bool made = spec_from_json(options, latency, error);
    json_decref(options);
    memcpy(latency->memory, spec->memory, sizeof spec->memory);
    latency->length.seconds =
        spec->length.seconds > 0 ? fmin(LATENCY_SECONDS, spec->length.seconds) : LATENCY_SECONDS;
    return made;
}

static bool take_place(struct agent *agent, struct error *error)
{
    struct tcp_address address = {.port = 0};
    struct rank_place *place = &agent->answer.place;
    TEXT_COPY(address.host, agent->start->listen_host);
    TEXT_COPY(agent->token, agent->request.token);
    listener_close(&agent->listener);
    if (!spec_from_json(agent->request.spec, &agent->spec, error) ||
        !listener_open(&agent->listener, &address, agent->token, error))
        return false;
    agent->answer.port = tcp_local_address(agent->listener.socket).port;
    agent->silence_limit = agent_silence_limit(agent->spec.timeout) + JUDGING_SECONDS;

    struct query *query = ask_new_query(QUERY_RANK, &agent->spec);
    query->index = agent->request.local_rank;
    query->wants_nearest_nic = agent->request.nearest_nic;
    bool placed = ask(query, &(struct waiter){task_goes_on, agent}, error);
    *place = query->rank;
    agent->gpus = query->gpus;
    free(query);
    if (*place->nic)
        setenv("UCX_NET_DEVICES", place->nic, 1);
    agent->spec.gpu[ROLE_CLIENT] = agent->spec.gpu[ROLE_SERVER] = place->gpu;
    return placed && make_latency_spec(&agent->spec, &agent->latency_spec, error);
}

static void open_session(struct agent *agent, enum role role, const struct channel *channel)
{
    struct child_options *options = &agent->child.mailbox->options;
    struct tcp_address partner = tcp_remote_address(channel->socket);
    struct session_start start = {role,    &agent->child, {agent, task_goes_on, NULL, NULL},
                                  channel, partner.host,  agent->spec.timeout};
    options->oversubscribed = agent->request.oversubscribed;
    options->share = agent->request.share;
    options->shares = options->oversubscribed ? 0 : agent->request.shares;
    session_open(&agent->side, &start, NULL);
}

static bool await_partner(struct agent *agent, struct channel *channel, struct error *error)
{
    double deadline =
        clock_seconds() + fmin(CONNECT_SECONDS, agent->spec.timeout) + HEARTBEAT_SECONDS;
    while (task_goes_on(agent, error)) {
        json_t *introduction;
        if (listener_accept(&agent->listener, 1, channel, &introduction)) {
            bool expected = field_count(introduction, "task") == agent->request.task;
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
static bool serve(struct agent *agent, struct error *error)
{
    struct announcement *announced = &agent->announced;
    struct channel channel;
    if (!await_partner(agent, &channel, error))
        return false;
    open_session(agent, ROLE_SERVER, &channel);
    while (session_receive_case(&agent->side, &(struct assignment_list){NULL, 0}, announced) &&
           !announced->done) {
        announced->spec.gpu[ROLE_SERVER] = agent->spec.gpu[ROLE_SERVER];
        result_init(&agent->result, "", &announced->spec);
        case_follow(&agent->side, &agent->result);
    }
    session_close(&agent->side);
    return true;
}

static bool measure_case(struct agent *agent, const struct spec *spec, struct error *error)
{
    result_init(&agent->result, "", spec);
    session_announce_case(&agent->side, &agent->result, false);
    case_run(&agent->side, &agent->result);
    *error = agent->result.outcome;
    return error->status == STATUS_OK;
}

/* A copy needs this rank's own number for its partner's GPU, since each rank may see the GPUs in
 * another order. A PCI address means nothing on another machine, even one of the same name. */
static bool choose_copy_target(struct agent *agent, struct error *error)
{
    const char *pci = agent->request.pci;
    if (!test_copies_locally(agent->spec.test))
        return true;
    if (agent->side.ended) {
        *error = agent->side.ending;
        return false;
    }
    if (!agent->side.same_machine)
        return fail(
            error, STATUS_UNAVAILABLE,
            "the ranks have the same host name but are on two machines, which a copy cannot cross");
    if (!*pci)
        return fail(error, STATUS_UNAVAILABLE,
                    "the receiving rank has no GPU with a PCI address to copy to");
    for (size_t gpu = 0; gpu < agent->gpus.count; gpu++) {
        if (text_equal(agent->gpus.pci[gpu], pci)) {
            agent->spec.gpu[ROLE_SERVER] = agent->latency_spec.gpu[ROLE_SERVER] = gpu;
            return true;
        }
    }
    return fail(error, STATUS_UNAVAILABLE,
                "the sending rank cannot see its partner's GPU (%s); let every rank see all GPUs "
                "of its host",
                pci);
}

static bool measure(struct agent *agent, struct error *error)
{
    const struct request *request = &agent->request;
    struct tcp_address address = {.port = (uint16_t)request->port};
    struct channel channel;
    TEXT_COPY(address.host, *request->host ? request->host : agent->start->coordinator_host);
    if (!handshake_connect(&address, agent->token,
                           json_pack("{sI}", "task", (json_int_t)request->task),
                           fmin(CONNECT_SECONDS, agent->spec.timeout), &channel, error))
        return false;
    open_session(agent, ROLE_CLIENT, &channel);
    bool measured = choose_copy_target(agent, error) && measure_case(agent, &agent->spec, error);
    agent->answer.path = agent->result.path;
    /* A link has one direction, and the sum of both would hide a slow one. */
    agent->answer.bytes_per_second = agent->spec.bidirectional
                                         ? agent->result.directions[ROLE_CLIENT].bytes_per_second
                                         : agent->result.row.overall.bytes_per_second;
    agent->answer.latency = 0;
    if (measured && request->with_latency) {
        measured = measure_case(agent, &agent->latency_spec, error);
        agent->answer.latency = agent->result.row.percentile;
    }
    session_finish(&agent->side, error->status);
    session_close(&agent->side);
    return measured;
}

static void handle_request(struct agent *agent)
{
    static bool (*const handlers[])(struct agent *, struct error *) = {[REQUEST_HELLO] = say_hello,
                                                                       [REQUEST_PLACE] = take_place,
                                                                       [REQUEST_SERVE] = serve,
                                                                       [REQUEST_MEASURE] = measure};
    struct error outcome = {STATUS_OK, ""};
    if (handlers[agent->request.kind](agent, &outcome))
        outcome.status = STATUS_OK;
    /* An interrupted rank sends no answer, so that its link is not reported as failed. */
    if (!process_interruption())
        channel_send(&agent->coordinator,
                     answer_encode(agent->request.kind, &outcome, &agent->answer));
}

enum status agent_run(const struct channel *channel, const struct agent_start *start)
{
    struct agent *agent = alloc_sparse(sizeof *agent);
    agent->start = start;
    agent->coordinator = *channel;
    agent->silence_limit = agent_silence_limit(start->timeout);
    agent->listener.socket = -1;
    child_init(&agent->child,
               &(struct child_options){.cpus = &agent->no_cpus, .max_memory = OPTION_UNSET});

    struct error error;
    bool in_touch;
    while ((in_touch = await_request(agent, &error)) && agent->request.kind != REQUEST_SHUT_DOWN)
        handle_request(agent);
    enum status status = in_touch ? agent->request.status : error.status;
    if (!in_touch && !start->is_forked)
        log_error("%s", error.text);

    json_decref(agent->request.spec);
    channel_close(&agent->coordinator);
    child_stop(&agent->child, &error);
    child_release(&agent->child);
    listener_close(&agent->listener);
    free(agent);
    return status;
}

double agent_seconds_per_link(const struct spec *spec)
{
    double timed = spec->length.seconds;
    return timed + calibration_warmup_limit(spec) + fmin(LATENCY_SECONDS, timed) + SETUP_SECONDS;
}
