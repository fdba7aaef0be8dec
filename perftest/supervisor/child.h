/* The measuring process, as its supervisor sees it.
 *
 * Only this child calls UCX or a GPU's library. If it crashes or hangs there, the supervisor can
 * still tell the peer, kill it, and start another for the next case. */
#ifndef PERFTEST_SUPERVISOR_CHILD_H
#define PERFTEST_SUPERVISOR_CHILD_H

#include "base/process.h"
#include "model/mailbox.h"

#include <poll.h>

struct child {
    struct process process;
    struct mailbox *mailbox; /* it outlasts the processes */
};

void child_init(struct child *child, const struct child_options *options);
void child_release(struct child *child);

/* `request` is a phase or MAILBOX_QUERY. Starts the process if there is none. */
bool child_send(struct child *child, unsigned request, struct error *error);
/* Says whether the mailbox holds the answer yet. Fails if the process has died. */
bool child_receive(struct child *child, bool *answered, struct error *error);
/* What to wait for before calling child_receive() again. */
struct pollfd child_pollfd(const struct child *child);

/* Lets an idle process clean up and exit. */
bool child_stop(struct child *child, struct error *error);
void child_kill(struct child *child);

#endif
