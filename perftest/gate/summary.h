/* A comparison in words, the same in every kind of output. */
#ifndef PERFTEST_GATE_SUMMARY_H
#define PERFTEST_GATE_SUMMARY_H

#include "gate/comparison.h"

enum column {
    COLUMN_CASE,
    COLUMN_METRIC,
    COLUMN_BASE,
    COLUMN_NEW,
    COLUMN_CHANGE,
    COLUMN_INTERVAL,
    COLUMN_EVIDENCE,
    COLUMN_VERDICT,
    COLUMN_REMARKS,
    COLUMN_COUNT,
};

extern const char *const wording_titles[COLUMN_COUNT];

/* Printable text. The figures are "" for a case that has none. */
struct wording {
    char cells[COLUMN_COUNT][ERROR_TEXT_MAX];
};

void wording_of_ruling(const struct ruling *ruling, struct wording *wording);

struct summary {
    char text[256];
};

/* "FAILED: 1 regressed, 19 unchanged (threshold 5%, confidence 95%)" */
struct summary wording_summary(const struct comparison *comparison);
/* A new array of sentences on what weakens or limits the verdict. */
json_t *wording_warnings(const struct comparison *comparison);

#endif
