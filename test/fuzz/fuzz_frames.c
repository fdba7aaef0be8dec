/* Plays the input to a supervisor as its peer's side of the control connection. */
#include "fuzz.h"

#include "base/fields.h"
#include "control/peer.h"
#include "memory/payload.h"
#include "options/settings.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

/* Fits a socket's buffer, so that nothing has to read while we write. */
#define INPUT_MAX 16384

/* A spec that a server accepts names no path, and reads the same when it is sent on. */
static void check_spec(const json_t *object)
{
    static struct spec spec, again;
    struct error error;
    if (!spec_from_json(object, &spec, &error))
        return;
    for (int direction = SEND; direction <= RECEIVE; direction++) {
        REQUIRE(!strpbrk(spec.memory[direction], "/."));
        REQUIRE(shape_buffer_size(&spec, direction) > 0);
    }
    REQUIRE(spec.threads >= 1 && spec.threads <= SPEC_THREADS_MAX);
    spec_check_fit(&spec, &error);

    json_t *first = spec_to_json(&spec);
    REQUIRE(spec_from_json(first, &again, &error));
    json_t *second = spec_to_json(&again);
    REQUIRE(json_equal(first, second));
    json_decref(first);
    json_decref(second);
}

static void listen_to(const char *bytes, size_t size)
{
    int ends[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    REQUIRE(write(ends[1], bytes, size) == (ssize_t)size);
    close(ends[1]);

    struct channel channel;
    struct peer peer;
    struct error error;
    channel_open(&channel, ends[0]);
    peer_open(&peer, &channel, "the client");
    while (!peer.gone) {
        peer_listen(&peer);
        REQUIRE(peer.channel.incoming.capacity <= CHANNEL_FRAME_MAX + sizeof(uint32_t));
        if (peer_failure(&peer))
            field_outcome(peer_failure(&peer), &error);
        for (json_t *report; (report = peer_take_report(&peer)); json_decref(report)) {
            const json_t *data = json_object_get(report, "data");
            check_spec(json_object_get(data, "spec"));
            free(field_bytes(data, "address", 16));
        }
    }
    REQUIRE(peer.departure.status == STATUS_BROKEN);
    peer_close(&peer);
}

/* A mutation nearly always spoils a length, so each line is also sent as a frame of its own. */
static void listen_to_lines(const char *text)
{
    static char framed[INPUT_MAX * (1 + sizeof(uint32_t))];
    size_t size = 0;
    while (*text) {
        size_t length = strcspn(text, "\n");
        uint32_t prefix = htonl((uint32_t)length);
        memcpy(framed + size, &prefix, sizeof prefix);
        memcpy(framed + size + sizeof prefix, text, length);
        size += sizeof prefix + length;
        text += length + (text[length] == '\n');
    }
    listen_to(framed, size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size > INPUT_MAX)
        return 0;
    char *text = fuzz_text(data, size);
    listen_to((const char *)data, size);
    listen_to_lines(text);
    free(text);
    return 0;
}
