/* Writes the outcome of a tuning. */
#ifndef PERFTEST_TUNE_REPORT_H
#define PERFTEST_TUNE_REPORT_H

#include "tune/tuning.h"

#include <stdio.h>

/* Ok, or undecided if the budget ran out before anything was found. */
enum status tuning_status(const struct tuning *tuning);
void tuning_write_text(FILE *stream, const struct tuning *tuning);
/* A record of kind "tuning". */
json_t *tuning_to_record(const struct tuning *tuning, const char *command);

#endif
