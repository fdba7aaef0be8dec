/* Checks each link against its limits and baseline. outliers.c checks those that have neither. */
#include "cluster/link_check.h"

#include "base/alloc.h"
#include "cluster/expectation.h"

#include <stdlib.h>

double link_figure(const struct link *link, enum link_metric metric)
{
    double alone = speed_of(&link->alone, metric);
    return link->retest == LINK_MEASURED && alone > 0 ? alone : speed_of(&link->speed, metric);
}

void link_check_path(const struct cluster *cluster, const struct link *link,
                     const struct path_demands *demands, char *misses, size_t size)
{
    struct transports used;
    used.count = 0;
    if (*demands->transport)
        cluster_link_transports(cluster, link, &used);
    path_check(&used, link->staging, demands, misses, size);
}

static void judge_by_state_and_limits(struct link_check *check, uint32_t index)
{
    const struct link *link = &check->cluster->links[index];
    struct assessment *assessment = &check->assessments[index];
    /* A retest can clear a slow link, but not one that crashed, hung or had a wrong payload. */
    enum link_state state =
        link->retest == LINK_PLANNED || link->state != LINK_MEASURED ? link->state : link->retest;
    assessment->reference_link = NO_LINK;
    if (state != LINK_MEASURED) {
        assessment->flaws = state == LINK_PLANNED ? FLAW_UNMEASURED : FLAW_FAILED;
        return;
    }
    char misses[2] = "";
    link_check_path(check->cluster, link, &check->criteria->path, misses, sizeof misses);
    assessment->flaws = *misses ? FLAW_PATH : 0;
    enum reach reach = link_reach(check->cluster, link);
    for (int metric = 0; metric < LINK_METRIC_COUNT; metric++) {
        double limit = check->criteria->limits[reach][metric];
        if (limit > 0)
            check_against(check, index, metric, BASIS_LIMIT, limit, 0);
        if (limit > 0 && link_figure(link, metric) == 0)
            assessment->flaws |= FLAW_UNMEASURED;
    }
}

/* Rank numbers change from job to job, so a link is known by its hosts and places. */
static uint64_t ends_key(const struct cluster *cluster, const struct link *link,
                         const struct cluster *namer)
{
    uint64_t key = 0;
    for (int end = 0; end < 2; end++) {
        const struct rank *rank = &cluster->ranks[end ? link->to : link->from];
        const struct name *name = names_find(&namer->texts, cluster_text(cluster, rank->host));
        uint64_t host = name ? name->number : 0;
        key = key << 32 | host << 10 | (rank->place & 1023);
    }
    return key;
}

static void judge_by_baseline(struct link_check *check)
{
    const struct cluster *cluster = check->cluster, *baseline = check->criteria->baseline;
    struct entry *entries = alloc_zeroed(baseline->link_count, sizeof *entries);
    size_t count = 0;
    for (uint32_t i = 0; i < baseline->link_count; i++)
        if (link_figure(&baseline->links[i], LINK_BANDWIDTH) > 0)
            entries[count++] =
                (struct entry){ends_key(baseline, &baseline->links[i], baseline), i, 0};
    qsort(entries, count, sizeof *entries, compare_keys);

    for (uint32_t i = 0; i < cluster->link_count; i++) {
        const struct link *link = &cluster->links[i];
        struct entry wanted = {ends_key(cluster, link, baseline), 0, 0};
        const struct entry *found = bsearch(&wanted, entries, count, sizeof *entries, compare_keys);
        check->assessments[i].in_baseline = found != NULL;
        for (int metric = 0; found && has_figures(check, i) && metric < LINK_METRIC_COUNT;
             metric++) {
            const struct link *earlier = &baseline->links[found->link];
            if (is_comparable(cluster, link, metric) && is_comparable(baseline, earlier, metric))
                check_against(check, i, metric, BASIS_BASELINE, link_figure(earlier, metric),
                              check->criteria->tolerances[metric]);
        }
    }
    free(entries);
}

struct assessment *link_check_all(const struct cluster *cluster,
                                  const struct link_criteria *criteria)
{
    struct link_check check = {cluster, criteria,
                               alloc_zeroed(cluster->link_count, sizeof(struct assessment))};
    for (uint32_t i = 0; i < cluster->link_count; i++)
        judge_by_state_and_limits(&check, i);
    if (criteria->baseline)
        judge_by_baseline(&check);
    outliers_check(&check);

    for (size_t i = 0; i < cluster->link_count; i++)
        if (has_figures(&check, i) && check.assessments[i].bases[LINK_BANDWIDTH] == BASIS_NONE)
            check.assessments[i].flaws |= FLAW_UNJUDGED;
    return check.assessments;
}

bool link_retest_clears(const struct link *link, const struct assessment *assessment,
                        const struct link_criteria *criteria)
{
    if (link->retest != LINK_MEASURED)
        return false;
    for (int metric = 0; metric < LINK_METRIC_COUNT; metric++) {
        double alone = speed_of(&link->alone, metric),
               reference = speed_of(&link->reference, metric);
        enum basis basis = assessment->bases[metric];
        double tolerance = basis == BASIS_LIMIT ? 0 : criteria->tolerances[metric];
        if (basis == BASIS_NONE || alone == 0)
            continue;
        /* The expected figure must be met too, or a briefly slow reference would clear it. */
        if (is_worse(metric, alone, assessment->expected[metric], tolerance))
            return false;
        if (basis == BASIS_PEERS && reference > 0 &&
            (is_worse(metric, alone, reference, tolerance) ||
             (assessment->flaws & FLAW_DISAGREES && metric == LINK_BANDWIDTH &&
              is_worse(metric, reference, alone, tolerance))))
            return false;
    }
    return true;
}
