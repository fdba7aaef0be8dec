/* Both sides of the greeting. */
#include "control/handshake.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/fields.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* "perftest-control 0001\n". Every version must keep this form, so that any two can tell. */
#define GREETING_NAME "perftest-control "
#define GREETING_SIZE (sizeof GREETING_NAME - 1 + 5)
#define HANDSHAKE_FRAME_MAX 8192
#define HANDSHAKE_SECONDS 30

bool handshake_token_from_environment(const char **token, struct error *error)
{
    const char *value = getenv("PERFTEST_TOKEN");
    *token = value && *value ? value : NULL;
    return !*token || strlen(*token) < HANDSHAKE_TOKEN_MAX ||
           fail(error, STATUS_USAGE, "PERFTEST_TOKEN is longer than %d bytes",
                HANDSHAKE_TOKEN_MAX - 1);
}

static void send_greeting(struct channel *channel)
{
    char greeting[GREETING_SIZE + 1];
    TEXT_FORMAT(greeting, GREETING_NAME "%04d\n", CONTROL_PROTOCOL_VERSION);
    channel_send_bytes(channel, greeting, GREETING_SIZE);
}

/* `version` stays 0 until the greeting is complete. Fails at the first byte that does not fit. */
static bool receive_greeting(struct channel *channel, long *version, struct error *error)
{
    struct byte_queue *queue = &channel->incoming;
    const size_t name_size = strlen(GREETING_NAME);
    *version = 0;
    bool open = channel_fill(channel, GREETING_SIZE, error);
    if (memcmp(queue->bytes, GREETING_NAME, queue->size < name_size ? queue->size : name_size) != 0)
        return fail(error, STATUS_BROKEN, "speaks another protocol");
    if (queue->size < GREETING_SIZE)
        return open;
    char digits[5] = "";
    memcpy(digits, queue->bytes + name_size, 4);
    *version = strtol(digits, NULL, 10);
    queue->size = 0;
    return *version > 0 || fail(error, STATUS_BROKEN, "speaks another protocol");
}

static bool check_version(long version, struct error *error)
{
    return version == CONTROL_PROTOCOL_VERSION ||
           fail(error, STATUS_BROKEN,
                "speaks version %ld of the control protocol, and this perftest version %d; "
                "use the same release on both ends",
                version, CONTROL_PROTOCOL_VERSION);
}

/* Takes the same time wherever the first difference is. */
static bool token_matches(const char *token, const json_t *hello)
{
    char expected[HANDSHAKE_TOKEN_MAX] = "";
    TEXT_COPY(expected, token);
    char *offered = field_bytes(hello, "token", sizeof expected);
    unsigned difference = !offered;
    for (size_t i = 0; offered && i < sizeof expected; i++)
        difference |= (unsigned char)(offered[i] ^ expected[i]);
    free(offered);
    return difference == 0;
}

bool listener_open(struct listener *listener, const struct tcp_address *address, const char *token,
                   struct error *error)
{
    *listener = (struct listener){.socket = -1, .token = token};
    if (!tcp_listen(address, &listener->socket, error))
        return false;
    listener->pending = alloc_zeroed(LISTENER_PENDING_MAX, sizeof *listener->pending);
    return true;
}

void listener_close(struct listener *listener)
{
    for (size_t i = 0; i < listener->pending_count; i++)
        channel_close(&listener->pending[i].channel);
    if (listener->socket >= 0)
        close(listener->socket);
    free(listener->pending);
    *listener = (struct listener){.socket = -1};
}

static void remove_pending(struct listener *listener, size_t index)
{
    listener->pending_count--;
    memmove(&listener->pending[index], &listener->pending[index + 1],
            (listener->pending_count - index) * sizeof *listener->pending);
}

static void drop_pending(struct listener *listener, size_t index, const char *reason)
{
    log_note("dropped a connection from %s, which %s",
             tcp_label(&listener->pending[index].address).text, reason);
    channel_close(&listener->pending[index].channel);
    remove_pending(listener, index);
}

static void accept_pending(struct listener *listener)
{
    int socket = tcp_accept(listener->socket);
    if (socket < 0)
        return;
    if (listener->pending_count == LISTENER_PENDING_MAX)
        drop_pending(listener, 0, "was the oldest of too many that said nothing");
    struct pending_connection *pending = &listener->pending[listener->pending_count++];
    *pending = (struct pending_connection){.address = tcp_remote_address(socket),
                                           .deadline = clock_seconds() + HANDSHAKE_SECONDS};
    channel_open(&pending->channel, socket);
    pending->channel.frame_limit = HANDSHAKE_FRAME_MAX;
}

/* `hello` stays NULL until the client has sent both its greeting and its hello frame. */
static bool read_pending(const struct listener *listener, struct pending_connection *pending,
                         json_t **hello, struct error *error)
{
    *hello = NULL;
    if (!pending->greeted) {
        long version;
        if (!receive_greeting(&pending->channel, &version, error))
            return false;
        if (version == 0)
            return true;
        send_greeting(&pending->channel);
        pending->greeted = true;
        return check_version(version, error);
    }
    if (!channel_receive(&pending->channel, hello, error))
        return false;
    if (!*hello)
        return true;

    bool admitted = !listener->token || token_matches(listener->token, *hello);
    channel_send(&pending->channel, json_pack("{sb}", "admitted", admitted));
    if (admitted)
        return true;
    json_decref(*hello);
    return fail(error, STATUS_BROKEN, "did not have the right PERFTEST_TOKEN");
}

bool listener_accept(struct listener *listener, double seconds, struct channel *admitted,
                     json_t **introduction)
{
    struct pollfd watched[LISTENER_PENDING_MAX + 1] = {{listener->socket, POLLIN, 0}};
    for (size_t i = 0; i < listener->pending_count; i++)
        watched[i + 1] = channel_pollfd(&listener->pending[i].channel);
    poll(watched, listener->pending_count + 1,
         channel_poll_milliseconds(clock_seconds() + seconds));
    accept_pending(listener);

    for (size_t i = 0; i < listener->pending_count; i++) {
        struct pending_connection *pending = &listener->pending[i];
        struct error error;
        json_t *hello;
        if (!read_pending(listener, pending, &hello, &error)) {
            drop_pending(listener, i--, error.text);
        } else if (hello) {
            *admitted = pending->channel;
            admitted->frame_limit = CHANNEL_FRAME_MAX;
            *introduction = json_incref(json_object_get(hello, "introduction"));
            json_decref(hello);
            remove_pending(listener, i);
            return true;
        } else if (clock_seconds() > pending->deadline) {
            drop_pending(listener, i--, "said nothing");
        }
    }
    return false;
}

static bool await_greeting(struct channel *channel, double deadline, struct error *error)
{
    long version;
    while (receive_greeting(channel, &version, error)) {
        if (version != 0)
            return check_version(version, error);
        if (clock_seconds() >= deadline || process_interruption()) {
            error_set(error, STATUS_BROKEN, "did not answer");
            break;
        }
        struct pollfd watched = channel_pollfd(channel);
        poll(&watched, 1, channel_poll_milliseconds(deadline));
    }
    error_append(error, "; the peer may be ucx_perftest, which perftest cannot talk to, or a "
                        "server that is busy with another client");
    return false;
}

static bool await_admission(struct channel *channel, double deadline, struct error *error)
{
    json_t *answer;
    if (!channel_await(channel, deadline, &answer, error))
        return false;
    bool admitted = field_flag(answer, "admitted");
    json_decref(answer);
    return admitted || fail(error, STATUS_BROKEN,
                            "turned us away; set PERFTEST_TOKEN to the same value on both ends");
}

bool handshake_connect(const struct tcp_address *address, const char *token, json_t *introduction,
                       double timeout, struct channel *channel, struct error *error)
{
    json_t *hello = json_pack("{so*}", "introduction", introduction);
    if (token)
        field_set_bytes(hello, "token", token, strlen(token));
    int socket;
    if (!tcp_connect(address, timeout, &socket, error)) {
        json_decref(hello);
        return false;
    }

    /* Less than the whole timeout, to leave time for the connect and for the server's answer. */
    double deadline = clock_seconds() + 0.8 * timeout;
    channel_open(channel, socket);
    send_greeting(channel);
    /* The token goes only to something that has answered as perftest. */
    bool admitted = await_greeting(channel, deadline, error);
    if (admitted) {
        channel_send(channel, json_incref(hello));
        admitted = await_admission(channel, deadline + 0.1 * timeout, error);
    }
    json_decref(hello);
    if (admitted)
        return true;
    channel_close(channel);
    if (process_check_interruption(error))
        error_prefix(error, "%s ", tcp_label(address).text);
    return false;
}
