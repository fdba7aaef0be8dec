/* Hands jobs to the threads, and keeps UCX moving in between. */
#include "engine/threads.h"

#include "base/alloc.h"
#include "base/clock.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

/* The next job usually follows within this time, and should find the core awake. */
#define ATTEND_SPIN_NANOSECONDS 2000000
#define ATTEND_NAP_NANOSECONDS 1000000
/* Payload checks keep their chunks on the stack, whatever `ulimit -s` says. */
#define STACK_SIZE (8 * MIB)

struct member {
    struct crew *crew;
    struct flow *flow;
    pthread_t thread;
};

struct crew {
    pthread_mutex_t mutex;
    pthread_cond_t job_posted, job_done;
    atomic_uint jobs_posted;
    crew_job *job; /* NULL ends the threads */
    void *argument;
    unsigned busy;
    const struct flow *first_failed;
    unsigned count;
    struct member members[];
};

static bool has_job(struct crew *crew, unsigned jobs_done)
{
    return atomic_load_explicit(&crew->jobs_posted, memory_order_acquire) != jobs_done;
}

static void doze(struct crew *crew, unsigned jobs_done, bool briefly)
{
    uint64_t until = clock_nanoseconds() + ATTEND_NAP_NANOSECONDS;
    struct timespec deadline = {(time_t)(until / 1000000000), (long)(until % 1000000000)};
    pthread_mutex_lock(&crew->mutex);
    if (briefly && !has_job(crew, jobs_done))
        pthread_cond_timedwait(&crew->job_posted, &crew->mutex, &deadline);
    while (!briefly && !has_job(crew, jobs_done))
        pthread_cond_wait(&crew->job_posted, &crew->mutex);
    pthread_mutex_unlock(&crew->mutex);
}

static void do_duty(struct crew *crew, struct flow *flow, unsigned jobs_done)
{
    uint64_t last_event = clock_nanoseconds();
    while (!has_job(crew, jobs_done)) {
        if (flow->duty == DUTY_NONE || flow->failed) {
            doze(crew, jobs_done, false);
            continue;
        }
        unsigned events = flow->backend->progress(flow);
        if (flow->duty == DUTY_SERVE) {
            flow_waited(flow, events);
        } else if (events) {
            flow_waited(flow, events);
            last_event = clock_nanoseconds();
        } else if (clock_nanoseconds() - last_event < ATTEND_SPIN_NANOSECONDS) {
            sched_yield();
        } else {
            doze(crew, jobs_done, true);
        }
    }
}

static void *work(void *argument)
{
    const struct member *member = argument;
    struct crew *crew = member->crew;
    for (unsigned jobs_done = 0;; jobs_done++) {
        do_duty(crew, member->flow, jobs_done);
        if (!crew->job)
            return NULL;
        bool succeeded = crew->job(member->flow, crew->argument);
        pthread_mutex_lock(&crew->mutex);
        crew->busy--;
        if (!succeeded && !crew->first_failed)
            crew->first_failed = member->flow;
        pthread_mutex_unlock(&crew->mutex);
        pthread_cond_signal(&crew->job_done);
    }
}

static void post(struct crew *crew, crew_job *job, void *argument)
{
    pthread_mutex_lock(&crew->mutex);
    crew->job = job;
    crew->argument = argument;
    crew->busy = crew->count;
    crew->first_failed = NULL;
    atomic_fetch_add_explicit(&crew->jobs_posted, 1, memory_order_release);
    pthread_mutex_unlock(&crew->mutex);
    pthread_cond_broadcast(&crew->job_posted);
    for (unsigned i = 0; i < crew->count; i++)
        eventfd_write(crew->members[i].flow->doorbell, 1);
}

static bool await_job(struct crew *crew, bool until_first_error, struct error *error)
{
    pthread_mutex_lock(&crew->mutex);
    while (crew->busy > 0 && !(until_first_error && crew->first_failed))
        pthread_cond_wait(&crew->job_done, &crew->mutex);
    const struct flow *failed = crew->first_failed;
    pthread_mutex_unlock(&crew->mutex);
    if (failed)
        *error = failed->error;
    return !failed;
}

bool crew_run(struct crew *crew, crew_job *job, void *argument, struct error *error)
{
    post(crew, job, argument);
    return await_job(crew, false, error);
}

bool crew_run_traffic(struct crew *crew, crew_job *job, void *argument, struct error *error)
{
    post(crew, job, argument);
    return await_job(crew, true, error);
}

static struct crew *create(unsigned count)
{
    struct crew *crew = alloc_zeroed(1, sizeof *crew + count * sizeof *crew->members);
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_mutex_init(&crew->mutex, NULL);
    pthread_cond_init(&crew->job_posted, &monotonic);
    pthread_cond_init(&crew->job_done, NULL);
    pthread_condattr_destroy(&monotonic);
    return crew;
}

bool crew_start(struct flow **flows, unsigned count, struct crew **started, struct error *error)
{
    struct crew *crew = create(count);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    int failure = 0;
    while (crew->count < count && !failure) {
        struct member *member = &crew->members[crew->count];
        *member = (struct member){.crew = crew, .flow = flows[crew->count]};
        int doorbell = member->flow->doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
        failure = doorbell < 0 ? errno : pthread_create(&member->thread, &attributes, work, member);
        if (failure && doorbell >= 0)
            close(doorbell);
        crew->count += !failure;
    }
    pthread_attr_destroy(&attributes);
    if (failure) {
        crew_stop(crew);
        return fail(error, STATUS_BROKEN, "cannot start %u threads: %s", count, strerror(failure));
    }
    *started = crew;
    return true;
}

void crew_stop(struct crew *crew)
{
    post(crew, NULL, NULL);
    for (unsigned i = 0; i < crew->count; i++) {
        pthread_join(crew->members[i].thread, NULL);
        close(crew->members[i].flow->doorbell);
    }
    pthread_cond_destroy(&crew->job_done);
    pthread_cond_destroy(&crew->job_posted);
    pthread_mutex_destroy(&crew->mutex);
    free(crew);
}
