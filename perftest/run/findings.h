/* Warnings: whatever would make someone misread a figure that is itself correct. */
#ifndef PERFTEST_RUN_FINDINGS_H
#define PERFTEST_RUN_FINDINGS_H

#include "model/result.h"

/* Each array is by role, and holds a phase's data. */
struct evidence {
    json_t *const *connected, *const *ended, *const *paths;
    bool same_machine;
    double rate_shift;
    double waiting_share;
};

/* About options that this test takes no notice of. */
void findings_from_spec(struct result *result);
void findings_from_run(struct result *result, const struct evidence *evidence);

#endif
