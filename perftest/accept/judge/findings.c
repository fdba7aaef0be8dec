/* Collects findings. At the end it gives each part one, and names a wider part where all of its
 * hosts, NICs or GPUs have one. */
#include "accept/judge/stages.h"
#include "accept/judge/wording.h"
#include "base/alloc.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

struct finding finding_about(const struct verdict *verdict, enum part part, unsigned rank)
{
    const struct cluster *cluster = verdict->cluster;
    const struct fabric *fabric = &verdict->fabric;
    struct finding finding = {part, "", part <= PART_PATHS ? NO_RANK : rank, .text = ""};
    if (part == PART_NIC &&
        fabric->nics.size[fabric->nics.of[rank]] == fabric->hosts.size[fabric->hosts.of[rank]])
        finding.part = part = PART_HOST;
    if (part == PART_NIC && !rank_nic(&cluster->ranks[rank]))
        finding.part = PART_RANK;
    else if (part == PART_NIC)
        finding.name = cluster_text(cluster, rank_nic(&cluster->ranks[rank]));
    else if (part == PART_HOST)
        finding.name = cluster_host_name(cluster, rank);
    else if (part == PART_RACK)
        finding.name = cluster->ranks[rank].domain
                           ? cluster_text(cluster, cluster->ranks[rank].domain)
                           : "unknown";
    else if (part == PART_RAIL)
        finding.name = VERDICT_TEXT(verdict, "%u", fabric_rail_number(fabric, rank));
    /* With only two leaves, all traffic between them crosses both uplinks, so both are named. */
    else if (part == PART_SWITCH && fabric->leaves.count == 2)
        finding.name = VERDICT_TEXT(verdict, "%s or %s", fabric_leaf_name(fabric, 0),
                                    fabric_leaf_name(fabric, fabric->leaves.first[1]));
    else if (part == PART_SWITCH)
        finding.name = fabric_leaf_name(fabric, rank);
    finding.drains = part >= PART_HOST && part != PART_LINK && cluster->ranks[rank].host;
    return finding;
}

void finding_add(struct verdict *verdict, struct finding finding, const char *format, ...)
{
    va_list arguments;
    STRING(text);
    va_start(arguments, format);
    string_append_list(&text, format, arguments);
    va_end(arguments);
    finding.text = VERDICT_TEXT(verdict, "%s", text.text);
    verdict->findings = alloc_grow(verdict->findings, verdict->finding_count, sizeof finding);
    verdict->findings[verdict->finding_count++] = finding;
}

void finding_add_if_confirmed(struct verdict *verdict, struct finding finding, bool is_confirmed,
                              const char *text)
{
    const unsigned *leaves = verdict->fabric.leaves.of;
    bool is_thinned = verdict->has_retired[finding.rank] ||
                      (finding.part == PART_LINK && verdict->has_retired[finding.other]);
    for (unsigned rank = 0; finding.part == PART_SWITCH && rank < verdict->cluster->rank_count;
         rank++)
        is_thinned |= verdict->has_retired[rank] && leaves[rank] == leaves[finding.rank];
    if (is_confirmed || !is_thinned)
        finding_add(verdict, finding, "%s", text);
    else
        verdict_leave_open(
            verdict, "%s has too few samples to decide by: %s; run again on %s hosts",
            word_part(verdict, &finding), text, finding.part == PART_SWITCH ? "all" : "its");
}

struct names verdict_hosts_to_drain(const struct verdict *verdict)
{
    struct names hosts = {0};
    FOR_EACH (const struct finding, finding, verdict->findings, verdict->finding_count)
        if (finding->drains)
            names_add(&hosts, cluster_host_name(verdict->cluster, finding->rank));
    return hosts;
}

/* Findings about the same part become one, and so do the two directions of a link. */
static void join_same_parts(struct verdict *verdict)
{
    struct string *texts = alloc_zeroed(verdict->finding_count, sizeof *texts);
    NAMES(parts);
    FOR_EACH (const struct finding, finding, verdict->findings, verdict->finding_count) {
        struct finding own = *finding, ordered = own;
        if (own.part == PART_LINK && own.rank > own.other) {
            ordered.rank = own.other;
            ordered.other = own.rank;
        }
        ordered.ways = 0;
        struct name *part = names_add(&parts, word_part(verdict, &ordered));
        struct finding *known = &verdict->findings[part->number];
        if (part->uses == 1) {
            *known = own;
            texts[part->number] = string_empty();
        } else {
            known->ways |= own.part == PART_LINK && own.rank != known->rank ? WAY_IN : own.ways;
            known->when = own.when < known->when ? own.when : known->when;
            known->drains |= own.drains;
            known->link_count += own.link_count;
        }
        if (names_add(&part->members, own.text)->uses == 1)
            string_join(&texts[part->number], "; ", "%s", own.text);
    }
    verdict->finding_count = parts.count;
    for (size_t i = 0; i < parts.count; i++) {
        verdict->findings[i].text = VERDICT_TEXT(verdict, "%s", texts[i].text);
        string_release(&texts[i]);
    }
    free(texts);
}

/* A wider part, and the narrower ones that make it up. */
struct widening {
    enum part part;
    const struct grouping *wholes, *pieces;
    unsigned parts;         /* a bit for each kind of finding that counts */
    unsigned least;         /* pieces; fewer may well be at fault each by itself */
    enum switches switches; /* if any, only findings that they could cause count */
};

static bool counts_towards(const struct widening *rule, enum nature nature,
                           const struct finding *finding)
{
    return finding->nature == nature && rule->parts >> finding->part & 1 &&
           finding->rank != NO_RANK && (!rule->switches || finding->switches == rule->switches);
}

/* Of five pieces or more, two may be spared: it may as well be those that are odd. Of three or
 * more, those may be whose ranks were all lost. */
static void widen(struct verdict *verdict, const struct widening *rule, enum nature nature)
{
    struct {
        unsigned marked, spared, lost;
    } *counts = alloc_zeroed(rule->wholes->count, sizeof *counts);
    bool *is_marked = alloc_zeroed(rule->pieces->count, sizeof *is_marked);
    bool *took_part = alloc_zeroed(rule->pieces->count, sizeof *took_part);
    for (unsigned rank = 0; rank < verdict->cluster->rank_count; rank++)
        took_part[rule->pieces->of[rank]] |=
            !verdict->cluster->ranks[rank].retired && !verdict->cluster->ranks[rank].fault;
    FOR_EACH (const struct finding, finding, verdict->findings, verdict->finding_count)
        if (counts_towards(rule, nature, finding))
            is_marked[rule->pieces->of[finding->rank]] = true;
    for (unsigned piece = 0; piece < rule->pieces->count; piece++) {
        unsigned rank = rule->pieces->first[piece];
        unsigned whole = rule->wholes->of[rank];
        if (is_marked[piece])
            counts[whole].marked++;
        else if (took_part[piece])
            counts[whole].spared++;
        else
            counts[whole].lost += !verdict->cluster->ranks[rank].retired;
    }
    FOR_EACH (struct finding, finding, verdict->findings, verdict->finding_count) {
        if (!counts_towards(rule, nature, finding))
            continue;
        unsigned whole = rule->wholes->of[finding->rank], marked = counts[whole].marked;
        unsigned may_spare = rule->part <= PART_PATHS && marked > 4 ? 2 : 0;
        if (marked < rule->least || ((counts[whole].spared > 0 || marked < 3) &&
                                     counts[whole].spared + counts[whole].lost > may_spare))
            continue;
        struct finding wide = finding_about(verdict, rule->part, finding->rank);
        verdict->shared_faults[verdict->fabric.hosts.of[finding->rank]] |=
            (uint16_t)(!wide.drains << nature);
        finding->text = VERDICT_TEXT(verdict, "%s: %s", word_part(verdict, finding), finding->text);
        finding->part = wide.part;
        finding->name = wide.name;
        finding->rank = wide.rank;
        finding->drains &= wide.drains;
    }
    free(took_part);
    free(is_marked);
    free(counts);
}

static void absorb(const struct verdict *verdict, struct finding *finding,
                   const struct finding *into)
{
    if (!into || into->nature != finding->nature)
        return;
    const char *text = VERDICT_TEXT(verdict, "%s: %s", word_part(verdict, finding), finding->text);
    *finding = (struct finding){into->part,
                                into->name,
                                into->rank,
                                .when = into->when,
                                .nature = into->nature,
                                .drains = into->drains,
                                .switches = into->switches,
                                .link_count = finding->link_count,
                                .text = text};
}

/* Each kind of sample is searched by itself, so a bad GPU, host or uplink may leave a NIC or a few
 * links that only it has made bad. */
static void absorb_leftovers(struct verdict *verdict)
{
    const struct fabric *fabric = &verdict->fabric;
    const struct finding *paths = NULL;
    struct {
        const struct finding *gpu, *host, *leaf, *lossy;
    } *owners = alloc_zeroed(verdict->cluster->rank_count, sizeof *owners);
    FOR_EACH (const struct finding, finding, verdict->findings, verdict->finding_count) {
        if (finding->nature < NATURE_SYMPTOM || finding->when == WHEN_UNDER_LOAD)
            continue;
        if (finding->drains && symptom_is_loss(finding->nature - NATURE_SYMPTOM))
            owners[fabric->nics.of[finding->rank]].lossy = finding;
        if (finding->part == PART_RANK)
            owners[finding->rank].gpu = finding;
        else if (finding->part == PART_HOST)
            owners[fabric->hosts.of[finding->rank]].host = finding;
        else if (finding->part == PART_SWITCH)
            owners[fabric->leaves.of[finding->rank]].leaf = finding;
        else if (finding->part == PART_PATHS)
            paths = finding;
    }
    FOR_EACH (struct finding, finding, verdict->findings, verdict->finding_count) {
        const unsigned ends[] = {finding->rank, finding->other};
        if (finding->part == PART_NIC && fabric->nics.size[fabric->nics.of[finding->rank]] == 1)
            absorb(verdict, finding, owners[finding->rank].gpu);
        for (int end = 0; end < 2 && finding->part == PART_LINK; end++) {
            const struct finding *gpu = owners[ends[end]].gpu,
                                 *leaf = owners[fabric->leaves.of[ends[end]]].leaf,
                                 *lossy = owners[fabric->nics.of[ends[end]]].lossy;
            if (fabric->hosts.of[ends[0]] == fabric->hosts.of[ends[1]]) {
                absorb(verdict, finding, gpu ? gpu : owners[fabric->hosts.of[ends[0]]].host);
            } else if (lossy && finding->when == WHEN_INTERMITTENT) {
                /* A port that loses packets slows its links now and then. */
                finding->nature = lossy->nature;
                absorb(verdict, finding, lossy);
            } else if (fabric->leaves.of[ends[0]] != fabric->leaves.of[ends[1]]) {
                absorb(verdict, finding, paths ? paths : leaf);
            }
        }
    }
    free(owners);
}

/* A retest that clears some hosts of a wider part's fault does not make it the others' own. */
static void spare_hosts_not_retested(struct verdict *verdict)
{
    FOR_EACH (struct finding, finding, verdict->findings, verdict->finding_count) {
        if (!finding->drains ||
            !(verdict->cluster->ranks[finding->rank].shared_faults >> finding->nature & 1))
            continue;
        finding->drains = false;
        verdict_remark(verdict, "some hosts shared their fault with a wider part, and have not run "
                                "since; run again on them");
    }
}

/* A fault that every host has is one of design, set-up or criteria. Draining them mends nothing. */
void judge_group_findings(struct verdict *verdict)
{
    const struct fabric *fabric = &verdict->fabric;
    const unsigned nic = 1U << PART_NIC, rank = 1U << PART_RANK, host = 1U << PART_HOST;
    const enum switches network = SWITCHES_OF_NETWORK;
    const struct widening rules[] = {
        {PART_HOST, &fabric->hosts, &fabric->ranks, rank, 2, SWITCHES_NONE},
        {PART_HOST, &fabric->hosts, &fabric->nics, nic, 2, SWITCHES_NONE},
        {PART_RAIL, &fabric->rails, &fabric->nics, fabric->rails.count > 1 ? nic : 0, 2, network},
        {PART_CLUSTER, &fabric->all, &fabric->hosts, host | nic | rank, 2, SWITCHES_NONE},
        {PART_SWITCH, &fabric->leaf_rails, &fabric->nics, fabric->knows_leaves ? nic : 0, 3,
         network},
        {PART_SWITCH, &fabric->leaves, &fabric->hosts, fabric->knows_leaves ? host : 0, 3, network},
        {PART_RACK, &fabric->racks, &fabric->hosts, host | rank, 3, SWITCHES_OF_RACK},
        {PART_RACK, &fabric->racks, &fabric->hosts, fabric->knows_leaves ? 0 : host | nic, 3,
         network},
        {PART_PATHS, &fabric->all, &fabric->leaves, 1U << PART_SWITCH, 3, network},
        {PART_CLUSTER, &fabric->all, &fabric->leaves, 1U << PART_SWITCH, 3, SWITCHES_NONE},
    };
    absorb_leftovers(verdict);
    for (size_t i = 0; verdict->finding_count > 1 && i < COUNT_OF(rules) * NATURE_COUNT; i++)
        widen(verdict, &rules[i / NATURE_COUNT], i % NATURE_COUNT);
    spare_hosts_not_retested(verdict);
    join_same_parts(verdict);
}
