/* Decides which samples count for and against the parts. Those that only their company has slowed
 * are set aside. */
#include "accept/judge/evidence.h"

#include <math.h>
#include <string.h>

static enum evidence_state state_of(const struct verdict *verdict, const struct sample *sample,
                                    enum symptom symptom)
{
    const struct grade *grade = grade_of(verdict, sample);
    if (grade->blamed || !sample_is_open(verdict, sample))
        return EVIDENCE_NONE;
    if (grade_has(grade, symptom))
        return EVIDENCE_BAD;
    bool tells = symptom == SYMPTOM_LATE
                     ? sample->speed.latency > 0 && grade->bars[LINK_LATENCY] > 0
                 : symptom == SYMPTOM_SLOW ? grade->bars[LINK_BANDWIDTH] > 0
                                           : true;
    return tells && sample->state == LINK_MEASURED && test_has_own_figure(sample->test)
               ? EVIDENCE_GOOD
               : EVIDENCE_NONE;
}

static void gather_and_fit(struct inquiry *inquiry)
{
    const struct verdict *verdict = inquiry->verdict;
    const struct cluster *cluster = verdict->cluster;
    enum symptom symptom = inquiry->fit.symptom;
    fit_release(&inquiry->fit);
    memset(inquiry->links, 0, cluster->sample_count * sizeof *inquiry->links);
    inquiry->bad_count = 0;
    for (uint32_t i = 0; i < cluster->sample_count; i++) {
        const struct sample *sample = &cluster->samples[i];
        const struct grade *grade = &verdict->grades[i];
        enum evidence_state state = test_is_of_host(sample->test) == inquiry->of_whole_hosts
                                        ? state_of(verdict, sample, symptom)
                                        : EVIDENCE_NONE;
        struct tally *link = &inquiry->links[sample->first];
        bool is_alone = grade->company == COMPANY_NONE;
        /* A good sample speaks for its own link in any company. */
        bool is_set_aside =
            symptom_may_be_chance(symptom) &&
            (grade_is_set_aside(verdict, grade) || inquiry->companies_aside >> grade->company & 1);
        inquiry->fit.states[i] = (uint8_t)(is_set_aside ? EVIDENCE_NONE : state);
        state = is_set_aside && state == EVIDENCE_BAD ? EVIDENCE_NONE : state;
        link->good += state == EVIDENCE_GOOD;
        link->good_alone += state == EVIDENCE_GOOD && is_alone;
        link->bad += state == EVIDENCE_BAD;
        link->bad_alone += state == EVIDENCE_BAD && is_alone;
        if (state == EVIDENCE_BAD)
            inquiry->bad[inquiry->bad_count++] = i;
    }
    fit_run(verdict, &inquiry->fit);
}

double cause_rate_under_load(const struct cause *cause)
{
    double bad = cause->bad - cause->bad_alone;
    return bad / fmax(1, bad + cause->good - cause->good_alone);
}

bool cause_needs_load(const struct cause *cause)
{
    return pow(1 - cause_rate_under_load(cause), cause->good_alone) <
           exp(-ODDS_TO_BLAME * (1.0 + cause->bad_alone));
}

/* Whether a part's bad samples in this company count against it, and are no congestion. They do if
 * the part has never been well alone. Otherwise only a host, NIC or GPU can be at fault. */
static bool is_own_fault(const struct verdict *verdict, const struct cause *cause,
                         enum company company)
{
    if (cause->good_alone == 0 || parts_kind_of(cause->kind) < PART_HOST)
        return cause->good_alone == 0;
    if (company != COMPANY_ON_NETWORK)
        return cause->bad_alone >= TRIES;
    /* A host's own network should carry all its links. But collisions on switches that are not
     * known slow some of its samples too, so there it must slow nearly all, or need no load. */
    return verdict->fabric.knows_leaves || cause_rate_under_load(cause) >= STEADY_SHARE ||
           !cause_needs_load(cause);
}

static const struct cause *first_cause_of(const struct inquiry *inquiry,
                                          const struct sample *sample)
{
    FOR_EACH (const struct cause, cause, inquiry->fit.causes, inquiry->fit.cause_count)
        if (cause_holds(inquiry->verdict, cause, sample))
            return cause;
    return NULL;
}

/* Where links are slow together and well alone, they slow each other. Samples in such company say
 * nothing against any part, so they are set aside. Links are taken to do that if more are slow than
 * dips explain, or if a part stands out for it. */
static bool find_congestion(struct inquiry *inquiry)
{
    struct verdict *verdict = inquiry->verdict;
    const struct fit *fit = &inquiry->fit;
    unsigned before = verdict->congested;
    struct {
        double good, bad, explained, repeated, cleared;
    } counts[COMPANY_COUNT] = {{0}};
    for (size_t i = 0; i < verdict->cluster->sample_count; i++)
        counts[verdict->grades[i].company].good += fit->states[i] == EVIDENCE_GOOD;
    FOR_EACH (const uint32_t, number, inquiry->bad, inquiry->bad_count) {
        const struct sample *sample = &verdict->cluster->samples[*number];
        const struct tally *link = &inquiry->links[sample->first];
        enum company company = verdict->grades[*number].company;
        const struct cause *cause = first_cause_of(inquiry, sample);
        if (verdict->grades[*number].is_too_slow_for_company ||
            (cause && is_own_fault(verdict, cause, company)))
            continue;
        counts[company].bad++;
        counts[company].explained += cause && link->good_alone > link->bad_alone;
        counts[company].repeated += link->good_alone + link->bad_alone > 0;
        counts[company].cleared += link->good_alone > link->bad_alone;
    }
    for (unsigned i = COMPANY_NONE + 1; i < COMPANY_COUNT; i++)
        if (counts[i].cleared > 1 && 2 * counts[i].cleared >= counts[i].repeated &&
            (counts[i].explained > 1 ||
             odds_gain(counts[i].bad, counts[i].good, DIP_RATE) > ODDS_TO_SINGLE_OUT))
            verdict->congested |= 1U << i;
    return verdict->congested != before;
}

static void count_bad_paths(struct inquiry *inquiry)
{
    const struct verdict *verdict = inquiry->verdict;
    memset(inquiry->bad_paths, 0, sizeof inquiry->bad_paths);
    FOR_EACH (const uint32_t, number, inquiry->bad, inquiry->bad_count) {
        const struct sample *sample = &verdict->cluster->samples[*number];
        const struct cause *cause = first_cause_of(inquiry, sample);
        struct tally *link = &inquiry->links[sample->first];
        bool may_be_path = cause && parts_kind_of(cause->kind) >= PART_HOST
                               ? cause_may_be_route(cause)
                               : link->good == 0;
        if (!link->is_counted && may_be_path &&
            sample_zone(verdict->cluster, sample) == ZONE_NETWORK)
            inquiry->bad_paths[odds_depth(verdict, sample, inquiry->fit.symptom)]++;
        link->is_counted = true;
    }
}

void evidence_fit(struct inquiry *inquiry)
{
    gather_and_fit(inquiry);
    if (inquiry->fit.symptom != SYMPTOM_SLOW)
        return;
    while (find_congestion(inquiry))
        gather_and_fit(inquiry);
    count_bad_paths(inquiry);
}

uint32_t evidence_count_good_aside(const struct verdict *verdict, const struct cause *cause)
{
    uint32_t good = 0;
    for (size_t i = 0; verdict->congested && i < verdict->cluster->sample_count; i++) {
        const struct sample *sample = &verdict->cluster->samples[i];
        good += grade_is_set_aside(verdict, &verdict->grades[i]) &&
                state_of(verdict, sample, cause->symptom) == EVIDENCE_GOOD &&
                cause_holds(verdict, cause, sample);
    }
    return good;
}
