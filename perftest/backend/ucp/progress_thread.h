/* The ways to wait for a UCP worker: asleep on its events, and through a thread that makes its
 * progress while the connection's own thread posts. */
#ifndef PERFTEST_BACKEND_UCP_PROGRESS_THREAD_H
#define PERFTEST_BACKEND_UCP_PROGRESS_THREAD_H

#include "backend/ucp/handover.h"

struct progress_thread {
    struct handover handover;
    pthread_t thread;
    bool is_running;
    atomic_bool stops;
    /* An eventfd that ends its sleep. ucp_worker_signal() would wake it with the lock held. */
    int wakeup_fd;
    pthread_barrier_t placed;
    struct error error; /* of placing it */
};

/* These set `thread` and `progress` as the case's -E needs them, and undo that. */
void progress_thread_open(struct ucp_connection *self);
void progress_thread_close(struct ucp_connection *self);

/* As in struct backend. */
void progress_thread_run(struct connection *conn, bool runs);
bool progress_thread_idle(struct connection *conn);

/* Defines NAME_later(), which has the thread of the connection `owner` call NAME(). `owner` may use
 * `argument`. */
#define DEFINE_LATER(name, owner)                                                            \
    static void name##_later(void *request, ucs_status_t status, void *argument)             \
    {                                                                                        \
        handover_request(&ucp_connection_of(owner)->thread->handover, name, request, status, \
                         argument);                                                          \
    }
/* The one of the two that UCX is to be given. */
#define CALLBACK_FOR(conn, name) (ucp_connection_of(conn)->thread ? name##_later : (name))

#endif
