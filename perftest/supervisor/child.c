/* Starts, questions and ends the measuring process. */
#include "supervisor/child.h"

#include "base/clock.h"
#include "base/fields.h"
#include "base/text.h"
#include "measure/main.h"
#include "model/transports.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#define METERS_SIZE (SPEC_THREADS_MAX * sizeof(struct meter))
/* Unpinning many gigabytes, or a profiler's report, can take this long. */
#define EXIT_SECONDS 20
/* Its socket has closed, so it is exiting; writing a core file may take a moment. */
#define DEATH_SECONDS 0.5

bool worker_init(struct worker *worker, const struct worker_options *options, struct error *error)
{
    *worker = (struct worker){.options = *options};
    channel_open(&worker->channel, -1);
    void *meters =
        mmap(NULL, METERS_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (meters == MAP_FAILED)
        return fail(error, STATUS_BROKEN, "cannot map shared memory: %s", strerror(errno));
    worker->meters = meters;
    return true;
}

void worker_release(struct worker *worker)
{
    worker_kill(worker);
    if (worker->meters)
        munmap(worker->meters, METERS_SIZE);
    worker->meters = NULL;
}

static enum status serve(int socket, void *argument)
{
    const struct worker *worker = argument;
    return phases_serve(socket, &worker->options, worker->meters);
}

bool worker_send(struct worker *worker, const char *phase, json_t *request, struct error *error)
{
    if (!worker_is_running(worker)) {
        if (!process_fork(serve, worker, &worker->child, error)) {
            json_decref(request);
            return false;
        }
        channel_open(&worker->channel, worker->child.socket);
    }
    request = request ? request : json_object();
    field_set_text(request, "phase", phase);
    channel_send(&worker->channel, request);
    return true;
}

static bool reap(struct worker *worker, double patience, struct error *error)
{
    channel_close(&worker->channel);
    if (process_reap(&worker->child, patience, error))
        return true;
    error_prefix(error, "the measuring process ");
    return false;
}

bool worker_receive(struct worker *worker, json_t **reply, struct error *error)
{
    *reply = NULL;
    if (!worker_is_running(worker) || channel_receive(&worker->channel, reply, error))
        return true;
    return reap(worker, DEATH_SECONDS, error) &&
           fail(error, STATUS_BROKEN, "the measuring process exited before its work was done");
}

bool worker_stop(struct worker *worker, struct error *error)
{
    return reap(worker, EXIT_SECONDS, error);
}

void worker_kill(struct worker *worker)
{
    /* Before its socket closes, which it would take as the word to clean up. */
    struct error ignored;
    process_reap(&worker->child, 0, &ignored);
    channel_close(&worker->channel);
}

static bool await_reply(struct worker *worker, double patience, const struct waiter *waiter,
                        json_t **reply, struct error *error)
{
    double deadline = clock_seconds() + patience;
    while (worker_receive(worker, reply, error) && !*reply) {
        if (!process_check_interruption(error) ||
            (waiter && !waiter->goes_on(waiter->context, error)))
            return false;
        if (clock_seconds() > deadline)
            return fail(error, STATUS_BROKEN, "UCX or a GPU's driver gave no answer for %g s",
                        patience);
        struct pollfd watched = channel_pollfd(&worker->channel);
        poll(&watched, 1, channel_poll_milliseconds(deadline));
    }
    return *reply != NULL;
}

bool worker_ask_while(const char *phase, json_t *request, double patience,
                      const struct waiter *waiter, json_t **data, struct error *error)
{
    struct worker worker = {.channel.socket = -1};
    struct error ending;
    json_t *reply = NULL;
    bool answered = worker_send(&worker, phase, request, error) &&
                    await_reply(&worker, patience, waiter, &reply, error);
    if (answered)
        worker_stop(&worker, &ending);
    worker_kill(&worker);
    answered = answered && field_outcome(reply, error);
    if (answered && data)
        *data = json_incref(json_object_get(reply, "data"));
    json_decref(reply);
    return answered;
}

bool worker_ask(const char *phase, json_t *request, double patience, json_t **data,
                struct error *error)
{
    return worker_ask_while(phase, request, patience, NULL, data, error);
}

static bool ucx_has_transport(const char *name)
{
    /* A plan asks for each of its cases. */
    static json_t *answer;
    struct error ignored;
    char bare[TRANSPORT_NAME_MAX];
    TEXT_FORMAT(bare, "%.*s", (int)strcspn(name, "/"), name);
    if (!answer)
        worker_ask("transports", NULL, spec_setup_timeout(spec_defaults()), &answer, &ignored);
    const json_t *list = json_object_get(answer, "transports");
    for (size_t i = 0; i < json_array_size(list); i++)
        if (text_equal(field_text(json_array_get(list, i), "transport"), bare))
            return true;
    return false;
}

bool worker_check_transport_names(const char *list, struct error *error)
{
    struct transports names;
    names.count = 0;
    transports_add_list(&names, list);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.names[i];
        if (transport_is_known(name) || ucx_has_transport(name))
            continue;
        error_set(error, STATUS_USAGE, "invalid value '%s' for --require-transport: ", name);
        if (transport_suggestion(name))
            error_append(error, "did you mean '%s'? ", transport_suggestion(name));
        error_append(error, "expected a transport that 'perftest list' shows, or an alias of "
                            "UCX_TLS such as rc, ib or sm");
        return false;
    }
    return true;
}
