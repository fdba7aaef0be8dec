/* Sorts links into groups, and finds the usual speed and transports of each. */
#include "cluster/expectation.h"

#include "base/alloc.h"

#include <stdlib.h>

/* More than noise or a longer route explains. */
#define FAR_FASTER 1.6

#define KEY_INTER 0
#define KEY_SAME_PAIR ((uint64_t)1 << 62)
#define KEY_LONE_HOST ((uint64_t)2 << 62)

static int compare_entries(const void *first, const void *second)
{
    const struct entry *a = first, *b = second;
    return a->key != b->key ? compare_keys(a, b) : (a->value > b->value) - (a->value < b->value);
}

static size_t group_end(const struct entry *entries, size_t count, size_t start)
{
    size_t end = start;
    while (end < count && entries[end].key == entries[start].key)
        end++;
    return end;
}

/* Gives the links that have figures, each with the key of its group. */
static size_t group_links(const struct link_check *check, struct entry *entries)
{
    const struct cluster *cluster = check->cluster;
    size_t count = 0;
    for (uint32_t i = 0; i < cluster->link_count; i++) {
        const struct link *link = &cluster->links[i];
        uint64_t pair =
            (uint64_t)cluster->ranks[link->from].place << 24 | cluster->ranks[link->to].place;
        if (has_figures(check, i))
            entries[count++] = (struct entry){
                cluster_same_host(cluster, link->from, link->to) ? KEY_SAME_PAIR | pair : KEY_INTER,
                i, 0};
    }
    qsort(entries, count, sizeof *entries, compare_keys);
    for (size_t start = 0, end; start < count; start = end) {
        end = group_end(entries, count, start);
        unsigned first = cluster->links[entries[start].link].from;
        bool lone = entries[start].key != KEY_INTER;
        for (size_t i = start; i < end; i++)
            lone &= cluster_same_host(cluster, first, cluster->links[entries[i].link].from);
        for (size_t i = start; lone && i < end; i++)
            entries[i].key = KEY_LONE_HOST | cluster->ranks[first].host;
    }
    return count;
}

/* A pair's two directions use the same hardware, so one is no reference for the other. */
static bool has_several_pairs(const struct link_check *check, const struct entry *group,
                              size_t size)
{
    const struct link *first = &check->cluster->links[group[0].link];
    for (size_t i = 1; i < size; i++) {
        const struct link *link = &check->cluster->links[group[i].link];
        if (link->from != first->to || link->to != first->from)
            return true;
    }
    return false;
}

/* The link that the group is compared with. It is at the better quartile, because one slow host of
 * three spoils the median. Many slow hosts spoil the quartile too, so between hosts the fastest 1%
 * of the links (at least four) are used if they are far faster. */
static const struct entry *typical_link(const struct entry *group, size_t size,
                                        enum link_metric metric)
{
    if (metric == LINK_LATENCY)
        return &group[(size - 1) / 4];
    const struct entry *quartile = &group[size - 1 - (size - 1) / 4];
    size_t fastest = size / 100 > 4 ? size / 100 : 4;
    if (group[0].key == KEY_INTER && size > fastest &&
        group[size - fastest].value > FAR_FASTER * quartile->value)
        return &group[size - fastest];
    return quartile;
}

static void judge_group(struct link_check *check, const struct entry *group, size_t size,
                        enum link_metric metric)
{
    const struct entry *typical = typical_link(group, size, metric);
    double tolerance = check->criteria->tolerances[metric];
    bool lone = group[0].key >= KEY_LONE_HOST;
    for (size_t i = 0; i < size; i++) {
        const struct link *link = &check->cluster->links[group[i].link];
        struct assessment *assessment = &check->assessments[group[i].link];
        bool has_outside_mark = assessment->bases[LINK_BANDWIDTH] == BASIS_LIMIT ||
                                assessment->bases[LINK_BANDWIDTH] == BASIS_BASELINE;
        if (assessment->bases[metric] != BASIS_NONE || (lone && has_outside_mark))
            continue;
        bool interleaved = link->retest == LINK_MEASURED && speed_of(&link->reference, metric) > 0;
        double expected = interleaved ? speed_of(&link->reference, metric) : typical->value;
        check_against(check, group[i].link, metric, BASIS_PEERS, expected, tolerance);
        bool stands_out = assessment->flaws & 1U << metric ||
                          (lone && metric == LINK_BANDWIDTH &&
                           is_worse(metric, expected, link_figure(link, metric), tolerance));
        if (stands_out && assessment->reference_link == NO_LINK)
            assessment->reference_link = typical->link;
        /* A retest is not conclusive if the reference link has itself become slow. */
        bool unconfirmed = interleaved && !lone && !stands_out && metric == LINK_BANDWIDTH &&
                           FAR_FASTER * link_figure(link, metric) < typical->value;
        if ((stands_out && lone) || unconfirmed)
            assessment->flaws = (assessment->flaws & ~(1U << metric)) | FLAW_DISAGREES;
    }
}

/* 0 if the link has none, or UCX cannot tell. */
static text_id transports_of(const struct link_check *check, const struct entry *entry)
{
    const struct link *link = &check->cluster->links[entry->link];
    return link->state == LINK_MEASURED ? link->text : 0;
}

/* By Boyer and Moore's majority vote. One host of three has two thirds of the links, so up to that
 * share a majority proves nothing, and the fastest link decides. `group` is slowest first. */
static text_id usual_transports(const struct link_check *check, const struct entry *group,
                                size_t size)
{
    text_id leader = 0, fastest = 0;
    size_t lead = 0, voters = 0, votes = 0;
    for (size_t i = 0; i < size; i++) {
        if (!transports_of(check, &group[i]))
            continue;
        fastest = transports_of(check, &group[i]);
        leader = lead == 0 ? fastest : leader;
        lead = fastest == leader ? lead + 1 : lead - 1;
        voters++;
    }
    double leaders_best = 0;
    for (size_t i = 0; i < size; i++) {
        if (transports_of(check, &group[i]) == leader) {
            votes++;
            leaders_best = group[i].value;
        }
    }
    return 3 * votes > 2 * voters && FAR_FASTER * leaders_best >= group[size - 1].value ? leader
                                                                                        : fastest;
}

static void judge_transports(struct link_check *check, const struct entry *group, size_t size)
{
    const struct link *links = check->cluster->links;
    text_id usual = usual_transports(check, group, size);
    for (size_t i = 0; i < size; i++) {
        const struct link *link = &links[group[i].link];
        check->assessments[group[i].link].usual_transports = usual;
        if (link->state == LINK_MEASURED && link->text && link->text != usual)
            check->assessments[group[i].link].flaws |= FLAW_TRANSPORT;
    }
}

/* Leaves only the entries that can be compared by this metric. */
static size_t judge_by_peers(struct link_check *check, struct entry *entries, size_t all,
                             enum link_metric metric)
{
    size_t count = 0;
    for (size_t i = 0; i < all; i++) {
        const struct link *link = &check->cluster->links[entries[i].link];
        /* The first figures, which were all taken under the same load. */
        double first = speed_of(&link->speed, metric);
        entries[i].value = (float)(first > 0 ? first : link_figure(link, metric));
        if (is_comparable(check->cluster, link, metric))
            entries[count++] = entries[i];
    }
    qsort(entries, count, sizeof *entries, compare_entries);
    for (size_t start = 0, end; start < count; start = end) {
        end = group_end(entries, count, start);
        if (!has_several_pairs(check, entries + start, end - start))
            continue;
        judge_group(check, entries + start, end - start, metric);
        if (metric == LINK_BANDWIDTH)
            judge_transports(check, entries + start, end - start);
    }
    return count;
}

void outliers_check(struct link_check *check)
{
    struct entry *entries = alloc_zeroed(check->cluster->link_count, sizeof *entries);
    size_t count = group_links(check, entries);
    for (int metric = 0; metric < LINK_METRIC_COUNT; metric++)
        count = judge_by_peers(check, entries, count, metric);
    free(entries);
}
