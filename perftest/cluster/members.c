/* Gathers the ranks, and notices when one goes. */
#include "cluster/members.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/fields.h"
#include "base/text.h"
#include "cluster/agent.h"

#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>

#define EXIT_SECONDS 20

void roster_init(struct roster *roster, struct cluster *cluster, unsigned size, double timeout)
{
    *roster = (struct roster){cluster, alloc_zeroed(size, sizeof(struct member)),
                              alloc_zeroed(size, sizeof(struct pollfd)), timeout,
                              .last_look = clock_seconds()};
    cluster_reserve_ranks(cluster, size);
    for (unsigned rank = 0; rank < size; rank++)
        channel_open(&roster->members[rank].channel, -1);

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

void roster_set_fault(struct roster *roster, unsigned rank, const char *text)
{
    if (!roster_is_fit(roster, rank))
        return;
    roster->cluster->ranks[rank].fault =
        cluster_intern(roster->cluster, *text ? text : "it failed");
    if (roster->on_fault)
        roster->on_fault(roster->context, rank);
}

static void lose(struct roster *roster, unsigned rank, struct error *cause)
{
    error_prefix(cause, "it was lost during the run: it ");
    roster_set_fault(roster, rank, cause->text);
    channel_close(&roster->members[rank].channel);
    roster->members[rank].busy = false;
}

static void hear(struct roster *roster, unsigned rank)
{
    struct member *member = &roster->members[rank];
    struct error cause;
    json_t *frame;
    if (!channel_receive(&member->channel, &frame, &cause)) {
        lose(roster, rank, &cause);
    } else if (frame) {
        member->silence = 0;
        if (member->busy && !field_flag(frame, "beat")) {
            member->answer = json_incref(frame);
            member->busy = false;
        }
        json_decref(frame);
    }
}

/* Returns whether any rank owes an answer. */
static bool look_around(struct roster *roster, int milliseconds)
{
    unsigned size = roster->cluster->rank_count;
    for (unsigned rank = 0; rank < size; rank++)
        roster->watched[rank] = channel_pollfd(&roster->members[rank].channel);
    poll(roster->watched, size, milliseconds);

    /* Time in which we were busy or stopped ourselves is held against nobody. */
    double now = clock_seconds(), seconds = fmin(now - roster->last_look, RANK_BEAT_SECONDS);
    bool beat_due = now - roster->last_beat >= RANK_BEAT_SECONDS, busy = false;
    roster->last_look = now;
    roster->last_beat = beat_due ? now : roster->last_beat;
    for (unsigned rank = 0; rank < size; rank++) {
        struct member *member = &roster->members[rank];
        struct error cause;
        member->silence += is_connected(member) ? seconds : 0;
        if (roster->watched[rank].revents)
            hear(roster, rank);
        if (is_connected(member) && member->silence > rank_silence_limit(roster->timeout)) {
            error_set(&cause, STATUS_BROKEN, "was silent for %.0f s", member->silence);
            lose(roster, rank, &cause);
        }
        if (is_connected(member) && beat_due && member->channel.outgoing.size == 0)
            channel_send(&member->channel, json_pack("{sb}", "beat", true));
        busy |= member->busy;
    }
    return busy;
}

void roster_order(struct roster *roster, unsigned rank, const char *name, json_t *order)
{
    struct member *member = &roster->members[rank];
    order = order ? order : json_object();
    field_set_text(order, "order", name);
    json_decref(member->answer);
    member->answer = NULL;
    member->busy = is_connected(member);
    if (member->busy)
        channel_send(&member->channel, order);
    else
        json_decref(order);
}

bool roster_await(struct roster *roster, struct error *error)
{
    for (int milliseconds = 0; look_around(roster, milliseconds); milliseconds = 100)
        if (!process_check_interruption(error))
            return false;
    return process_check_interruption(error);
}

static enum status run_forked(int socket, void *start)
{
    struct channel channel;
    channel_open(&channel, socket);
    return rank_run(&channel, start);
}

bool roster_fork(struct roster *roster, unsigned count, const char *listen_host, double patience,
                 struct error *error)
{
    bool anywhere = !*listen_host || text_equal(listen_host, "::");
    struct rank_start start = {listen_host, anywhere ? "127.0.0.1" : listen_host, patience, true};
    for (unsigned rank = 0; rank < count; rank++) {
        struct member *member = &roster->members[rank];
        if (!process_fork(run_forked, &start, &member->child, error))
            return false;
        channel_open(&member->channel, member->child.socket);
    }
    return true;
}

/* A rank that came over loopback is on this machine, which each partner reaches in its own way. */
static void seat(struct member *member, const struct channel *channel)
{
    struct tcp_address address = tcp_remote_address(channel->socket);
    member->channel = *channel;
    if (!launch_is_loopback(address.host))
        TEXT_COPY(member->host, address.host);
}

bool roster_gather(struct roster *roster, struct launch *launch, double patience,
                   struct error *error)
{
    bool *joined = alloc_zeroed(launch->size, sizeof *joined);
    unsigned missing = launch->size - 1;
    for (double deadline = clock_seconds() + patience;
         missing > 0 && clock_seconds() < deadline && !process_interruption();) {
        struct channel channel;
        unsigned rank;
        if (launch_admit(launch, joined, &rank, &channel)) {
            seat(&roster->members[rank], &channel);
            missing--;
        }
        if (clock_seconds() - roster->last_look > RANK_BEAT_SECONDS / 4.0)
            look_around(roster, 0);
    }
    char text[64];
    TEXT_FORMAT(text, "it never arrived, in %g s", patience);
    for (unsigned rank = 1; rank < launch->size; rank++)
        if (!joined[rank])
            roster_set_fault(roster, rank, text);
    free(joined);
    return process_check_interruption(error);
}

void roster_dismiss(struct roster *roster, enum status status)
{
    const double farewell_seconds = 2;
    unsigned size = roster->cluster->rank_count;
    struct error ignored;
    roster->on_fault = NULL;
    for (unsigned rank = 0; rank < size; rank++)
        roster_order(roster, rank, "done", json_pack("{ss}", "status", status_name(status)));
    /* Each hangs up once it has heard. Our closing first could cause a reset and lose the word. */
    for (double deadline = clock_seconds() + farewell_seconds;
         look_around(roster, 10) && clock_seconds() < deadline;)
        continue;
    for (unsigned rank = 0; rank < size; rank++) {
        struct member *member = &roster->members[rank];
        bool stuck = member->busy || member->silence > rank_silence_limit(roster->timeout);
        channel_close(&member->channel);
        process_reap(&member->child, stuck ? 0 : EXIT_SECONDS, &ignored);
        json_decref(member->answer);
    }
    free(roster->watched);
    free(roster->members);
}
