/* Everything that touches UCX, for one side of a case.
 *
 * The calls come in this order, and the caller has both sides agree after each:
 *     prepare, connect, the first pass, probe, report_path, pass..., arm, send_pattern, check
 * After a failure in prepare, the engine can go on to another case. After any later one, threads
 * may be stuck in UCX, and the process must end. */
#ifndef PERFTEST_ENGINE_ENGINE_H
#define PERFTEST_ENGINE_ENGINE_H

#include "memory/memory.h"
#include "model/counters.h"
#include "model/path.h"
#include "model/spec.h"

#include <jansson.h>

/* Must stay in place until the next case's, or engine_destroy(). */
struct engine_case {
    struct spec spec;
    enum role role;
    uint64_t serial;           /* the same on both sides, and new for each case */
    struct memory memory[2];   /* by direction, with their devices open */
    bool on_gpu[2];            /* by direction, on whichever side has that buffer */
    struct counters *counters; /* one for each thread */
    /* Each thread calls this before it allocates anything. */
    bool (*place_thread)(void *context, unsigned thread, struct error *error);
    void *place_context;
};

struct pass_request {
    uint64_t iterations; /* UINT64_MAX: until the process is ended */
    uint64_t batch;      /* how many share one reading of the clock */
    bool timed;          /* whether they count towards the counters */
    bool first;          /* it only wakes the connection up, and need not start in step */
};

/* Where the first thread is. */
struct engine_location {
    int cpu;
    void *host_buffer; /* NULL if it has none */
};

struct engine;

struct engine *engine_create(void);
void engine_destroy(struct engine *engine);
/* Drops every context, endpoint and buffer. */
void engine_disconnect(struct engine *engine);

/* Whether an earlier case left a context and endpoints that suit this one. They may be used only
 * if the other side can say the same. */
bool engine_can_reuse(const struct engine *engine, const struct engine_case *next);

/* Sets up workers and buffers. Appends each thread's address and key to the array `offers`. */
bool engine_prepare(struct engine *engine, const struct engine_case *next, bool reuse,
                    json_t *offers, struct error *error);
/* `crowded`: there are more threads than CPUs, so waits must yield at once. */
bool engine_connect(struct engine *engine, const json_t *peer_offers, bool oversubscribed,
                    struct error *error);
/* On a side that sends, `ticks` runs from the first thread's start to the last one's end. */
bool engine_pass(struct engine *engine, const struct pass_request *request, uint64_t *ticks,
                 struct error *error);

/* Sends one untimed message, to learn its path. A side can tell what it saw only when both are
 * done, since a passive target serves the other in between. */
bool engine_trace(struct engine *engine, struct error *error);
bool engine_report_path(struct engine *engine, struct path_report *report, struct error *error);

/* The untimed end of a case: poison the targets, send a pattern to each, compare. The path of the
 * patterns is reported too, in case UCX has changed it since the probe. */
bool engine_poison(struct engine *engine, struct error *error);
bool engine_send_pattern(struct engine *engine, struct error *error);
bool engine_compare(struct engine *engine, struct path_report *report, struct error *error);

struct engine_location engine_location(const struct engine *engine);

/* Outside any case: whether UCP really handles this memory, as each case would check. */
bool engine_try_memory(const struct memory *memory, struct error *error);

#endif
