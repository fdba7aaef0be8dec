/* Warnings: whatever would make someone misread a figure that is itself correct. */
#ifndef PERFTEST_RUN_FINDINGS_H
#define PERFTEST_RUN_FINDINGS_H

#include "model/result.h"

struct observations {
    json_t *const *connected, *const *ended, *const *paths; /* a phase's data, by role */
    bool on_gpu[2];                                         /* by direction */
    bool same_machine;
    double rate_shift;
    double waiting_share;
};

/* About options that this test takes no notice of. */
void findings_from_spec(struct result *result);
void findings_from_run(struct result *result, const struct observations *seen);

#endif
