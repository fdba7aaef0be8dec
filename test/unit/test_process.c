/* A child must not inherit a lock that another thread held at the fork. */
#include "unit.h"

#include "base/clock.h"
#include "base/process.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

static atomic_bool started, holds_lock;

static void *work_then_sleep(void *wake_up)
{
    char word;
    double until = clock_seconds() + 0.05;
    holds_lock = true;
    started = true;
    while (clock_seconds() < until)
        cpu_relax();
    holds_lock = false;
    return read(*(int *)wake_up, &word, 1) == 0 ? NULL : wake_up;
}

static enum status report_lock(int socket, void *argument)
{
    (void)socket;
    (void)argument;
    /* A leak checker would miss the other thread at exit. */
    _exit(holds_lock);
}

static void a_fork_waits_until_other_threads_sleep(void **state)
{
    int pipe_ends[2];
    pthread_t thread;
    struct process child;
    struct error error;
    (void)state;
    assert_int_equal(pipe(pipe_ends), 0);
    assert_int_equal(pthread_create(&thread, NULL, work_then_sleep, &pipe_ends[0]), 0);
    while (!started)
        cpu_relax();
    assert_true(process_fork(report_lock, NULL, &child, &error));
    assert_true(process_reap(&child, 10, &error));
    close(child.socket);
    close(pipe_ends[1]);
    pthread_join(thread, NULL);
    close(pipe_ends[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_fork_waits_until_other_threads_sleep)};
    clock_init();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
