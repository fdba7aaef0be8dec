/* A supervisor: one end of a run, between its measuring process and its peer.
 *
 * Every wait in a run is here, and watches everything at once: the process, the peer, signals, and
 * whether anything still moves. That is why nothing can hang. */
#ifndef PERFTEST_SUPERVISOR_EVENT_LOOP_H
#define PERFTEST_SUPERVISOR_EVENT_LOOP_H

#include "control/peer.h"
#include "measure/main.h"
#include "model/result.h"

/* How a command follows a run. All are optional, and those that can fail then end the run. */
struct observer {
    void *context;
    bool (*tick)(void *context, struct error *error); /* about ten times a second */
    /* Once a second in a timed run. `thread` is -1 for the sum of all. */
    bool (*print_row)(void *context, int thread, const struct row *row, struct error *error);
    void (*path_found)(void *context); /* before the timed run; the result has it */
};

struct progress;

struct side {
    enum role role;
    struct child *child;
    struct observer observer;
    struct peer peer;
    bool has_peer;
    bool same_machine;
    json_t *descriptions[2]; /* by role: what holds for every case */
    double timeout;
    const struct result *result; /* of the current case; NULL between cases */
    enum phase phase;            /* of that case */
    bool working;                /* the measuring process owes its reply */
    uint64_t serial;             /* of the current case */
    unsigned threads;
    bool has_keepalives;
    struct progress *progress; /* while a timed run is under way */
    bool ended;                /* for good; `ending` says why */
    struct error ending;

    double last_tick, stalled;
    double longest_pause; /* in a timed run: nothing moved, or this process was stopped */
    uint64_t steps;       /* agreements, and ticks in which the counters moved */
    uint64_t last_iterations, last_events, last_activity;
    double starved;  /* seconds of this stall since UCX failed to lock memory */
    bool child_died; /* with no phase at hand to report it in */
    struct error death;
};

/* One phase's outcome. Release it with agreement_release(). */
struct agreement {
    struct error outcome;
    int origin;      /* the role whose failure `outcome` is */
    json_t *data[2]; /* by role; without a peer, both are our own */
};

void agreement_init(struct agreement *agreement, const struct side *side);
void agreement_release(struct agreement *agreement);

/* Has the measuring process do its part, which gives our outcome and data. Takes over `request`. */
void side_work(struct side *side, enum phase phase, json_t *request, struct agreement *agreement);

/* Swaps outcomes and data with the peer, whatever ours is. Both sides then hold the same outcome,
 * and so take the same branch. Returns whether that is a success. */
bool side_agree(struct side *side, const char *phase, struct agreement *agreement);

/* Ends the run for good, and tells the peer why. */
void side_end(struct side *side, const struct error *cause);

static inline enum role side_other(const struct side *side)
{
    return side->role == ROLE_CLIENT ? ROLE_SERVER : ROLE_CLIENT;
}

#endif
