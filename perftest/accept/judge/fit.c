/* The one search for the causes of any symptom.
 *
 * A healthy sample is bad by chance, at a low rate. A faulty part spoils the samples that pass
 * through it at a rate of its own, which is 1 for a steady fault. A part's gain is the logarithm of
 * how much likelier that makes its samples. The part with the most gain beyond its margin takes its
 * bad samples, and so on. Since a wide, sporadic cause would swallow several narrow ones, the
 * search is run in a few orders, and the explanation with the most gain in all is kept. */
#include "accept/judge/stages.h"
#include "base/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define BOTH_WAYS (WAY_OUT | WAY_IN)
#define BY_LINK UINT32_MAX

struct suspect {
    struct cause cause; /* `bad` counts the samples that no other part has taken */
    uint32_t by_depth[DEPTHS];
    size_t place_count;
    uint32_t *places; /* in the search's `bad`, of all its bad samples */
    double gain;      /* NAN when it must be worked out again */
};

struct link_counts {
    uint32_t good, bad; /* the latter counts the samples that no part has taken */
    uint32_t last;      /* the place of its last bad sample, plus 1 */
};

struct search {
    const struct verdict *verdict;
    struct fit *fit;
    size_t bad_count, suspect_count;
    uint32_t *bad;    /* the samples' numbers */
    uint32_t *before; /* by place in `bad`: that of the link's bad sample before it, plus 1 */
    uint32_t *takers; /* by place in `bad`: a cause's number plus 1, BY_LINK, or 0 */
    uint32_t *numbers[KIND_COUNT][ZONE_COUNT]; /* of suspects, plus 1; by part and ways */
    struct suspect *suspects;
    double totals[ZONE_COUNT][2];   /* of good samples, and of bad ones that are not taken */
    double goods_taken[ZONE_COUNT]; /* those of the parts that have been taken */
    struct link_counts *links;      /* by first sample */
};

/* Any network may lose packets everywhere, so loss is held against that of the other samples. */
static double gain_of(const struct search *search, struct suspect *suspect)
{
    const double *totals = search->totals[suspect->cause.zone];
    double bad = suspect->cause.bad, good = suspect->cause.good;
    if (symptom_is_loss(search->fit->symptom))
        return odds_gain_over_rest(
            bad, good, totals[1] - bad,
            fmax(0, totals[0] - search->goods_taken[suspect->cause.zone] - good));
    if (isnan(suspect->gain))
        suspect->gain = odds_gain_with_depths(search->fit->symptom, bad, good, suspect->by_depth);
    return suspect->gain;
}

/* The more parts there are like it, the likelier it is that one stands out by chance. The parts of
 * a host all count as many, so that their samples alone decide between them. */
static double choices_for(const struct search *search, const struct cause *cause)
{
    size_t count = parts_kind_of(cause->kind) >= PART_HOST || cause->kind == KIND_CLASS
                       ? search->verdict->cluster->rank_count
                       : parts_count(search->verdict, cause->kind);
    return log((double)count) + (cause->ways != BOTH_WAYS) + (cause->kind == KIND_CLASS);
}

static struct suspect *find_suspect(struct search *search, struct cause cause, bool creates)
{
    uint32_t **numbers = &search->numbers[cause.kind][cause.zone];
    if (!*numbers)
        *numbers = alloc_zeroed(3 * parts_count(search->verdict, cause.kind), sizeof **numbers);
    uint32_t *number = &(*numbers)[3 * (size_t)cause.part + cause.ways - 1];
    if (!*number && creates) {
        search->suspects =
            alloc_grow(search->suspects, search->suspect_count, sizeof *search->suspects);
        search->suspects[search->suspect_count] = (struct suspect){.cause = cause};
        *number = (uint32_t)++search->suspect_count;
    }
    return *number ? &search->suspects[*number - 1] : NULL;
}

/* Counts a sample for every part that it passes: a bad one `change` times, or else a good one. */
static void count_sample(struct search *search, uint32_t number, int change)
{
    const struct verdict *verdict = search->verdict;
    const struct sample *sample = &verdict->cluster->samples[number];
    const struct grade *grade = &verdict->grades[number];
    struct cause cause = {.zone = grade->zone, .symptom = (uint8_t)search->fit->symptom};
    size_t depth = change ? odds_depth(verdict, sample, cause.symptom) : 0;
    search->totals[cause.zone][change != 0] += change ? change : 1;
    search->links[sample->first].bad += (uint32_t)change;
    search->links[sample->first].good += !change;
    for (cause.kind = 0; cause.kind < KIND_COUNT; cause.kind++) {
        uint32_t parts[2];
        parts_of(verdict, cause.kind, cause.zone, sample, parts);
        /* Each end's part counts it for that way alone, and once for both ways. */
        for (int i = 0; i < (parts[0] == parts[1] ? 3 : 4); i++) {
            cause.part = parts[i % 2];
            cause.ways = (uint8_t)(i < 2 ? WAY_OUT << i : BOTH_WAYS);
            struct suspect *suspect =
                cause.part == NO_PART ? NULL : find_suspect(search, cause, change > 0);
            if (!suspect)
                continue;
            /* There are no takers yet while the bad samples are first counted, one by one. */
            if (change && !search->takers) {
                suspect->places =
                    alloc_grow(suspect->places, suspect->place_count, sizeof(uint32_t));
                suspect->places[suspect->place_count++] = (uint32_t)search->bad_count - 1;
            }
            suspect->cause.bad += (uint32_t)change;
            suspect->cause.bad_alone += (uint32_t)change * (grade->company == COMPANY_NONE);
            suspect->by_depth[depth] += (uint32_t)change;
            suspect->cause.good += !change;
            suspect->cause.good_alone += !change && grade->company == COMPANY_NONE;
            suspect->gain = NAN;
        }
    }
}

static const struct sample *bad_sample(const struct search *search, size_t place)
{
    return &search->verdict->cluster->samples[search->bad[place]];
}

static void set_taker(struct search *search, size_t place, uint32_t taker)
{
    if (!search->takers[place] != !taker)
        count_sample(search, search->bad[place], taker ? -1 : 1);
    search->takers[place] = taker;
}

static bool is_same_pair(const struct sample *a, const struct sample *b)
{
    return a->first == b->first ||
           (!test_is_check(a->test) && a->from == b->to && a->to == b->from);
}

/* One link cannot say which of its ends is at fault, so a part needs bad samples beside those of
 * its worst link: one if it is steady, and else two. Each link within a host is a part of its own,
 * so only those that have also done well show a fault there to come and go. A wrong path
 * may be a setting that spoils the same few links of every host. Sets `example`. */
static bool spans_links(const struct search *search, struct suspect *suspect)
{
    struct cause *cause = &suspect->cause;
    const struct sample *worst = NULL;
    unsigned lacking = cause_is_steady(cause) ? 1 : 2;
    bool any_counts = lacking == 1 || cause->zone != ZONE_INSIDE ||
                      symptom_is_loss(cause->symptom) ||
                      (cause->symptom == SYMPTOM_PATH && parts_kind_of(cause->kind) < PART_HOST);
    for (size_t i = 0; i < 2 * suspect->place_count && lacking > 0; i++) {
        size_t place = suspect->places[i % suspect->place_count];
        const struct sample *sample = bad_sample(search, place);
        if (search->takers[place])
            continue;
        if (i >= suspect->place_count) {
            lacking -= worst && !is_same_pair(sample, worst) &&
                       (any_counts || search->links[sample->first].good > 0);
        } else if (!worst || search->links[sample->first].bad > search->links[worst->first].bad) {
            worst = sample;
            cause->example = search->bad[place];
        }
    }
    return lacking == 0;
}

/* A rack may have so few hosts that one of them spoils all its samples. So it needs bad samples
 * beside those of either end of its example. */
static bool spans_hosts(const struct search *search, const struct suspect *suspect)
{
    const unsigned *hosts = search->verdict->fabric.hosts.of;
    const struct sample *example = &search->verdict->cluster->samples[suspect->cause.example];
    const unsigned ends[] = {hosts[example->from], hosts[example->to]};
    bool avoids[2] = {false, false};
    FOR_EACH (const uint32_t, place, suspect->places, suspect->place_count) {
        const struct sample *sample = bad_sample(search, *place);
        for (int end = 0; end < 2 && !search->takers[*place]; end++)
            avoids[end] |= hosts[sample->from] != ends[end] && hosts[sample->to] != ends[end];
    }
    return avoids[0] && avoids[1];
}

static bool is_on_host_of(const struct search *search, const struct cause *cause, uint32_t rank)
{
    enum part part = parts_kind_of(cause->kind);
    return part >= PART_HOST && rank != NO_RANK &&
           cluster_same_host(search->verdict->cluster, rank, parts_rank_of(search->verdict, cause));
}

static void take(struct search *search, const struct suspect *suspect, struct fit *found)
{
    struct cause cause = suspect->cause;
    found->causes = alloc_grow(found->causes, found->cause_count, sizeof cause);
    found->causes[found->cause_count++] = cause;
    FOR_EACH (const uint32_t, place, suspect->places, suspect->place_count)
        if (!search->takers[*place])
            set_taker(search, *place, (uint32_t)found->cause_count);
    search->goods_taken[cause.zone] += cause.good;
}

/* Of a few bad paths, all may by chance cross one leaf. Only the samples that avoid that leaf can
 * tell, so the wider part stays in doubt until the narrower leads by the odds for a finding. */
static bool stays_in_doubt(const struct search *search, const struct cause *cause,
                           const struct cause *rival, double lead)
{
    return cause->symptom == SYMPTOM_SLOW && cause->kind == KIND_UPLINK &&
           rival->kind == KIND_PATHS && !cause_is_steady(cause) && rival->ways == BOTH_WAYS &&
           rival->good > cause->good && lead < choices_for(search, cause) + ODDS_TO_BLAME;
}

static void add_doubt(struct fit *fit, const struct cause *cause)
{
    fit->doubts = alloc_grow(fit->doubts, fit->doubt_count, sizeof *fit->doubts);
    fit->doubts[fit->doubt_count++] = *cause;
}

/* With the other causes in place, a rival is any part that would gain nearly as much by the samples
 * of this one. */
static void single_out(struct search *search, struct cause *cause, uint32_t taker)
{
    struct suspect *own = find_suspect(search, *cause, false);
    double *without = alloc_zeroed(search->suspect_count, sizeof *without);
    uint32_t *bad = alloc_zeroed(search->suspect_count, sizeof *bad);
    for (size_t i = 0; i < search->suspect_count; i++) {
        bad[i] = search->suspects[i].cause.bad;
        without[i] = fmax(0, gain_of(search, &search->suspects[i]));
    }
    FOR_EACH (const uint32_t, place, own->places, own->place_count)
        if (search->takers[*place] == taker)
            count_sample(search, search->bad[*place], 1);
    search->goods_taken[cause->zone] -= cause->good;
    double gain = gain_of(search, own);
    cause->singled_out = true;
    for (size_t i = 0; i < search->suspect_count; i++) {
        struct suspect *rival = &search->suspects[i];
        if (rival->cause.bad <= bad[i])
            continue;
        double lead = gain - (gain_of(search, rival) - without[i]);
        if (lead < ODDS_TO_SINGLE_OUT &&
            !is_on_host_of(search, &rival->cause, parts_rank_of(search->verdict, cause)))
            cause->singled_out = false;
        if (stays_in_doubt(search, cause, &rival->cause, lead))
            add_doubt(search->fit, &rival->cause);
    }
    search->goods_taken[cause->zone] += cause->good;
    FOR_EACH (const uint32_t, place, own->places, own->place_count)
        if (search->takers[*place] == taker)
            count_sample(search, search->bad[*place], -1);
    free(without);
    free(bad);
}

/* Of two that explain the samples equally well, the earlier kind wins. Next comes one whose host is
 * already at fault in another zone. */
static bool wins_tie(const struct search *search, const struct fit *found,
                     const struct cause *cause, const struct cause *best)
{
    if (cause->kind != best->kind)
        return cause->kind < best->kind;
    FOR_EACH (const struct cause, known, found->causes, found->cause_count)
        if (known->zone != cause->zone &&
            is_on_host_of(search, known, parts_rank_of(search->verdict, cause)))
            return parts_kind_of(cause->kind) >= PART_HOST;
    return false;
}

/* Takes parts for as long as one is beyond its margin, and returns how far beyond they all were. A
 * sporadic part is taken only if it is no wider than `widest`. */
static double take_parts(struct search *search, enum part widest, struct fit *found)
{
    bool *passed_over = alloc_zeroed(search->suspect_count, sizeof *passed_over);
    for (double total = 0;;) {
        struct suspect *best = NULL;
        double most = 0;
        FOR_EACH (struct suspect, suspect, search->suspects, search->suspect_count) {
            const struct cause *cause = &suspect->cause;
            if (cause->bad < 2 || passed_over[suspect - search->suspects] ||
                (!cause_is_steady(cause) && parts_kind_of(cause->kind) < widest))
                continue;
            double net = gain_of(search, suspect) - choices_for(search, cause) - ODDS_TO_BLAME;
            if (net > most ||
                (best && net == most && wins_tie(search, found, cause, &best->cause))) {
                most = net;
                best = suspect;
            }
        }
        if (!best) {
            free(passed_over);
            return total;
        }
        passed_over[best - search->suspects] = true;
        if (spans_links(search, best) &&
            (best->cause.kind != KIND_RACK || spans_hosts(search, best))) {
            take(search, best, found);
            total += most;
        }
    }
}

/* Adds the link's good samples, and its bad ones that are not taken. */
static void count_link(const struct search *search, uint32_t first, struct suspect *pair)
{
    pair->cause.good += search->links[first].good;
    pair->cause.bad += search->links[first].bad;
    for (uint32_t at = search->links[first].last; at > 0; at = search->before[at - 1])
        pair->by_depth[odds_depth(search->verdict, bad_sample(search, at - 1),
                                  search->fit->symptom)] += !search->takers[at - 1];
}

/* The same for links, which are no causes: the caller finds them among the samples that are left.
 */
static double take_links(struct search *search)
{
    const struct cluster *cluster = search->verdict->cluster;
    enum symptom symptom = search->fit->symptom;
    bool *is_blamed = alloc_zeroed(cluster->sample_count, sizeof *is_blamed);
    double total = 0;
    for (size_t i = 0; !symptom_is_loss(symptom) && i < search->bad_count; i++) {
        const struct sample *sample = bad_sample(search, i);
        const struct link_counts *own = &search->links[sample->first];
        if (own->last != i + 1 || own->bad < 2 || is_blamed[sample->first])
            continue;
        uint32_t back =
            cluster_find(cluster, &(struct sample){sample->to, sample->from, .test = sample->test});
        back = back == NO_SAMPLE || search->links[back].bad == 0 ? sample->first : back;
        struct suspect pair = {0};
        count_link(search, sample->first, &pair);
        if (back != sample->first)
            count_link(search, back, &pair);
        double net =
            odds_gain_with_depths(symptom, pair.cause.bad, pair.cause.good, pair.by_depth) -
            log1p((double)cluster->link_count) - ODDS_TO_BLAME;
        if (net > 0) {
            is_blamed[sample->first] = is_blamed[back] = true;
            total += net;
        }
    }
    for (size_t i = 0; i < search->bad_count; i++)
        if (!search->takers[i] && is_blamed[bad_sample(search, i)->first])
            set_taker(search, i, BY_LINK);
    free(is_blamed);
    return total;
}

/* Steady parts and those no wider than `widest` go first. Links go before the rest, or after. */
static double explain(struct search *search, enum part widest, bool links_first, struct fit *found)
{
    for (size_t i = 0; i < search->bad_count; i++)
        set_taker(search, i, 0);
    memset(search->goods_taken, 0, sizeof search->goods_taken);
    double total = take_parts(search, widest, found);
    total += links_first ? take_links(search) : 0;
    total += take_parts(search, PART_CLUSTER, found);
    return total + take_links(search);
}

/* Returns the number of the likeliest plus 1, or 0 if none is likelier than not. */
static size_t list_doubts(struct search *search, struct fit *fit)
{
    double most = 0;
    size_t likeliest = 0;
    FOR_EACH (struct suspect, suspect, search->suspects, search->suspect_count) {
        double gain = suspect->cause.bad < 2 ? -INFINITY : gain_of(search, suspect);
        if (gain < ODDS_TO_DOUBT || !spans_links(search, suspect))
            continue;
        add_doubt(fit, &suspect->cause);
        double odds = gain - choices_for(search, &suspect->cause) - ODDS_TO_SINGLE_OUT;
        likeliest = odds > most ? fit->doubt_count : likeliest;
        most = fmax(most, odds);
    }
    return likeliest;
}

static void find_best_explanation(struct search *search, struct fit *fit)
{
    static const struct {
        enum part widest;
        bool links_first;
    } orders[] = {{PART_LINK, false}, {PART_LINK, true},    {PART_NIC, true},
                  {PART_HOST, true},  {PART_SWITCH, false}, {PART_CLUSTER, false}};
    size_t best = 0;
    double most = 0;
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        struct fit trial = {0};
        double total = explain(search, orders[i].widest, orders[i].links_first, &trial);
        best = total > most + 1e-6 ? i : best;
        most = fmax(most, total);
        free(trial.causes);
        /* Where nothing is found, the order is of no account. */
        if (total == 0)
            break;
    }
    explain(search, orders[best].widest, orders[best].links_first, fit);
    size_t likeliest = list_doubts(search, fit);
    for (size_t i = 0; i < search->bad_count; i++)
        if (search->takers[i] == BY_LINK)
            set_taker(search, i, 0);
    for (uint32_t i = 0; i < fit->cause_count; i++)
        single_out(search, &fit->causes[i], i + 1);
    fit->likeliest = likeliest ? &fit->doubts[likeliest - 1] : NULL;
}

void fit_run(const struct verdict *verdict, struct fit *fit)
{
    size_t count = verdict->cluster->sample_count;
    struct search search = {verdict, fit, .links = alloc_zeroed(count, sizeof *search.links)};
    for (uint32_t i = 0; i < count; i++) {
        if (fit->states[i] != EVIDENCE_BAD)
            continue;
        search.bad = alloc_grow(search.bad, search.bad_count, sizeof *search.bad);
        search.before = alloc_grow(search.before, search.bad_count, sizeof *search.before);
        struct link_counts *link = &search.links[verdict->cluster->samples[i].first];
        search.before[search.bad_count] = link->last;
        search.bad[search.bad_count++] = i;
        link->last = (uint32_t)search.bad_count;
        count_sample(&search, i, 1);
    }
    if (search.bad_count > 1) {
        search.takers = alloc_zeroed(search.bad_count, sizeof *search.takers);
        for (uint32_t i = 0; i < count; i++)
            if (fit->states[i] == EVIDENCE_GOOD)
                count_sample(&search, i, 0);
        find_best_explanation(&search, fit);
    }
    for (size_t i = 0; i < (size_t)KIND_COUNT * ZONE_COUNT; i++)
        free(search.numbers[i / ZONE_COUNT][i % ZONE_COUNT]);
    FOR_EACH (struct suspect, suspect, search.suspects, search.suspect_count)
        free(suspect->places);
    free(search.suspects);
    free(search.links);
    free(search.takers);
    free(search.before);
    free(search.bad);
}

void fit_release(struct fit *fit)
{
    free(fit->causes);
    free(fit->doubts);
    *fit = (struct fit){fit->symptom, fit->states, .cause_count = 0};
}
