/* Greedy: the part that explains most goes first, and its links then count against nobody else. */
#include "cluster/localize.h"

#include "base/alloc.h"

#include <stdlib.h>
#include <string.h>

#define FLAWS_BAD (FLAW_BANDWIDTH | FLAW_LATENCY | FLAW_TRANSPORT | FLAW_PATH | FLAW_FAILED)
#define NOBODY UINT32_MAX

struct inquiry {
    const struct cluster *cluster;
    struct verdict *verdict;
    bool *explained;      /* by link */
    uint32_t *host_first; /* by rank: the first rank of its host */
};

/* One part's links of one reach and way. */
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

static void find_hosts(struct inquiry *inquiry)
{
    const struct cluster *cluster = inquiry->cluster;
    for (uint32_t rank = 0; rank < cluster->rank_count; rank++) {
        uint32_t first = 0;
        while (first < rank && !cluster_same_host(cluster, first, rank))
            first++;
        inquiry->host_first[rank] = first;
    }
}

static void blame_absent_ranks(struct inquiry *inquiry)
{
    const struct cluster *cluster = inquiry->cluster;
    struct tally *hosts = alloc_zeroed(cluster->rank_count, sizeof *hosts);
    for (uint32_t rank = 0; rank < cluster->rank_count; rank++) {
        hosts[inquiry->host_first[rank]].all++;
        hosts[inquiry->host_first[rank]].bad += cluster->ranks[rank].fault != 0;
    }
    for (uint32_t rank = 0; rank < cluster->rank_count; rank++) {
        const struct tally *host = &hosts[inquiry->host_first[rank]];
        bool whole_host = host->all > 1 && host->bad == host->all;
        if (cluster->ranks[rank].fault && (!whole_host || inquiry->host_first[rank] == rank))
            add_finding(inquiry->verdict,
                        (struct finding){.part = whole_host ? PART_HOST : PART_RANK,
                                         .rank = rank,
                                         .example = NO_LINK});
    }
    for (size_t i = 0; i < cluster->link_count; i++)
        inquiry->explained[i] = cluster->ranks[cluster->links[i].from].fault ||
                                cluster->ranks[cluster->links[i].to].fault;
    free(hosts);
}

static bool is_bad(const struct inquiry *inquiry, size_t index)
{
    return inquiry->verdict->assessments[index].flaws & FLAWS_BAD;
}

static bool is_open(const struct inquiry *inquiry, size_t index, enum reach reach)
{
    const struct link *link = &inquiry->cluster->links[index];
    return !inquiry->explained[index] &&
           !(inquiry->verdict->assessments[index].flaws & FLAW_UNMEASURED) &&
           (inquiry->host_first[link->from] == inquiry->host_first[link->to]) ==
               (reach == REACH_INTRA);
}

static uint32_t owner(const struct inquiry *inquiry, enum part part, uint32_t rank)
{
    return part == PART_HOST ? inquiry->host_first[rank] : rank;
}

/* A host has no far end within itself. There, one pair of ranks is the rival explanation. */
static uint32_t pair_number(uint32_t a, uint32_t b)
{
    return a < b ? a * CLUSTER_RANKS_MAX + b : b * CLUSTER_RANKS_MAX + a;
}

/* `tallies` has two for each rank: its way out, then its way in. */
static void count_links(const struct inquiry *inquiry, enum part part, enum reach reach,
                        struct tally *tallies)
{
    const struct cluster *cluster = inquiry->cluster;
    memset(tallies, 0, 2 * (size_t)cluster->rank_count * sizeof *tallies);
    for (size_t i = 0; i < cluster->link_count; i++) {
        const uint32_t ends[2] = {cluster->links[i].from, cluster->links[i].to};
        for (int way = 0; way < 2 && is_open(inquiry, i, reach); way++) {
            struct tally *tally = &tallies[2 * owner(inquiry, part, ends[way]) + way];
            uint32_t partner = 1 + (part == PART_HOST && reach == REACH_INTRA
                                        ? pair_number(ends[0], ends[1])
                                        : owner(inquiry, part, ends[1 - way]));
            tally->all++;
            if (!is_bad(inquiry, i))
                continue;
            tally->bad++;
            tally->several_partners |= tally->partner && tally->partner != partner;
            tally->partner = partner;
        }
    }
}

/* One good link in four is forgiven, since a slow part can hover around the line. */
static bool is_mostly_bad(const struct tally *tally)
{
    return tally->bad >= 3 * (tally->all - tally->bad);
}

/* With one partner only, that partner would explain the links just as well. */
static bool is_suspect(const struct tally *tally)
{
    return tally->several_partners && is_mostly_bad(tally);
}

static struct finding worst_part(const struct inquiry *inquiry, const struct tally *tallies)
{
    struct finding worst = {.rank = NOBODY};
    for (uint32_t rank = 0; rank < inquiry->cluster->rank_count; rank++) {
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

static bool covers(const struct inquiry *inquiry, const struct finding *finding, uint32_t index)
{
    const struct link *link = &inquiry->cluster->links[index];
    unsigned ways = (owner(inquiry, finding->part, link->from) == finding->rank ? WAY_OUT : 0) |
                    (owner(inquiry, finding->part, link->to) == finding->rank ? WAY_IN : 0);
    return ways & finding->ways && is_open(inquiry, index, finding->reach);
}

/* A link that failed is the better example, since speed alone would hide it. */
static bool is_better_example(const struct inquiry *inquiry, uint32_t index, uint32_t example)
{
    const struct assessment *assessments = inquiry->verdict->assessments;
    return example == NO_LINK ||
           (assessments[index].flaws & ~assessments[example].flaws & FLAW_FAILED);
}

/* A part that is bad both within its host and beyond is still one finding. */
static void accuse(struct inquiry *inquiry, struct finding finding)
{
    struct verdict *verdict = inquiry->verdict;
    struct finding *entry = NULL;
    for (size_t i = 0; i < verdict->finding_count; i++)
        if (verdict->findings[i].part == finding.part && verdict->findings[i].rank == finding.rank)
            entry = &verdict->findings[i];
    if (!entry)
        entry = add_finding(verdict, (struct finding){finding.part, finding.rank,
                                                      .reach = finding.reach, .example = NO_LINK});
    entry->ways |= finding.ways;
    entry->both_reaches |= entry->reach != finding.reach;
    for (uint32_t i = 0; i < inquiry->cluster->link_count; i++) {
        if (!is_bad(inquiry, i) || !covers(inquiry, &finding, i))
            continue;
        entry->link_count++;
        if (is_better_example(inquiry, i, entry->example))
            entry->example = i;
    }
}

static void explain_links(struct inquiry *inquiry, const struct finding *finding)
{
    for (uint32_t i = 0; i < inquiry->cluster->link_count; i++)
        inquiry->explained[i] |= covers(inquiry, finding, i);
}

/* Where nearly all that is left between two hosts is bad, either would explain it, so both are
 * named. Their ranks would only be a longer way to say half of that. */
static void blame_host_pairs(struct inquiry *inquiry, const struct tally *tallies)
{
    const uint32_t least_links = 4, count = inquiry->cluster->rank_count;
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t i = 0; i < 2 * count; i++) {
            struct finding finding = {PART_HOST, i / 2, .ways = 1U << i % 2, .reach = REACH_INTER};
            if (tallies[i].bad < least_links || !is_mostly_bad(&tallies[i]))
                continue;
            if (pass == 0)
                accuse(inquiry, finding);
            else
                explain_links(inquiry, &finding);
        }
    }
}

static void blame_parts(struct inquiry *inquiry, enum part part, enum reach reach)
{
    struct tally *tallies = alloc_zeroed(2 * (size_t)inquiry->cluster->rank_count, sizeof *tallies);
    for (;;) {
        count_links(inquiry, part, reach, tallies);
        struct finding finding = worst_part(inquiry, tallies);
        if (finding.rank == NOBODY)
            break;
        finding.part = part;
        finding.reach = reach;
        accuse(inquiry, finding);
        explain_links(inquiry, &finding);
    }
    if (part == PART_HOST && reach == REACH_INTER)
        blame_host_pairs(inquiry, tallies);
    free(tallies);
}

/* One bit for each ordered pair, so that a link can find its other direction. */
static void blame_links(struct inquiry *inquiry)
{
    const struct cluster *cluster = inquiry->cluster;
    size_t count = cluster->rank_count;
    uint8_t *bad = alloc_zeroed(count * count / 8 + 1, 1);
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t i = 0; i < cluster->link_count; i++) {
            const struct link *link = &cluster->links[i];
            size_t bit = link->from * count + link->to, reverse = link->to * count + link->from;
            bool both = bad[reverse / 8] >> reverse % 8 & 1;
            if (inquiry->explained[i] || !is_bad(inquiry, i))
                continue;
            bad[bit / 8] |= (uint8_t)(1U << bit % 8);
            if (pass == 1 && (!both || link->from < link->to))
                add_finding(inquiry->verdict,
                            (struct finding){PART_LINK, link->from, link->to,
                                             both ? WAY_OUT | WAY_IN : WAY_OUT,
                                             links_reach(cluster, link), both ? 2 : 1, i, false});
        }
    }
    free(bad);
}

static void count_outcomes(const struct inquiry *inquiry)
{
    const struct cluster *cluster = inquiry->cluster;
    struct verdict *verdict = inquiry->verdict;
    if (cluster->planned > cluster->link_count)
        verdict->unmeasured = cluster->planned - cluster->link_count;
    for (size_t i = 0; i < cluster->link_count; i++) {
        unsigned flaws = verdict->assessments[i].flaws;
        bool retested = cluster->links[i].retest != LINK_PLANNED;
        verdict->measured += !(flaws & (FLAW_UNMEASURED | FLAW_FAILED));
        verdict->unmeasured += flaws & FLAW_UNMEASURED && !inquiry->explained[i];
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
        idle[links_reach(cluster, &cluster->links[i])] = false;
}

void verdict_reach(const struct cluster *cluster, const struct link_criteria *criteria,
                   struct verdict *verdict)
{
    *verdict = (struct verdict){.criteria = criteria,
                                .assessments = links_assess(cluster, criteria),
                                .baseline_unmatched = criteria->baseline != NULL};
    struct inquiry inquiry = {cluster, verdict, alloc_zeroed(cluster->link_count, sizeof(bool)),
                              alloc_zeroed(cluster->rank_count, sizeof(uint32_t))};
    find_hosts(&inquiry);
    blame_absent_ranks(&inquiry);
    for (int part = PART_HOST; part <= PART_RANK; part++) {
        blame_parts(&inquiry, part, REACH_INTER);
        blame_parts(&inquiry, part, REACH_INTRA);
    }
    blame_links(&inquiry);
    count_outcomes(&inquiry);
    find_idle_limits(cluster, criteria, verdict->idle_limits);
    free(inquiry.host_first);
    free(inquiry.explained);
}

void verdict_release(struct verdict *verdict)
{
    free(verdict->assessments);
    free(verdict->findings);
}
