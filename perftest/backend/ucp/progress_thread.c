/* The thread touches only the worker and the handover. It is joined whenever it is not wanted, so
 * a case that sleeps has none. */
#include "backend/ucp/progress_thread.h"

#include "base/alloc.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* Bounds each sleep, so that a lost wake-up delays the run and does not hang it. */
#define SLEEP_MILLISECONDS 100

/* A thread owns one connection for all its life. */
static _Thread_local struct progress_thread *own_thread;

static unsigned take_progress(ucp_worker_h worker)
{
    unsigned events = own_thread->is_running ? 0 : ucp_worker_progress(worker);
    return handover_take(&own_thread->handover) || events > 0;
}

void progress_thread_open(struct ucp_connection *self)
{
    self->progress = ucp_worker_progress;
    if (!spec_has_progress_threads(self->conn.spec))
        return;
    own_thread = self->thread = alloc_zeroed(1, sizeof *self->thread);
    handover_init(&self->thread->handover, self);
    pthread_barrier_init(&self->thread->placed, NULL, 2);
    self->progress = take_progress;
}

void progress_thread_close(struct ucp_connection *self)
{
    if (!self->thread)
        return;
    pthread_barrier_destroy(&self->thread->placed);
    handover_release(&self->thread->handover);
    free(self->thread);
    own_thread = self->thread = NULL;
}

/* Also ends when `wakeup_fd` is written. UCS_ERR_BUSY means that there are events. */
static ucs_status_t sleep_on_worker(ucp_worker_h worker, int wakeup_fd)
{
    struct pollfd watched[] = {{-1, POLLIN, 0}, {wakeup_fd, POLLIN, 0}};
    ucs_status_t status = ucp_worker_arm(worker);
    if (status == UCS_OK)
        status = ucp_worker_get_efd(worker, &watched[0].fd);
    if (status == UCS_OK && poll(watched, COUNT_OF(watched), SLEEP_MILLISECONDS) > 0 &&
        watched[1].revents)
        eventfd_read(wakeup_fd, &(eventfd_t){0});
    return status;
}

static void on_sleep_failed(void *request, ucs_status_t status, void *conn)
{
    (void)request;
    ucp_backend_check(conn, status, "wait for the worker's events");
}

static void make_progress(struct ucp_connection *self, bool sleeps, bool yields)
{
    struct progress_thread *thread = self->thread;
    ucp_worker_h worker = self->worker;
    while (!thread->stops) {
        unsigned events = ucp_worker_progress(worker);
        handover_announce(&thread->handover, events);
        if (events > 0)
            continue;
        ucs_status_t status = sleeps ? sleep_on_worker(worker, thread->wakeup_fd) : UCS_ERR_BUSY;
        if (status != UCS_OK && status != UCS_ERR_BUSY) {
            handover_request(&thread->handover, on_sleep_failed, NULL, status, self);
            return;
        }
        /* The pause gives the other thread its chance at the worker's lock. */
        if (status == UCS_ERR_BUSY && yields)
            sched_yield();
        else
            cpu_relax();
    }
}

static void *work(void *argument)
{
    struct ucp_connection *self = argument;
    const struct engine_case *run = self->conn.run;
    struct error *error = &self->thread->error;
    bool sleeps = spec_sleeps(&run->spec), yields = self->conn.oversubscribed;
    bool is_placed = run->place_thread(run->place_context,
                                       spec_connections(&run->spec) + self->conn.index, error) &&
                     memory_bind_thread(&run->memory[SEND], error) &&
                     memory_bind_thread(&run->memory[RECEIVE], error);
    pthread_barrier_wait(&self->thread->placed);
    if (is_placed)
        make_progress(self, sleeps, yields);
    return NULL;
}

static void start(struct ucp_connection *self)
{
    struct progress_thread *thread = self->thread;
    thread->stops = false;
    thread->error.status = STATUS_OK;
    thread->wakeup_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    int failure = thread->wakeup_fd < 0 ? errno : pthread_create(&thread->thread, NULL, work, self);
    if (failure) {
        if (thread->wakeup_fd >= 0)
            close(thread->wakeup_fd);
        connection_set_error(&self->conn, STATUS_BROKEN, "cannot start a progress thread: %s",
                             strerror(failure));
        return;
    }
    thread->is_running = true;
    pthread_barrier_wait(&thread->placed);
    if (thread->error.status != STATUS_OK)
        connection_set_error(&self->conn, thread->error.status, "%s", thread->error.text);
}

static void stop(struct ucp_connection *self)
{
    self->thread->stops = true;
    eventfd_write(self->thread->wakeup_fd, 1);
    pthread_join(self->thread->thread, NULL);
    close(self->thread->wakeup_fd);
    self->thread->is_running = false;
    handover_take(&self->thread->handover);
}

void progress_thread_run(struct connection *conn, bool runs)
{
    struct ucp_connection *self = ucp_connection_of(conn);
    if (self->thread && self->thread->is_running != runs)
        (runs ? start : stop)(self);
}

bool progress_thread_idle(struct connection *conn)
{
    struct ucp_connection *self = ucp_connection_of(conn);
    bool is_beside = self->thread && self->thread->is_running;
    /* A put into polled memory raises no event, so there is nothing to wake up on. */
    bool polls = conn->polling.incoming != NULL;
    if (!spec_sleeps(conn->spec))
        return false;
    /* What was posted since the thread fell asleep may need progress, yet raise no event. */
    if (is_beside && (!polls || conn->idle_polls == 1))
        eventfd_write(self->thread->wakeup_fd, 1);
    if (polls)
        return false;
    if (is_beside) {
        handover_await(&self->thread->handover, SLEEP_MILLISECONDS);
        return true;
    }
    ucs_status_t status = sleep_on_worker(self->worker, conn->wakeup_fd);
    if (status != UCS_ERR_BUSY)
        on_sleep_failed(NULL, status, conn);
    return status == UCS_OK;
}
