/* What an acceptance run measures, and in which order. It knows nothing of processes or sockets:
 * whatever can measure a turn can be its instrument. */
#ifndef PERFTEST_ACCEPT_CAMPAIGN_CAMPAIGN_H
#define PERFTEST_ACCEPT_CAMPAIGN_CAMPAIGN_H

#include "accept/judge/verdict.h"
#include "report/output/file.h"

/* Samples of one test that are taken together. Only the flows of an uplink test, an incast or a
 * whole host share ranks. */
struct turn {
    struct sample *samples;
    size_t count;
};
void turn_add(struct turn *turn, struct sample sample);

struct instrument {
    void *context;
    /* Fills in the samples whose ranks are fit. It fails if the run must end, and has then filled
     * in those that were finished. */
    bool (*measure)(void *context, const struct turn *turn, struct error *error);
    /* Optional: no turn will come for up to this long. */
    void (*pause)(void *context, double seconds);
};

struct campaign_plan {
    unsigned scope, sample; /* as for schedule_plan() */
    unsigned incast;
    double soak_seconds;
    bool repeats_only_doubts;
    bool serial, loops_back, has_gpus;
};

struct campaign {
    struct campaign_plan plan;
    struct cluster *cluster;
    const struct criteria *criteria;
    struct instrument instrument;
    struct output_file *records;

    unsigned rounds;
    struct fabric fabric; /* with the leaves that are known or inferred so far */
    unsigned uplink_turns;
    unsigned *capacities; /* by leaf: the links that its uplink carries at full speed */
    struct error write_failure;
};

/* Plans the links. Call campaign_release() afterwards. */
void campaign_plan(struct campaign *campaign);
/* Records are written as it goes. It fails as its instrument does, or if they cannot be written. */
bool campaign_run(struct campaign *campaign, struct error *error);
void campaign_release(struct campaign *campaign);

/* Takes over `record`. */
void campaign_write(struct campaign *campaign, json_t *record);
/* The turns that a healthy cluster will take, as far as that is known. */
struct turn_counts {
    double rounds, repeats; /* the latter give each NIC its samples */
    double checks, loads;   /* of one GPU or port, and of many flows */
};
struct turn_counts campaign_count_turns(const struct campaign *campaign);

#endif
