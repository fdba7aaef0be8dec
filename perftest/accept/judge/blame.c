/* Turns the causes of each symptom into findings, and what is left into findings about single
 * links. Whatever is not yet sure becomes a wish for more samples. */
#include "accept/judge/evidence.h"
#include "accept/judge/wording.h"
#include "base/alloc.h"

#include <math.h>
#include <stdlib.h>

/* What a cause's bad samples have in common. */
struct claim {
    size_t links;
    uint32_t by_depth[2][DEPTHS]; /* its links; out, in */
    uint32_t example;
};

/* A fault that comes and goes may by chance have spared the samples that ran alone. Telling that
 * from load is slow if the fault is rare, and is worth it only where it decides who is blamed. */
static void wish_to_tell_load(struct verdict *verdict, const struct cause *cause, uint32_t example)
{
    double rate = cause_rate_under_load(cause);
    bool decides = !verdict->fabric.knows_leaves && parts_kind_of(cause->kind) >= PART_HOST;
    if (cause->bad_alone > 1 || cause_needs_load(cause) ||
        rate < (decides ? DIP_RATE : 1.0 / TRIES))
        return;
    for (long left = lround(1 / rate); left > 0; left--)
        wish_add(verdict, (struct wish){example, .alone = true});
}

/* Takes the cause's samples off the list. Up to TRIES of its links are wished for alone. Only
 * several samples of one link tell a fault that comes and goes from a few links that are always
 * bad. */
static struct claim claim_samples(struct inquiry *inquiry, const struct cause *cause, bool blames)
{
    struct verdict *verdict = inquiry->verdict;
    struct claim claim = {0};
    size_t kept = 0, first_wish = verdict->wish_count, tried = 0;
    FOR_EACH (const uint32_t, number, inquiry->bad, inquiry->bad_count) {
        const struct sample *sample = &verdict->cluster->samples[*number];
        struct tally *link = &inquiry->links[sample->first];
        if (!cause_holds(verdict, cause, sample)) {
            inquiry->bad[kept++] = *number;
            continue;
        }
        verdict->grades[*number].blamed = (uint8_t)(blames << cause->symptom);
        if (link->is_claimed)
            continue;
        link->is_claimed = true;
        bool is_tried = link->good_alone + link->bad_alone > 0 &&
                        link->good + link->bad >= (cause_is_steady(cause) ? 2 : TRIES);
        tried += is_tried;
        /* The wishes are spread over the part's links, which lie in the order of their rounds. */
        if (blames && symptom_may_be_chance(cause->symptom) && !is_tried &&
            verdict->wish_count < first_wish + TRIES &&
            claim.links * TRIES >= (verdict->wish_count - first_wish) * (cause->bad / 2))
            wish_add(verdict, (struct wish){*number, .alone = true});
        struct cause out = *cause;
        out.ways = WAY_OUT;
        claim.by_depth[!cause_holds(verdict, &out, sample)]
                      [odds_depth(verdict, sample, cause->symptom)]++;
        claim.links++;
        claim.example = *number;
    }
    inquiry->bad_count = kept;
    if (tried >= TRIES)
        verdict->wish_count = first_wish;
    if (blames && symptom_may_be_chance(cause->symptom) && verdict->wish_count == first_wish &&
        claim.links > 0)
        wish_to_tell_load(verdict, cause, claim.example);
    return claim;
}

static enum timing timing_of(uint32_t bad, uint32_t bad_alone, uint32_t good, uint32_t good_alone)
{
    if (bad_alone == 0 && good_alone > 1 && bad >= STEADY_SHARE * (bad + good - good_alone))
        return WHEN_UNDER_LOAD;
    return bad >= STEADY_SHARE * (bad + good) ? WHEN_ALWAYS : WHEN_INTERMITTENT;
}

/* Where no switch is known, a fault that comes and goes all over the network is in its paths. */
static struct finding name_cause(const struct verdict *verdict, const struct cause *cause)
{
    const struct fabric *fabric = &verdict->fabric;
    enum part part = parts_kind_of(cause->kind);
    uint32_t rank = parts_rank_of(verdict, cause);
    if (part == PART_CLUSTER && cause->zone == ZONE_NETWORK && !fabric->knows_leaves &&
        !cause_is_steady(cause))
        part = PART_PATHS;
    struct finding finding = finding_about(verdict, part, rank);
    if (part == PART_PATHS && fabric->leaves.count == 2 && cause_is_steady(cause))
        finding = finding_about(verdict, PART_SWITCH, 0);
    if (cause->kind == KIND_PARENT)
        finding.name = cluster_text(verdict->cluster, verdict->cluster->ranks[rank].parent);
    finding.ways = cause->ways;
    return finding;
}

/* A slow port slows every link through it, even one that was set aside, and to one level each way.
 * If some are well, or few share that level, then switches and cables that the job cannot see may
 * explain them too. So may a bad path that other links show at the same level. */
static bool may_be_outside(const struct inquiry *inquiry, const struct cause *cause,
                           const struct claim *claim)
{
    const struct verdict *verdict = inquiry->verdict;
    size_t own = odds_depth(verdict, &verdict->cluster->samples[cause->example], cause->symptom);
    int64_t elsewhere = 0;
    for (size_t depth = own - (own > 0); depth <= own + 1 && depth < DEPTHS; depth++)
        elsewhere += (int64_t)inquiry->bad_paths[depth] - claim->by_depth[1][depth];
    if (!verdict->fabric.knows_leaves && cause_may_be_route(cause) && elsewhere > 1)
        return true;
    uint32_t links = odds_count_alike(claim->by_depth[0]) + odds_count_alike(claim->by_depth[1]);
    return links < TRIES ||
           cause->good + evidence_count_good_aside(verdict, cause) > DIP_RATE * cause->bad;
}

/* A host is not drained for being slow only under load, or only now and then; nor for any other
 * symptom that few of its samples have. */
static void blame_cause(struct inquiry *inquiry, struct cause *cause)
{
    struct verdict *verdict = inquiry->verdict;
    struct finding finding = name_cause(verdict, cause);
    bool is_speed = cause->symptom == SYMPTOM_SLOW || cause->symptom == SYMPTOM_LATE;
    /* Full buffers in a switch lose packets too, so loss is a fault only from a rail down. */
    bool blames = !symptom_is_loss(cause->symptom) || finding.part >= PART_RAIL;
    struct claim claim = claim_samples(inquiry, cause, blames);
    const char *text = word_cause(verdict, cause, claim.links);
    if (!blames) {
        if (verdict->fabric.leaves_inferred && finding.part == PART_SWITCH)
            verdict_leave_open(verdict, "%s loses packets, and may be no switch; give --topology",
                               word_part(verdict, &finding));
        else if (cause->kind == KIND_LEAF || cause->kind == KIND_LEAF_RAIL)
            verdict_leave_open(verdict,
                               "%s or its hosts lose packets even on links that share no uplink",
                               word_part(verdict, &finding));
        verdict_remark(verdict, "%s: %s", word_part(verdict, &finding), text);
        return;
    }
    finding.when = timing_of(cause->bad, cause->bad_alone, cause->good, cause->good_alone);
    if (cause->zone == ZONE_NODE || cause->symptom == SYMPTOM_PATH)
        finding.when = cause->zone == ZONE_NODE ? WHEN_UNDER_LOAD : WHEN_ALWAYS;
    finding.nature = NATURE_SYMPTOM + cause->symptom;
    finding.link_count = claim.links;
    finding.switches = cause->zone == ZONE_NETWORK         ? SWITCHES_OF_NETWORK
                       : GPU_LINK_ZONES >> cause->zone & 1 ? SWITCHES_OF_RACK
                                                           : SWITCHES_NONE;
    if (finding.drains && is_speed && cause->zone == ZONE_NETWORK && finding.when == WHEN_ALWAYS)
        cause->singled_out &= !may_be_outside(inquiry, cause, &claim);
    bool is_unsure = finding.drains && !cause->singled_out && finding.when == WHEN_ALWAYS;
    finding.drains &=
        cause->singled_out &&
        (is_speed ? finding.when == WHEN_ALWAYS : TRIES * cause->bad >= cause->bad + cause->good);
    finding_add(verdict, finding, "%s%s", text,
                is_unsure ? "; a part outside this host would explain that as well" : "");
    verdict->causes = alloc_grow(verdict->causes, verdict->cause_count, sizeof *cause);
    verdict->causes[verdict->cause_count++] = *cause;
}

static void blame_link(struct inquiry *inquiry, uint32_t number)
{
    struct verdict *verdict = inquiry->verdict;
    const struct sample *sample = &verdict->cluster->samples[number];
    const struct tally *link = &inquiry->links[sample->first];
    enum zone zone = sample_zone(verdict->cluster, sample);
    struct finding finding = finding_about(verdict,
                                           zone == ZONE_NODE   ? PART_HOST
                                           : zone >= ZONE_COPY ? PART_RANK
                                                               : PART_LINK,
                                           sample->from);
    finding.when = timing_of(link->bad, link->bad_alone, link->good, link->good_alone);
    if (zone == ZONE_NODE || sample->test == TEST_UPLINK || sample->test == TEST_INCAST)
        finding.when = WHEN_UNDER_LOAD;
    if (zone == ZONE_LOOPBACK) {
        finding.part = PART_NIC;
        finding.name = cluster_text(verdict->cluster, sample->devices[0]);
    }
    finding.drains &= finding.when == WHEN_ALWAYS;
    finding.nature = NATURE_SYMPTOM + inquiry->fit.symptom;
    finding.other = sample->to;
    finding.ways = finding.part == PART_LINK ? WAY_OUT : 0;
    finding.link_count = finding.part == PART_LINK;
    finding_add_if_confirmed(verdict, finding,
                             link->bad > 1 || !symptom_may_be_chance(inquiry->fit.symptom),
                             word_sample(verdict, number));
}

/* A link that has never done well is blamed, and is measured again until that is sure. Of many such
 * links most are dips, so they are first repeated side by side. */
static void blame_links(struct inquiry *inquiry)
{
    struct verdict *verdict = inquiry->verdict;
    const struct sample *samples = verdict->cluster->samples;
    enum symptom symptom = inquiry->fit.symptom;
    FOR_EACH (const uint32_t, number, inquiry->bad, inquiry->bad_count) {
        struct tally *link = &inquiry->links[samples[*number].first];
        bool is_new = !link->example;
        link->example = *number + 1;
        double odds = odds_on_link(verdict, link->bad, link->good);
        if (symptom_may_be_chance(symptom) && (link->good > 0 || symptom_is_loss(symptom)) &&
            odds <= ODDS_TO_BLAME) {
            if (!is_new || link->bad < 2 || odds < ODDS_TO_DOUBT)
                continue;
            if (link->bad + link->good < SAMPLES_A_NIC)
                wish_add(verdict, (struct wish){*number, .alone = true});
            if (odds > ODDS_TO_SINGLE_OUT)
                verdict_leave_open(verdict,
                                   "%s was bad in %u samples of %u, too few to decide by: %s; run "
                                   "again with --soak",
                                   word_ends(verdict, &samples[*number]), link->bad,
                                   link->bad + link->good, word_sample(verdict, *number));
            continue;
        }
        verdict->grades[*number].blamed = (uint8_t)(1 << symptom);
        if (is_new)
            blame_link(inquiry, *number);
        if (is_new && symptom_may_be_chance(symptom) && link->good == 0 &&
            link->bad_alone < TRIES - 1)
            wish_add(verdict, (struct wish){*number, .alone = link->bad > 1 || verdict->congested ||
                                                              inquiry->bad_count <= TRIES});
    }
}

/* A part that stands out gets twice its samples, until it has as many as TRIES NICs. Loss is judged
 * against the other parts, so they get as many. */
static void settle_doubts(struct inquiry *inquiry)
{
    struct verdict *verdict = inquiry->verdict;
    const struct fit *fit = &inquiry->fit;
    for (unsigned i = 0; fit->doubt_count > 0 && i < KIND_COUNT * ZONE_COUNT; i++) {
        int *lacking = NULL;
        FOR_EACH (const struct cause, doubt, fit->doubts, fit->doubt_count) {
            uint32_t count = doubt->bad + doubt->good;
            uint32_t most = TRIES * (parts_kind_of(doubt->kind) < PART_HOST
                                         ? UPLINKS_MOST * SAMPLES_AN_UPLINK / 2
                                         : SAMPLES_A_NIC);
            if (doubt->kind != i / ZONE_COUNT || doubt->zone != i % ZONE_COUNT || count >= most)
                continue;
            if (!lacking)
                lacking = alloc_zeroed(parts_count(verdict, doubt->kind), sizeof *lacking);
            for (size_t part = 0; part < parts_count(verdict, doubt->kind); part++)
                if (part == doubt->part || symptom_is_loss(fit->symptom))
                    lacking[part] = (int)(count < most / 2 ? count : most - count);
        }
        if (lacking)
            wish_through(verdict, i / ZONE_COUNT, i % ZONE_COUNT, lacking, false);
        free(lacking);
    }
    if (!fit->likeliest)
        return;
    struct finding suspect = name_cause(verdict, fit->likeliest);
    if (!symptom_is_loss(fit->symptom) || suspect.part >= PART_RAIL)
        verdict_leave_open(verdict,
                           "%s stands out, but too few samples say so: %s; run again with --soak",
                           word_part(verdict, &suspect), word_cause(verdict, fit->likeliest, 0));
}

static size_t count_links_left(const struct inquiry *inquiry)
{
    const struct sample *samples = inquiry->verdict->cluster->samples;
    size_t count = 0;
    FOR_EACH (const uint32_t, number, inquiry->bad, inquiry->bad_count)
        count += samples[*number].first == *number;
    return 2 * count > inquiry->verdict->cluster->link_count ? SIZE_MAX : count;
}

static void inquire(struct inquiry *inquiry)
{
    struct verdict *verdict = inquiry->verdict;
    enum symptom symptom = inquiry->fit.symptom;
    /* Links that meet on an uplink make its switch drop packets, even where they keep their speed.
     * So their loss counts only against a part below the switches that always has it. */
    inquiry->companies_aside = 0;
    if (symptom_is_loss(symptom) && verdict->fabric.leaves.count > 1) {
        evidence_fit(inquiry);
        FOR_EACH (struct cause, cause, inquiry->fit.causes, inquiry->fit.cause_count)
            if (cause_is_steady(cause) && parts_kind_of(cause->kind) >= PART_RAIL)
                blame_cause(inquiry, cause);
        inquiry->companies_aside = 1U << COMPANY_ON_UPLINK;
    }
    evidence_fit(inquiry);
    FOR_EACH (struct cause, cause, inquiry->fit.causes, inquiry->fit.cause_count)
        blame_cause(inquiry, cause);
    /* Only where heavy loss is rare does it show a single link to be bad. */
    if (!symptom_is_loss(symptom) ||
        (symptom == SYMPTOM_HEAVY_LOSS && count_links_left(inquiry) <= TRIES))
        blame_links(inquiry);
    else if (symptom == SYMPTOM_LOSSY && inquiry->bad_count > 0 && !inquiry->fit.likeliest)
        verdict_remark(verdict, "%zu samples lose packets, and no part stands out for it",
                       inquiry->bad_count);
    if (symptom_may_be_chance(symptom))
        settle_doubts(inquiry);
}

/* What a host carries as a whole says nothing new once one of its GPUs or links is blamed. */
static void excuse_whole_hosts(struct verdict *verdict)
{
    const struct cluster *cluster = verdict->cluster;
    const struct grouping *hosts = &verdict->fabric.hosts;
    FOR_EACH_SAMPLE (sample, cluster) {
        enum zone zone = sample_zone(cluster, sample);
        if ((zone == ZONE_INSIDE || zone == ZONE_COPY) &&
            (grade_of(verdict, sample)->blamed ||
             (!sample->retired && !sample_is_open(verdict, sample))))
            verdict->blamed[hosts->first[hosts->of[sample->from]]] |= 1U << ZONE_NODE;
    }
}

void judge_blame(struct verdict *verdict)
{
    const struct cluster *cluster = verdict->cluster;
    size_t count = cluster->sample_count;
    struct inquiry inquiry = {verdict, .fit.states = alloc_zeroed(count, 1),
                              .links = alloc_zeroed(count, sizeof(struct tally)),
                              .bad = alloc_zeroed(count, sizeof(uint32_t))};
    for (int whole = 0; whole < 2; whole++) {
        unsigned symptoms = 0;
        inquiry.of_whole_hosts = whole;
        if (whole)
            excuse_whole_hosts(verdict);
        FOR_EACH_SAMPLE (sample, cluster) {
            struct grade *grade = grade_of(verdict, sample);
            symptoms |= test_is_of_host(sample->test) == whole ? grade->symptoms : 0;
            if (!sample->retired && !sample_is_open(verdict, sample))
                grade->blamed = grade->symptoms;
        }
        for (inquiry.fit.symptom = 0; inquiry.fit.symptom < SYMPTOM_COUNT; inquiry.fit.symptom++)
            if (symptoms >> inquiry.fit.symptom & 1)
                inquire(&inquiry);
    }
    fit_release(&inquiry.fit);
    free(inquiry.fit.states);
    free(inquiry.links);
    free(inquiry.bad);
}
