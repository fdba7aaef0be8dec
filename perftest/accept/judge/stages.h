/* What the files of the judge share. */
#ifndef PERFTEST_ACCEPT_JUDGE_STAGES_H
#define PERFTEST_ACCEPT_JUDGE_STAGES_H

#include "accept/judge/constants.h"
#include "accept/judge/judge.h"

#define GPU_LINK_ZONES (1U << ZONE_INSIDE | 1U << ZONE_RACK)

/* The stages, in their order. */
void judge_expect(struct verdict *verdict);         /* yardsticks.c */
void judge_find_symptoms(struct verdict *verdict);  /* symptoms.c */
void judge_infer_leaves(struct verdict *verdict);   /* clustering.c */
void judge_inventory(struct verdict *verdict);      /* inventory.c */
void judge_ranks(struct verdict *verdict);          /* ranks.c */
void judge_blame(struct verdict *verdict);          /* blame.c */
void judge_uplinks(struct verdict *verdict);        /* uplinks.c */
void judge_coverage(struct verdict *verdict);       /* coverage.c */
void judge_group_findings(struct verdict *verdict); /* findings.c */

/* symptoms.c: joins to `text` each way in which the sample's path is wrong. */
void symptoms_describe_path(const struct verdict *verdict, size_t sample, struct string *text);

/* parts.c */
enum cause_kind {
    KIND_CLUSTER,
    KIND_CLASS,
    KIND_ACROSS_RAILS,
    KIND_PATHS,
    KIND_PARENT,
    KIND_UPLINK,
    KIND_RACK,
    KIND_RAIL,
    KIND_NIC,
    KIND_HOST,
    KIND_RANK,
    KIND_LEAF,
    KIND_LEAF_RAIL,
    KIND_ROUTE, /* from other leaves to one NIC, which static routing keeps on one cable */
    KIND_RAIL_PATHS,
    KIND_COUNT
};
#define NO_PART UINT32_MAX
enum part parts_kind_of(enum cause_kind kind);
size_t parts_count(const struct verdict *verdict, enum cause_kind kind);
/* The parts of this kind that the sample leaves by and arrives by, or NO_PART. */
void parts_of(const struct verdict *verdict, enum cause_kind kind, enum zone zone,
              const struct sample *sample, uint32_t parts[2]);
/* One of the part's ranks, or NO_RANK. */
uint32_t parts_rank_of(const struct verdict *verdict, const struct cause *cause);

/* fit.c: finds the fewest parts that explain the samples with a symptom. */
enum evidence_state {
    EVIDENCE_NONE,
    EVIDENCE_GOOD,
    EVIDENCE_BAD
};
struct fit {
    enum symptom symptom;
    uint8_t *states;                 /* by sample */
    size_t cause_count, doubt_count; /* the causes come in the order in which they take samples */
    struct cause *causes, *doubts;   /* the latter stand out, but not enough to be blamed */
    const struct cause *likeliest;   /* of the doubts, if it is likelier than not; or NULL */
};
void fit_run(const struct verdict *verdict, struct fit *fit);
void fit_release(struct fit *fit);

/* odds.c. Bad samples are counted by their depth, which is how far they fall short if they are
 * slow. */
#define DEPTHS 32
size_t odds_depth(const struct verdict *verdict, const struct sample *sample, enum symptom symptom);
/* The most that are of about one depth. */
uint32_t odds_count_alike(const uint32_t by_depth[DEPTHS]);
/* The logarithm of how much likelier these counts are if they have a rate of their own. */
double odds_gain(double bad, double good, double usual_rate);
/* The same against dips. A fault slows its samples to one depth, which chance seldom does. */
double odds_gain_with_depths(enum symptom symptom, double bad, double good,
                             const uint32_t by_depth[DEPTHS]);
/* The same against other samples, whose rate is not known either. */
double odds_gain_over_rest(double bad, double good, double other_bad, double other_good);
/* The logarithm of the odds that one link with these counts is at fault, among all links. */
double odds_on_link(const struct verdict *verdict, double bad, double good);

/* coverage.c */
void wish_add(struct verdict *verdict, struct wish wish);
/* Wishes for `lacking[part]` more samples through each part of a kind, and counts them off. */
void wish_through(struct verdict *verdict, enum cause_kind kind, enum zone zone, int *lacking,
                  bool routine);

/* findings.c. A host's only NIC becomes that host, and one whose name is not known its rank. */
struct finding finding_about(const struct verdict *verdict, enum part part, unsigned rank);
void finding_add(struct verdict *verdict, struct finding finding, const char *format, ...)
    PRINTF_LIKE(3);
/* Adds the finding, unless it is not confirmed and a retest has retired samples of its ranks. Those
 * may have been what explained it, so the result is then undecided. */
void finding_add_if_confirmed(struct verdict *verdict, struct finding finding, bool is_confirmed,
                              const char *text);

static inline struct grade *grade_of(const struct verdict *verdict, const struct sample *sample)
{
    return &verdict->grades[sample - verdict->cluster->samples];
}

static inline bool grade_has(const struct grade *grade, enum symptom symptom)
{
    return grade->symptoms >> symptom & 1;
}

/* Whether the sample counts, and no finding about one of its ends accounts for it. */
static inline bool sample_is_open(const struct verdict *verdict, const struct sample *sample)
{
    unsigned zones = verdict->blamed[sample->from] | verdict->blamed[sample->to];
    return !sample->retired && !(zones && zones >> grade_of(verdict, sample)->zone & 1);
}

static inline bool symptom_is_loss(enum symptom symptom)
{
    return symptom >= SYMPTOM_HEAVY_LOSS;
}

static inline bool cause_is_steady(const struct cause *cause)
{
    return cause->bad >= STEADY_SHARE * (cause->bad + cause->good);
}

#define FOR_EACH_SAMPLE(item, cluster) \
    FOR_EACH (const struct sample, item, (cluster)->samples, (cluster)->sample_count)

#endif
