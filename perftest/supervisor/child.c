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

#define COUNTERS_SIZE (SPEC_THREADS_MAX * sizeof(struct counters))
/* Unpinning many gigabytes, or a profiler's report, can take this long. */
#define EXIT_SECONDS 20
/* Its socket has closed, so it is exiting; writing a core file may take a moment. */
#define DEATH_SECONDS 0.5

bool child_init(struct child *child, const struct child_options *options, struct error *error)
{
    *child = (struct child){.options = *options};
    channel_open(&child->channel, -1);
    void *counters =
        mmap(NULL, COUNTERS_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (counters == MAP_FAILED)
        return fail(error, STATUS_BROKEN, "cannot map shared memory: %s", strerror(errno));
    child->counters = counters;
    return true;
}

void child_release(struct child *child)
{
    child_kill(child);
    if (child->counters)
        munmap(child->counters, COUNTERS_SIZE);
    child->counters = NULL;
}

static enum status serve(int socket, void *argument)
{
    const struct child *child = argument;
    return phases_serve(socket, &child->options, child->counters);
}

bool child_send(struct child *child, const char *phase, json_t *request, struct error *error)
{
    if (!child_is_running(child)) {
        if (!process_fork(serve, child, &child->process, error)) {
            json_decref(request);
            return false;
        }
        channel_open(&child->channel, child->process.socket);
    }
    request = request ? request : json_object();
    field_set_text(request, "phase", phase);
    channel_send(&child->channel, request);
    return true;
}

static bool reap(struct child *child, double timeout, struct error *error)
{
    channel_close(&child->channel);
    if (process_reap(&child->process, timeout, error))
        return true;
    error_prefix(error, "the measuring process ");
    return false;
}

bool child_receive(struct child *child, json_t **reply, struct error *error)
{
    *reply = NULL;
    if (!child_is_running(child) || channel_receive(&child->channel, reply, error))
        return true;
    return reap(child, DEATH_SECONDS, error) &&
           fail(error, STATUS_BROKEN, "the measuring process exited before its work was done");
}

bool child_stop(struct child *child, struct error *error)
{
    return reap(child, EXIT_SECONDS, error);
}

void child_kill(struct child *child)
{
    /* Before its socket closes, which it would take as the word to clean up. */
    struct error ignored;
    process_reap(&child->process, 0, &ignored);
    channel_close(&child->channel);
}

static bool await_reply(struct child *child, double timeout, const struct waiter *waiter,
                        json_t **reply, struct error *error)
{
    double deadline = clock_seconds() + timeout;
    while (child_receive(child, reply, error) && !*reply) {
        if (!process_check_interruption(error) ||
            (waiter && !waiter->goes_on(waiter->context, error)))
            return false;
        if (clock_seconds() > deadline)
            return fail(error, STATUS_BROKEN, "UCX or a GPU's driver gave no answer for %g s",
                        timeout);
        struct pollfd watched = channel_pollfd(&child->channel);
        poll(&watched, 1, channel_poll_milliseconds(deadline));
    }
    return *reply != NULL;
}

bool child_ask_while(const char *phase, json_t *request, double timeout,
                     const struct waiter *waiter, json_t **data, struct error *error)
{
    struct child child = {.channel.socket = -1};
    struct error ending;
    json_t *reply = NULL;
    bool answered = child_send(&child, phase, request, error) &&
                    await_reply(&child, timeout, waiter, &reply, error);
    if (answered)
        child_stop(&child, &ending);
    child_kill(&child);
    answered = answered && field_outcome(reply, error);
    if (answered && data)
        *data = json_incref(json_object_get(reply, "data"));
    json_decref(reply);
    return answered;
}

bool child_ask(const char *phase, json_t *request, double timeout, json_t **data,
               struct error *error)
{
    return child_ask_while(phase, request, timeout, NULL, data, error);
}

static bool ucx_has_transport(const char *name)
{
    /* A plan asks for each of its cases. */
    static json_t *answer;
    struct error ignored;
    char bare[TRANSPORT_NAME_MAX];
    TEXT_FORMAT(bare, "%.*s", (int)strcspn(name, "/"), name);
    if (!answer)
        child_ask("transports", NULL, spec_setup_timeout(spec_defaults()), &answer, &ignored);
    const json_t *list = json_object_get(answer, "transports");
    for (size_t i = 0; i < json_array_size(list); i++)
        if (text_equal(field_text(json_array_get(list, i), "transport"), bare))
            return true;
    return false;
}

bool child_check_transport_names(const char *list, struct error *error)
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
