/* Results as JSON Lines. docs/results.md and the schema beside it describe the format. */
#ifndef PERFTEST_REPORT_RECORD_H
#define PERFTEST_REPORT_RECORD_H

#include "model/result.h"

#define RECORD_FORMAT 1

/* A new record with the members that every kind has. The run id is this process's. */
json_t *record_create(const char *kind);
/* `repeat` counts from 1. */
json_t *record_of_result(const struct result *result, uint64_t repeat);

struct record_file {
    const char *path; /* NULL: records go nowhere; "-": to stdout */
    int descriptor;
    bool created, begun;
};

/* Finds out whether the file can be written, and leaves what is in it. */
bool record_file_open(struct record_file *file, const char *path, struct error *error);
/* Empties the file, the first time. Call it when work starts, so that a run which is then killed
 * cannot leave an older run's records to be taken for its own. */
bool record_file_begin(struct record_file *file, struct error *error);
/* The record is with the kernel when this returns, so killing the program cannot lose it. */
bool record_file_write(struct record_file *file, const json_t *record, struct error *error);
bool record_file_close(struct record_file *file, struct error *error);

bool record_file_is_stdout(const struct record_file *file);

#endif
