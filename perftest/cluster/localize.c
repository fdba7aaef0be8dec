/* A greedy search: it reports the part that explains the most bad links, sets those links aside,
 * and repeats. */
#include "cluster/localize.h"

#include "base/alloc.h"

#include <stdlib.h>
#include <string.h>

#define FLAWS_BAD (FLAW_BANDWIDTH | FLAW_LATENCY | FLAW_TRANSPORT | FLAW_PATH | FLAW_FAILED)
#define NOBODY UINT32_MAX

struct localization {
    const struct cluster *cluster;
    struct verdict *verdict;
    bool *explained;      /* by link */
    uint32_t *host_first; /* by rank: the first rank of its host */
};

/* Counts a part's links, for one reach (within or between hosts) and one direction. */
struct tally {
    uint32_t all, bad;
    uint32_t partner; /* at the far end of a bad link, plus 1 */
    bool several_partners;
};

static struct finding *add_finding(struct verdict *verdict, struct finding finding)
{
    verdict->findings = alloc_grow(verdict->findings, verdict->finding_count, sizeof finding);
    verdict->findings[verdict->finding_count] = finding;
    return &verdict->findings[verdict->finding_count++];
}

static void find_hosts(struct localization *localization)
{
    const struct cluster *cluster = localization->cluster;
    for (uint32_t rank = 0; rank < cluster->rank_count; rank++) {
        uint32_t first = 0;
        while (first < rank && !cluster_same_host(cluster, first, rank))
            first++;
        localization->host_first[rank] = first;
    }
}

static void blame_absent_ranks(struct localization *localization)
{
    const struct cluster *cluster = localization->cluster;
    struct tally *hosts = alloc_zeroed(cluster->rank_count, sizeof *hosts);
    for (uint32_t rank = 0; rank < cluster->rank_count; rank++) {
        hosts[localization->host_first[rank]].all++;
        hosts[localization->host_first[rank]].bad += cluster->ranks[rank].fault != 0;
    }
    for (uint32_t rank = 0; rank < cluster->rank_count; rank++) {
        const struct tally *host = &hosts[localization->host_first[rank]];
        bool whole_host = host->all > 1 && host->bad == host->all;
        if (cluster->ranks[rank].fault && (!whole_host || localization->host_first[rank] == rank))
            add_finding(localization->verdict,
                        (struct finding){.part = whole_host ? PART_HOST : PART_RANK,
                                         .rank = rank,
                                         .example = NO_LINK});
    }
    for (size_t i = 0; i < cluster->link_count; i++)
        localization->explained[i] = cluster->ranks[cluster->links[i].from].fault ||
                                     cluster->ranks[cluster->links[i].to].fault;
    free(hosts);
}

static bool is_bad(const struct localization *localization, size_t index)
{
    return localization->verdict->assessments[index].flaws & FLAWS_BAD;
}

static bool is_open(const struct localization *localization, size_t index, enum reach reach)
{
    const struct link *link = &localization->cluster->links[index];
    return !localization->explained[index] &&
           !(localization->verdict->assessments[index].flaws & FLAW_UNMEASURED) &&
           (localization->host_first[link->from] == localization->host_first[link->to]) ==
               (reach == REACH_INTRA);
}

static uint32_t owner(const struct localization *localization, enum part part, uint32_t rank)
{
    return part == PART_HOST ? localization->host_first[rank] : rank;
}

/* For links within a host, the pair of ranks counts as the partner: a host is reported only if its
 * bad links are on several pairs. */
static uint32_t pair_number(uint32_t a, uint32_t b)
{
    return a < b ? a * CLUSTER_RANKS_MAX + b : b * CLUSTER_RANKS_MAX + a;
}

/* `tallies` has two for each rank: for its outgoing links, then for its incoming ones. */
static void count_links(const struct localization *localization, enum part part, enum reach reach,
                        struct tally *tallies)
{
    const struct cluster *cluster = localization->cluster;
    memset(tallies, 0, 2 * (size_t)cluster->rank_count * sizeof *tallies);
    for (size_t i = 0; i < cluster->link_count; i++) {
        const uint32_t ends[2] = {cluster->links[i].from, cluster->links[i].to};
        for (int way = 0; way < 2 && is_open(localization, i, reach); way++) {
            struct tally *tally = &tallies[2 * owner(localization, part, ends[way]) + way];
            uint32_t partner = 1 + (part == PART_HOST && reach == REACH_INTRA
                                        ? pair_number(ends[0], ends[1])
                                        : owner(localization, part, ends[1 - way]));
            tally->all++;
            if (!is_bad(localization, i))
                continue;
            tally->bad++;
            tally->several_partners |= tally->partner && tally->partner != partner;
            tally->partner = partner;
        }
    }
}

/* Up to one link in four may be good, since a slow part's figures can lie close to the limit. */
static bool is_mostly_bad(const struct tally *tally)
{
    return tally->bad >= 3 * (tally->all - tally->bad);
}

/* With one partner only, that partner would explain the links just as well. */
static bool is_suspect(const struct tally *tally)
{
    return tally->several_partners && is_mostly_bad(tally);
}

static struct finding worst_part(const struct localization *localization,
                                 const struct tally *tallies)
{
    struct finding worst = {.rank = NOBODY};
    for (uint32_t rank = 0; rank < localization->cluster->rank_count; rank++) {
        struct finding finding = {.rank = rank};
        for (unsigned way = 0; way < 2; way++) {
            if (is_suspect(&tallies[2 * rank + way])) {
                finding.ways |= 1U << way;
                finding.link_count += tallies[2 * rank + way].bad;
            }
        }
        if (finding.link_count > worst.link_count)
            worst = finding;
    }
    return worst;
}

static bool covers(const struct localization *localization, const struct finding *finding,
                   uint32_t index)
{
    const struct link *link = &localization->cluster->links[index];
    unsigned ways =
        (owner(localization, finding->part, link->from) == finding->rank ? WAY_OUT : 0) |
        (owner(localization, finding->part, link->to) == finding->rank ? WAY_IN : 0);
    return ways & finding->ways && is_open(localization, index, finding->reach);
}

/* A link that failed is the better example, since speed alone would hide it. */
static bool is_better_example(const struct localization *localization, uint32_t index,
                              uint32_t example)
{
    const struct assessment *assessments = localization->verdict->assessments;
    return example == NO_LINK ||
           (assessments[index].flaws & ~assessments[example].flaws & FLAW_FAILED);
}

/* A part that is bad both within its host and beyond is still one finding. */
static void report_part(struct localization *localization, struct finding finding)
{
    struct verdict *verdict = localization->verdict;
    struct finding *entry = NULL;
    for (size_t i = 0; i < verdict->finding_count; i++)
        if (verdict->findings[i].part == finding.part && verdict->findings[i].rank == finding.rank)
            entry = &verdict->findings[i];
    if (!entry)
        entry = add_finding(verdict, (struct finding){finding.part, finding.rank,
                                                      .reach = finding.reach, .example = NO_LINK});
    entry->ways |= finding.ways;
    entry->both_reaches |= entry->reach != finding.reach;
    for (uint32_t i = 0; i < localization->cluster->link_count; i++) {
        if (!is_bad(localization, i) || !covers(localization, &finding, i))
            continue;
        entry->link_count++;
        if (is_better_example(localization, i, entry->example))
            entry->example = i;
    }
}

static void explain_links(struct localization *localization, const struct finding *finding)
{
    for (uint32_t i = 0; i < localization->cluster->link_count; i++)
        localization->explained[i] |= covers(localization, finding, i);
}

/* Where nearly all remaining links between two hosts are bad, either host would explain them, so
 * both are reported. Otherwise the next step would report each rank of just one of the two. */
static void blame_host_pairs(struct localization *localization, const struct tally *tallies)
{
    const uint32_t least_links = 4, count = localization->cluster->rank_count;
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t i = 0; i < 2 * count; i++) {
            struct finding finding = {PART_HOST, i / 2, .ways = 1U << i % 2, .reach = REACH_INTER};
            if (tallies[i].bad < least_links || !is_mostly_bad(&tallies[i]))
                continue;
            if (pass == 0)
                report_part(localization, finding);
            else
                explain_links(localization, &finding);
        }
    }
}

static void blame_parts(struct localization *localization, enum part part, enum reach reach)
{
    struct tally *tallies =
        alloc_zeroed(2 * (size_t)localization->cluster->rank_count, sizeof *tallies);
    for (;;) {
        count_links(localization, part, reach, tallies);
        struct finding finding = worst_part(localization, tallies);
        if (finding.rank == NOBODY)
            break;
        finding.part = part;
        finding.reach = reach;
        report_part(localization, finding);
        explain_links(localization, &finding);
    }
    if (part == PART_HOST && reach == REACH_INTER)
        blame_host_pairs(localization, tallies);
    free(tallies);
}

/* One bit for each ordered pair, so that a link can find its other direction. */
static void blame_links(struct localization *localization)
{
    const struct cluster *cluster = localization->cluster;
    size_t count = cluster->rank_count;
    uint8_t *bad = alloc_zeroed(count * count / 8 + 1, 1);
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t i = 0; i < cluster->link_count; i++) {
            const struct link *link = &cluster->links[i];
            size_t bit = link->from * count + link->to, reverse = link->to * count + link->from;
            bool both = bad[reverse / 8] >> reverse % 8 & 1;
            if (localization->explained[i] || !is_bad(localization, i))
                continue;
            bad[bit / 8] |= (uint8_t)(1U << bit % 8);
            if (pass == 1 && (!both || link->from < link->to))
                add_finding(localization->verdict,
                            (struct finding){PART_LINK, link->from, link->to,
                                             both ? WAY_OUT | WAY_IN : WAY_OUT,
                                             link_reach(cluster, link), both ? 2 : 1, i, false});
        }
    }
    free(bad);
}

static void count_outcomes(const struct localization *localization)
{
    const struct cluster *cluster = localization->cluster;
    struct verdict *verdict = localization->verdict;
    if (cluster->planned > cluster->link_count)
        verdict->unmeasured = cluster->planned - cluster->link_count;
    for (size_t i = 0; i < cluster->link_count; i++) {
        unsigned flaws = verdict->assessments[i].flaws;
        bool retested = cluster->links[i].retest != LINK_PLANNED;
        verdict->measured += !(flaws & (FLAW_UNMEASURED | FLAW_FAILED));
        verdict->unmeasured += flaws & FLAW_UNMEASURED && !localization->explained[i];
        verdict->unjudged += (flaws & FLAW_UNJUDGED) != 0;
        verdict->disagreeing += (flaws & FLAW_DISAGREES) != 0;
        verdict->baseline_unmatched &= !verdict->assessments[i].in_baseline;
        verdict->retested += retested;
        verdict->cleared += retested && flaws == 0;
    }
    if (verdict->finding_count > 0 || verdict->unmeasured > 0)
        verdict->status = STATUS_CHECK_FAILED;
    else if (verdict->unjudged > 0 || verdict->disagreeing > 0 || verdict->measured == 0 ||
             verdict->baseline_unmatched)
        verdict->status = STATUS_UNDECIDED;
}

static bool has_own_limit(const struct link_criteria *criteria, enum reach reach)
{
    for (int metric = 0; metric < LINK_METRIC_COUNT; metric++)
        if (criteria->limits[reach][metric] > 0 &&
            criteria->limits[reach][metric] != criteria->limits[!reach][metric])
            return true;
    return false;
}

static void find_idle_limits(const struct cluster *cluster, const struct link_criteria *criteria,
                             bool idle[2])
{
    for (int reach = REACH_INTRA; reach <= REACH_INTER; reach++)
        idle[reach] = has_own_limit(criteria, reach);
    for (size_t i = 0; i < cluster->link_count; i++)
        idle[link_reach(cluster, &cluster->links[i])] = false;
}

void localize_faults(const struct cluster *cluster, const struct link_criteria *criteria,
                     struct verdict *verdict)
{
    *verdict = (struct verdict){.criteria = criteria,
                                .assessments = link_check_all(cluster, criteria),
                                .baseline_unmatched = criteria->baseline != NULL};
    struct localization localization = {cluster, verdict,
                                        alloc_zeroed(cluster->link_count, sizeof(bool)),
                                        alloc_zeroed(cluster->rank_count, sizeof(uint32_t))};
    find_hosts(&localization);
    blame_absent_ranks(&localization);
    for (int part = PART_HOST; part <= PART_RANK; part++) {
        blame_parts(&localization, part, REACH_INTER);
        blame_parts(&localization, part, REACH_INTRA);
    }
    blame_links(&localization);
    count_outcomes(&localization);
    find_idle_limits(cluster, criteria, verdict->idle_limits);
    free(localization.host_first);
    free(localization.explained);
}

void verdict_release(struct verdict *verdict)
{
    free(verdict->assessments);
    free(verdict->findings);
}
