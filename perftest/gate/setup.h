/* What a figure was measured on (path, versions, settings, hardware), and how two sets of figures
 * differ in that. */
#ifndef PERFTEST_GATE_SETUP_H
#define PERFTEST_GATE_SETUP_H

#include "base/names.h"

#include <jansson.h>
#include <stdbool.h>

/* Returns an object of facets and their texts. It belongs to `known`, an object in which records
 * with equal set-ups find the same one. */
json_t *setup_of_record(json_t *known, const json_t *record, const char *conditions);

/* A summary is an object that gathers the texts that each facet has had. */
void setup_summarise(json_t *summary, json_t *setup);
/* Adds lines such as "UCX version: 1.13.1 -> 1.22.0". */
void setup_add_differences(json_t *base_summary, json_t *candidate_summary, struct names *lines);
/* "1.13.1 or 1.22.0". Returns false if no set-up had that facet. */
bool setup_describe(json_t *summary, const char *facet, char *text, size_t size);

/* For --same-path. */
enum path_change {
    PATH_SAME,
    PATH_UNKNOWN,
    PATH_OTHER_TRANSPORTS, /* that the baseline never took */
    PATH_BECAME_STAGED,
};
struct path_key {
    char text[512];
};
/* Equal for set-ups with the same transports and staging. */
struct path_key setup_path(const json_t *setup);
enum path_change setup_compare_paths(json_t *base_summary, json_t *candidate_summary);

#endif
