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
#define STRANGER_FRAME_MAX 8192
#define STRANGER_SECONDS 30

bool door_token_from_environment(const char **token, struct error *error)
{
    const char *value = getenv("PERFTEST_TOKEN");
    *token = value && *value ? value : NULL;
    return !*token || strlen(*token) < DOOR_TOKEN_MAX ||
           fail(error, STATUS_USAGE, "PERFTEST_TOKEN is longer than %d bytes", DOOR_TOKEN_MAX - 1);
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
static bool token_matches(const char *token, const json_t *knock)
{
    char expected[DOOR_TOKEN_MAX] = "";
    TEXT_COPY(expected, token);
    char *offered = field_bytes(knock, "token", sizeof expected);
    unsigned difference = !offered;
    for (size_t i = 0; offered && i < sizeof expected; i++)
        difference |= (unsigned char)(offered[i] ^ expected[i]);
    free(offered);
    return difference == 0;
}

bool door_open(struct door *door, const struct tcp_address *address, const char *token,
               struct error *error)
{
    *door = (struct door){.listener = -1, .token = token};
    if (!tcp_listen(address, &door->listener, error))
        return false;
    door->callers = alloc_zeroed(DOOR_CALLERS_MAX, sizeof *door->callers);
    return true;
}

void door_close(struct door *door)
{
    for (size_t i = 0; i < door->caller_count; i++)
        channel_close(&door->callers[i].channel);
    if (door->listener >= 0)
        close(door->listener);
    free(door->callers);
    *door = (struct door){.listener = -1};
}

static void remove_caller(struct door *door, size_t index)
{
    door->caller_count--;
    memmove(&door->callers[index], &door->callers[index + 1],
            (door->caller_count - index) * sizeof *door->callers);
}

static void drop_caller(struct door *door, size_t index, const char *reason)
{
    log_note("dropped a connection from %s, which %s",
             tcp_label(&door->callers[index].address).text, reason);
    channel_close(&door->callers[index].channel);
    remove_caller(door, index);
}

static void accept_caller(struct door *door)
{
    int socket = tcp_accept(door->listener);
    if (socket < 0)
        return;
    if (door->caller_count == DOOR_CALLERS_MAX)
        drop_caller(door, 0, "was the oldest of too many that said nothing");
    struct caller *caller = &door->callers[door->caller_count++];
    *caller = (struct caller){.address = tcp_remote_address(socket),
                              .deadline = clock_seconds() + STRANGER_SECONDS};
    channel_open(&caller->channel, socket);
    caller->channel.frame_limit = STRANGER_FRAME_MAX;
}

/* `knock` stays NULL until the caller has said everything. */
static bool hear_caller(const struct door *door, struct caller *caller, json_t **knock,
                        struct error *error)
{
    *knock = NULL;
    if (!caller->greeted) {
        long version;
        if (!receive_greeting(&caller->channel, &version, error))
            return false;
        if (version == 0)
            return true;
        send_greeting(&caller->channel);
        caller->greeted = true;
        return check_version(version, error);
    }
    if (!channel_receive(&caller->channel, knock, error))
        return false;
    if (!*knock)
        return true;

    bool admitted = !door->token || token_matches(door->token, *knock);
    channel_send(&caller->channel, json_pack("{sb}", "admitted", admitted));
    if (admitted)
        return true;
    json_decref(*knock);
    return fail(error, STATUS_BROKEN, "did not have the right PERFTEST_TOKEN");
}

bool door_admit(struct door *door, double seconds, struct channel *admitted, json_t **introduction)
{
    struct pollfd watched[DOOR_CALLERS_MAX + 1] = {{door->listener, POLLIN, 0}};
    for (size_t i = 0; i < door->caller_count; i++)
        watched[i + 1] = channel_pollfd(&door->callers[i].channel);
    poll(watched, door->caller_count + 1, channel_poll_milliseconds(clock_seconds() + seconds));
    accept_caller(door);

    for (size_t i = 0; i < door->caller_count; i++) {
        struct caller *caller = &door->callers[i];
        struct error error;
        json_t *knock;
        if (!hear_caller(door, caller, &knock, &error)) {
            drop_caller(door, i--, error.text);
        } else if (knock) {
            *admitted = caller->channel;
            admitted->frame_limit = CHANNEL_FRAME_MAX;
            *introduction = json_incref(json_object_get(knock, "introduction"));
            json_decref(knock);
            remove_caller(door, i);
            return true;
        } else if (clock_seconds() > caller->deadline) {
            drop_caller(door, i--, "said nothing");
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

bool door_knock(const struct tcp_address *address, const char *token, json_t *introduction,
                double patience, struct channel *channel, struct error *error)
{
    json_t *knock = json_pack("{so*}", "introduction", introduction);
    if (token)
        field_set_bytes(knock, "token", token, strlen(token));
    int socket;
    if (!tcp_connect(address, patience, &socket, error)) {
        json_decref(knock);
        return false;
    }

    /* A little less than all, so that with a server that is up the whole call keeps the limit. */
    double deadline = clock_seconds() + 0.8 * patience;
    channel_open(channel, socket);
    send_greeting(channel);
    /* The token goes only to something that has answered as perftest. */
    bool admitted = await_greeting(channel, deadline, error);
    if (admitted) {
        channel_send(channel, json_incref(knock));
        admitted = await_admission(channel, deadline + 0.1 * patience, error);
    }
    json_decref(knock);
    if (admitted)
        return true;
    channel_close(channel);
    if (process_check_interruption(error))
        error_prefix(error, "%s ", tcp_label(address).text);
    return false;
}
