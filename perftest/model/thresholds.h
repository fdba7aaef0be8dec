/* Which of UCX's variables decides between two protocols. */
#ifndef PERFTEST_MODEL_THRESHOLDS_H
#define PERFTEST_MODEL_THRESHOLDS_H

#include "model/path.h"

struct variable_name {
    char text[64];
};

/* In the words of any version of UCX. */
bool thresholds_is_rendezvous(const char *protocol);
/* From the paths of a message and of a larger one; "" if no variable is known to decide. */
struct variable_name thresholds_find(const struct path *smaller, const struct path *larger);

#endif
