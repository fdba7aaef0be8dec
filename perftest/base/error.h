/* Errors. A function that fails returns false, and the first one to see the fault describes it. */
#ifndef PERFTEST_BASE_ERROR_H
#define PERFTEST_BASE_ERROR_H

#include "base/compiler.h"

#include <stdbool.h>

/* In order of precedence: of several outcomes, the greatest decides the exit status. */
enum status {
    STATUS_OK,
    STATUS_UNDECIDED,
    STATUS_UNSUPPORTED, /* the transport cannot do this; a batch skips the case */
    STATUS_UNAVAILABLE,
    STATUS_CHECK_FAILED,
    STATUS_BROKEN,
    STATUS_USAGE,
};

#define ERROR_TEXT_MAX 2048

struct error {
    enum status status;
    char text[ERROR_TEXT_MAX]; /* what failed and what to do; no full stop, no newline */
};

void error_set(struct error *error, enum status status, const char *format, ...) PRINTF_LIKE(3);
void error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2);
void error_append(struct error *error, const char *format, ...) PRINTF_LIKE(2);

/* For `return fail(error, status, "...")`. A macro, so that static analysers see the false. */
#define fail(...) (error_set(__VA_ARGS__), false)

enum status status_worst(enum status a, enum status b);
int status_exit_code(enum status status);

/* Names for the wire. An unknown name reads as STATUS_BROKEN. */
const char *status_name(enum status status);
enum status status_from_name(const char *name);

#endif
