/* JUnit XML, as CI servers show it: one suite of cases, each with an outcome and a message. */
#ifndef PERFTEST_REPORT_JUNIT_H
#define PERFTEST_REPORT_JUNIT_H

#include <jansson.h>
#include <stdio.h>

enum junit_outcome {
    JUNIT_PASSED,
    JUNIT_FAILED, /* a check failed */
    JUNIT_ERROR,  /* it could not be checked */
    JUNIT_SKIPPED,
    JUNIT_OUTCOME_COUNT,
};

/* Start with {.name = ...}. The counts precede the cases in the file, so cases are kept. */
struct junit_suite {
    const char *name;
    double seconds;
    size_t counts[JUNIT_OUTCOME_COUNT];
    json_t *cases, *notes;
};

/* These copy their text. A note is a line about the whole suite. */
void junit_add(struct junit_suite *suite, const char *name, enum junit_outcome outcome,
               const char *message);
void junit_note(struct junit_suite *suite, const char *text);

void junit_write(FILE *stream, const struct junit_suite *suite);
void junit_release(struct junit_suite *suite);

#endif
