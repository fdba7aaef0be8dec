/* Registers the ranks, sends them requests, and detects those that die or fall silent. */
#include "cluster/members.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "cluster/agent.h"

#include <stdlib.h>
#include <sys/resource.h>

#define EXIT_SECONDS 20

void members_init(struct members *members, struct cluster *cluster, unsigned size, double timeout)
{
    *members = (struct members){cluster, alloc_zeroed(size, sizeof(struct member)),
                                alloc_zeroed(size, sizeof(struct pollfd)), timeout,
                                .last_poll = clock_seconds()};
    cluster_reserve_ranks(cluster, size);
    for (unsigned rank = 0; rank < size; rank++)
        channel_open(&members->items[rank].channel, -1);

    /* A socket for each rank is more than the usual soft limit allows. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

static bool is_connected(const struct member *member)
{
    return member->channel.socket >= 0;
}

void members_set_fault(struct members *members, unsigned rank, const char *text)
{
    if (!members_is_fit(members, rank))
        return;
    members->cluster->ranks[rank].fault =
        cluster_intern(members->cluster, *text ? text : "it failed");
    if (members->on_fault)
        members->on_fault(members->context, rank);
}

static void drop_member(struct members *members, unsigned rank, struct error *cause)
{
    error_prefix(cause, "it was lost during the run: it ");
    members_set_fault(members, rank, cause->text);
    channel_close(&members->items[rank].channel);
    members->items[rank].busy = false;
}

static void receive_from(struct members *members, unsigned rank)
{
    struct member *member = &members->items[rank];
    struct error cause;
    json_t *frame;
    if (!heartbeat_receive(&member->heartbeat, &member->channel, &frame, &cause)) {
        drop_member(members, rank, &cause);
    } else if (frame) {
        if (member->busy) {
            member->answer = json_incref(frame);
            member->busy = false;
        }
        json_decref(frame);
    }
}

/* Returns whether any rank owes an answer. */
static bool poll_members(struct members *members, int milliseconds)
{
    unsigned size = members->cluster->rank_count;
    for (unsigned rank = 0; rank < size; rank++)
        members->watched[rank] = channel_pollfd(&members->items[rank].channel);
    poll(members->watched, size, milliseconds);

    bool busy = false;
    members->last_poll = clock_seconds();
    for (unsigned rank = 0; rank < size; rank++) {
        struct member *member = &members->items[rank];
        struct error cause;
        if (is_connected(member))
            heartbeat_tick(&member->heartbeat, &member->channel, HEARTBEAT_SECONDS, 0);
        if (members->watched[rank].revents)
            receive_from(members, rank);
        if (is_connected(member) &&
            member->heartbeat.silence > agent_silence_limit(members->timeout)) {
            error_set(&cause, STATUS_BROKEN, "was silent for %.0f s", member->heartbeat.silence);
            drop_member(members, rank, &cause);
        }
        busy |= member->busy;
    }
    return busy;
}

void members_request(struct members *members, unsigned rank, const struct request *request)
{
    struct member *member = &members->items[rank];
    json_decref(member->answer);
    member->answer = NULL;
    member->asked = request->kind;
    member->busy = is_connected(member);
    if (member->busy)
        channel_send(&member->channel, request_encode(request));
}

bool members_answer(const struct members *members, unsigned rank, struct answer *answer,
                    struct error *error)
{
    return answer_decode(members->items[rank].asked, members->items[rank].answer, answer, error);
}

bool members_wait(struct members *members, struct error *error)
{
    for (int milliseconds = 0; poll_members(members, milliseconds); milliseconds = 100)
        if (!process_check_interruption(error))
            return false;
    return process_check_interruption(error);
}

static enum status run_forked(int socket, void *start)
{
    struct channel channel;
    channel_open(&channel, socket);
    return agent_run(&channel, start);
}

bool members_fork(struct members *members, unsigned count, const char *listen_host, double timeout,
                  struct error *error)
{
    bool anywhere = !*listen_host || text_equal(listen_host, "::");
    struct agent_start start = {listen_host, anywhere ? "127.0.0.1" : listen_host, timeout, true};
    for (unsigned rank = 0; rank < count; rank++) {
        struct member *member = &members->items[rank];
        if (!process_fork(run_forked, &start, &member->process, error))
            return false;
        channel_open(&member->channel, member->process.socket);
    }
    return true;
}

/* A rank that came over loopback is on this machine, which each partner reaches in its own way. */
static void register_member(struct member *member, const struct channel *channel)
{
    struct tcp_address address = tcp_remote_address(channel->socket);
    member->channel = *channel;
    if (!bootstrap_is_loopback(address.host))
        TEXT_COPY(member->host, address.host);
}

bool members_gather(struct members *members, struct bootstrap *bootstrap, double timeout,
                    struct error *error)
{
    bool *joined = alloc_zeroed(bootstrap->size, sizeof *joined);
    unsigned missing = bootstrap->size - 1;
    for (double deadline = clock_seconds() + timeout;
         missing > 0 && clock_seconds() < deadline && !process_interruption();) {
        struct channel channel;
        unsigned rank;
        if (bootstrap_accept(bootstrap, joined, &rank, &channel)) {
            register_member(&members->items[rank], &channel);
            missing--;
        }
        if (clock_seconds() - members->last_poll > HEARTBEAT_SECONDS / 4.0)
            poll_members(members, 0);
    }
    char text[64];
    TEXT_FORMAT(text, "it never arrived, in %g s", timeout);
    for (unsigned rank = 1; rank < bootstrap->size; rank++)
        if (!joined[rank])
            members_set_fault(members, rank, text);
    free(joined);
    return process_check_interruption(error);
}

void members_shut_down(struct members *members, enum status status)
{
    const double closing_seconds = 2;
    unsigned size = members->cluster->rank_count;
    struct error ignored;
    members->on_fault = NULL;
    for (unsigned rank = 0; rank < size; rank++)
        members_request(members, rank,
                        &(struct request){.kind = REQUEST_SHUT_DOWN, .status = status});
    /* Each rank closes its end first. Closing this end first could lose the request. */
    for (double deadline = clock_seconds() + closing_seconds;
         poll_members(members, 10) && clock_seconds() < deadline;)
        continue;
    for (unsigned rank = 0; rank < size; rank++) {
        struct member *member = &members->items[rank];
        bool stuck =
            member->busy || member->heartbeat.silence > agent_silence_limit(members->timeout);
        channel_close(&member->channel);
        process_reap(&member->process, stuck ? 0 : EXIT_SECONDS, &ignored);
        json_decref(member->answer);
    }
    free(members->watched);
    free(members->items);
}
