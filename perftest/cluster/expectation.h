/* What the ways of judging a link have in common. */
#ifndef PERFTEST_CLUSTER_EXPECTATION_H
#define PERFTEST_CLUSTER_EXPECTATION_H

#include "cluster/link_check.h"

/* Sorting by `key` brings a group, or a link and its baseline, together. */
struct entry {
    uint64_t key;
    uint32_t link;
    float value;
};

struct link_check {
    const struct cluster *cluster;
    const struct link_criteria *criteria;
    struct assessment *assessments;
};

static inline int compare_keys(const void *first, const void *second)
{
    const struct entry *a = first, *b = second;
    return (a->key > b->key) - (a->key < b->key);
}

static inline bool is_worse(enum link_metric metric, double figure, double expected,
                            double tolerance)
{
    return metric == LINK_BANDWIDTH ? figure < expected * (1 - tolerance)
                                    : figure > expected * (1 + tolerance);
}

/* Oversubscribed ranks measure the scheduler's latency, not the link's. */
static inline bool is_comparable(const struct cluster *cluster, const struct link *link,
                                 enum link_metric metric)
{
    return link_figure(link, metric) > 0 &&
           (metric == LINK_BANDWIDTH || (!cluster->ranks[link->from].oversubscribed &&
                                         !cluster->ranks[link->to].oversubscribed));
}

static inline void check_against(struct link_check *check, uint32_t index, enum link_metric metric,
                                 enum basis basis, double expected, double tolerance)
{
    struct assessment *assessment = &check->assessments[index];
    if (assessment->flaws & 1U << metric)
        return;
    assessment->bases[metric] = (uint8_t)basis;
    assessment->expected[metric] = (float)expected;
    if (is_worse(metric, link_figure(&check->cluster->links[index], metric), expected, tolerance))
        assessment->flaws |= 1U << metric;
}

static inline bool has_figures(const struct link_check *check, size_t index)
{
    return !(check->assessments[index].flaws & (FLAW_FAILED | FLAW_UNMEASURED));
}

/* outliers.c: judges by its peers each link that has no limit or baseline. */
void outliers_check(struct link_check *check);

#endif
