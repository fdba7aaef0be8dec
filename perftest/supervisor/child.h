/* The measuring process, as its supervisor sees it.
 *
 * Only this child calls UCX or a GPU's library. If it crashes or hangs there, the supervisor can
 * still tell the peer, kill it, and start another for the next case. It is sent {"phase", ...} and
 * answers with an outcome and "data". */
#ifndef PERFTEST_SUPERVISOR_CHILD_H
#define PERFTEST_SUPERVISOR_CHILD_H

#include "base/process.h"
#include "control/channel.h"
#include "model/counters.h"
#include "options/settings.h"

/* What a side decides for itself, whatever the peer asks. */
struct child_options {
    const struct cpu_list *cpus;
    uint64_t max_memory;    /* or OPTION_UNSET */
    bool oversubscribed;    /* other processes of this job compete for the CPUs */
    unsigned share, shares; /* if `shares`: take this part of the CPUs near the GPU, as others do */
};

struct child {
    struct child_options options;
    struct process process;
    struct channel channel;
    struct counters *counters; /* shared with the child; SPEC_THREADS_MAX of them */
};

bool child_init(struct child *child, const struct child_options *options, struct error *error);
void child_release(struct child *child);

static inline bool child_is_running(const struct child *child)
{
    return child->process.pid != 0;
}

/* Starts the process if there is none. Takes over `request`, which may be NULL. */
bool child_send(struct child *child, const char *phase, json_t *request, struct error *error);
/* `reply` is NULL if there is none yet. Fails if the process has died. */
bool child_receive(struct child *child, json_t **reply, struct error *error);

/* Lets an idle process clean up and exit. */
bool child_stop(struct child *child, struct error *error);
void child_kill(struct child *child);

/* Asks one question of a process of its own. `data` may be NULL. */
bool child_ask(const char *phase, json_t *request, double timeout, json_t **data,
               struct error *error);

/* What a caller does about ten times a second while it waits. By failing, it ends the wait. */
struct waiter {
    bool (*goes_on)(void *context, struct error *error);
    void *context;
};
bool child_ask_while(const char *phase, json_t *request, double timeout,
                     const struct waiter *waiter, json_t **data, struct error *error);

/* Fails for a name in `list` that is neither one of UCX's usual transports nor one that it has. */
bool child_check_transport_names(const char *list, struct error *error);

#endif
