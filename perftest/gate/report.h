/* Writes a comparison for a terminal, a pull request or a CI server. */
#ifndef PERFTEST_GATE_REPORT_H
#define PERFTEST_GATE_REPORT_H

#include "gate/comparison.h"

#include <stdio.h>

/* The table and the record, less the verdict on the whole. */
void comparison_write_cases(FILE *stream, const struct comparison *comparison);
json_t *comparison_cases_to_json(const struct comparison *comparison);

/* The table leaves out the warnings, which belong on stderr. */
void comparison_write_table(FILE *stream, const struct comparison *comparison);
void comparison_write_markdown(FILE *stream, const struct comparison *comparison);
void comparison_write_junit(FILE *stream, const struct comparison *comparison);
/* A record of kind "comparison". */
json_t *comparison_to_record(const struct comparison *comparison);
/* The same for one that has no verdict. */
json_t *comparison_error_record(enum status status, const char *message);

#endif
