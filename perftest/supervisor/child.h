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
struct worker_options {
    const struct cpu_list *cpus;
    uint64_t max_memory;    /* or OPTION_UNSET */
    bool crowded;           /* other processes of this job compete for the CPUs */
    unsigned share, shares; /* if `shares`: take this part of the CPUs near the GPU, as others do */
};

struct worker {
    struct worker_options options;
    struct child child;
    struct channel channel;
    struct meter *meters; /* shared with the child; SPEC_THREADS_MAX of them */
};

bool worker_init(struct worker *worker, const struct worker_options *options, struct error *error);
void worker_release(struct worker *worker);

static inline bool worker_is_running(const struct worker *worker)
{
    return worker->child.pid != 0;
}

/* Starts the process if there is none. Takes over `request`, which may be NULL. */
bool worker_send(struct worker *worker, const char *phase, json_t *request, struct error *error);
/* `reply` is NULL if there is none yet. Fails if the process has died. */
bool worker_receive(struct worker *worker, json_t **reply, struct error *error);

/* Lets an idle process clean up and exit. */
bool worker_stop(struct worker *worker, struct error *error);
void worker_kill(struct worker *worker);

/* Asks one question of a process of its own. `data` may be NULL. */
bool worker_ask(const char *phase, json_t *request, double patience, json_t **data,
                struct error *error);

/* What a caller does about ten times a second while it waits. By failing, it ends the wait. */
struct waiter {
    bool (*goes_on)(void *context, struct error *error);
    void *context;
};
bool worker_ask_while(const char *phase, json_t *request, double patience,
                      const struct waiter *waiter, json_t **data, struct error *error);

/* Fails for a name in `list` that is neither one of UCX's usual transports nor one that it has. */
bool worker_check_transport_names(const char *list, struct error *error);

#endif
