/* The life and death of processes. */
#include "base/process.h"

#include "base/clock.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t noted_signal;

static void note_signal(int number)
{
    noted_signal = number;
}

void process_catch_signals(void)
{
    struct sigaction action = {.sa_handler = note_signal};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
    /* If the launcher ignored SIGCHLD, children would vanish without a status. */
    signal(SIGCHLD, SIG_DFL);
}

int process_interruption(void)
{
    return noted_signal;
}

bool process_check_interruption(struct error *error)
{
    return !noted_signal || fail(error, STATUS_BROKEN, "interrupted by %s",
                                 noted_signal == SIGINT ? "SIGINT" : "SIGTERM");
}

void process_die_if_interrupted(void)
{
    if (!noted_signal)
        return;
    signal(noted_signal, SIG_DFL);
    raise(noted_signal);
}

/* A child that held on to the control socket would hide its parent's death from the peer. */
static void close_descriptors_except(int keep)
{
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (descriptor > STDERR_FILENO && descriptor != keep && descriptor != dirfd(folder))
            close(descriptor);
    }
    closedir(folder);
}

static void become_child(pid_t parent, int socket)
{
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_IGN);
    noted_signal = 0;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(status_exit_code(STATUS_BROKEN));
    dup2(STDERR_FILENO, STDOUT_FILENO);
    close_descriptors_except(socket);
}

static bool other_thread_is_awake(void)
{
    DIR *folder = opendir("/proc/self/task");
    bool awake = false;
    for (const struct dirent *entry; folder && !awake && (entry = readdir(folder));) {
        long thread = strtol(entry->d_name, NULL, 10);
        char path[64], line[128] = "";
        snprintf(path, sizeof path, "/proc/self/task/%ld/stat", thread);
        FILE *file = thread > 0 && thread != getpid() ? fopen(path, "re") : NULL;
        if (!file)
            continue;
        const char *state = fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
        awake = state && (state[2] == 'R' || state[2] == 'D');
        fclose(file);
    }
    if (folder)
        closedir(folder);
    return awake;
}

/* A UCX with FUSE support starts a thread as it is loaded. If we forked while that thread held
 * UCX's lock on memory events, the child would deadlock in ucp_init. Once asleep, it holds none. */
static void let_library_threads_settle(void)
{
    const double patience = 1;
    for (double deadline = clock_seconds() + patience;
         other_thread_is_awake() && clock_seconds() < deadline;)
        usleep(100);
}

bool process_fork(enum status (*body)(int socket, void *argument), void *argument,
                  struct child *child, struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail(error, STATUS_BROKEN, "cannot create a socket pair: %s", strerror(errno));

    let_library_threads_settle();
    fflush(NULL);
    pid_t parent = getpid(), pid = fork();
    if (pid < 0) {
        error_set(error, STATUS_BROKEN, "cannot fork: %s", strerror(errno));
        close(ends[0]);
        close(ends[1]);
        return false;
    }
    if (pid == 0) {
        close(ends[0]);
        become_child(parent, ends[1]);
        /* Not _exit(): profilers and vendor libraries write their reports from exit handlers. */
        exit(status_exit_code(body(ends[1], argument)));
    }
    close(ends[1]);
    *child = (struct child){pid, ends[0]};
    return true;
}

static bool wait_for_exit(pid_t pid, double patience, bool interruptible, int *how)
{
    double deadline = clock_seconds() + patience;
    for (useconds_t pause = 50;; pause += pause < 5000 ? pause / 4 : 0) {
        if (waitpid(pid, how, WNOHANG) == pid)
            return true;
        if (clock_seconds() >= deadline || (interruptible && noted_signal))
            return false;
        usleep(pause);
    }
}

bool process_reap(struct child *child, double patience, struct error *error)
{
    /* A process stuck in a driver ignores even SIGKILL, and must not take us with it. */
    const double patience_after_kill = 5;
    pid_t pid = child->pid;
    int how = 0;
    child->pid = 0;
    if (pid == 0)
        return true;
    if (!wait_for_exit(pid, patience, true, &how)) {
        kill(pid, SIGKILL);
        wait_for_exit(pid, patience_after_kill, false, &how);
        return fail(error, STATUS_BROKEN, "did not exit and was killed");
    }
    if (WIFSIGNALED(how))
        return fail(error, STATUS_BROKEN, "died of signal %d (%s)", WTERMSIG(how),
                    strsignal(WTERMSIG(how)));
    return WEXITSTATUS(how) == 0 ||
           fail(error, STATUS_BROKEN, "exited with status %d", WEXITSTATUS(how));
}
