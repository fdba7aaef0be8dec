/* The evidence on one symptom, which evidence.c gathers and blame.c turns into findings. */
#ifndef PERFTEST_ACCEPT_JUDGE_EVIDENCE_H
#define PERFTEST_ACCEPT_JUDGE_EVIDENCE_H

#include "accept/judge/stages.h"

/* One link's samples, for one symptom. */
struct tally {
    uint32_t good, bad, good_alone, bad_alone;
    uint32_t example; /* a bad sample that no cause has taken, plus 1 */
    bool is_counted, is_claimed;
};

struct inquiry {
    struct verdict *verdict;
    bool of_whole_hosts; /* it takes the samples of ZONE_NODE, and no others */
    unsigned companies_aside;
    struct fit fit;
    struct tally *links; /* by first sample */
    size_t bad_count;
    uint32_t *bad; /* the samples that no cause has taken yet */
    /* By depth: network links that were always slow, and that a bad path could explain. */
    uint32_t bad_paths[DEPTHS];
};

/* Tallies the samples for the fit's symptom, and fits causes to them. Any congestion that it finds
 * is noted in the verdict. */
void evidence_fit(struct inquiry *inquiry);
/* The part's samples that were good, though congestion has set them aside. */
uint32_t evidence_count_good_aside(const struct verdict *verdict, const struct cause *cause);

/* The share that is bad, of its samples that ran beside others. */
double cause_rate_under_load(const struct cause *cause);
/* Whether far more of its samples that ran alone are good than that rate allows. */
bool cause_needs_load(const struct cause *cause);

/* Static routes bring all that a port receives over one cable, so a bad path looks like a port that
 * only receives slowly. */
static inline bool cause_may_be_route(const struct cause *cause)
{
    return cause->symptom == SYMPTOM_SLOW && cause->kind != KIND_HOST && cause->ways == WAY_IN &&
           cause_is_steady(cause);
}

/* A busy neighbour may slow a link. But a failure or a wrong path is no chance. */
static inline bool symptom_may_be_chance(enum symptom symptom)
{
    return symptom >= SYMPTOM_SLOW;
}

#endif
