/* Runs a user's shell command, and keeps what it prints. */
#ifndef PERFTEST_RUN_SHELL_H
#define PERFTEST_RUN_SHELL_H

#include "base/error.h"

#include <stddef.h>

struct capture {
    char *bytes; /* with a zero after them */
    size_t size;
};

struct shell_result {
    struct capture out, err;
    int exit_code; /* 128 plus the signal's number if it died of one, as in the shell */
};

/* Fails if the command cannot be started, prints without end, is still running at `deadline` (by
 * clock_seconds), or if we are interrupted. It is then ended, with all that it started.
 * Call shell_release() even after a failure. */
bool shell_run(const char *command, double deadline, struct shell_result *result,
               struct error *error);
void shell_release(struct shell_result *result);

#endif
