/* The start of a measuring process. The program itself does not link UCX, so that it starts at
 * once and runs without one: all else in measure/, engine/ and backend/ is in a library that only
 * this forked process loads. */
#ifndef PERFTEST_MEASURE_LOAD_H
#define PERFTEST_MEASURE_LOAD_H

#include "base/error.h"
#include "model/mailbox.h"

/* A body for process_fork(), given a struct mailbox. If UCX cannot be loaded, it answers every
 * request with the reason. */
enum status measure_load_and_serve(int socket, void *mailbox);

/* What the library exports, as `perftest_measuring`. */
struct measuring {
    size_t mailbox_size; /* tells a library of another build */
    void (*start)(struct mailbox *mailbox);
    bool (*handle)(unsigned request, struct error *error);
    void (*stop)(void);
};

#endif
