/* Works out what each leaf's uplink carried when the whole leaf sent across it, and judges that. */
#include "accept/judge/stages.h"
#include "base/alloc.h"
#include "base/order.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct sum {
    unsigned flows;
    double nics, offered, carried, all_offered;
};

static bool is_uplink_flow(const struct verdict *verdict, const struct sample *sample)
{
    return sample->test == TEST_UPLINK && sample->state == LINK_MEASURED && !sample->retired &&
           !sample->over_gpu_links && grouping_parts(&verdict->fabric.leaves, sample);
}

/* The flows of a NIC or host that is blamed say nothing about the uplink. */
static bool is_sound(const struct verdict *verdict, const struct sample *sample)
{
    FOR_EACH (const struct cause, cause, verdict->causes, verdict->cause_count)
        if (parts_kind_of(cause->kind) >= PART_RAIL && cause_holds(verdict, cause, sample))
            return false;
    return sample_is_open(verdict, sample);
}

/* A flow is offered its share of the busier of its two NICs. One that a `thin` leaf has slowed does
 * not count against its other leaf. */
static void add_turn(const struct verdict *verdict, const struct sample **flows, size_t count,
                     const bool *thin, struct sum (*sums)[2])
{
    const struct fabric *fabric = &verdict->fabric;
    unsigned(*users)[2] = alloc_zeroed(fabric->slots.count, sizeof *users);
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < count; i++) {
            const struct sample *flow = flows[i];
            unsigned *out = users[fabric->slots.of[flow->from]],
                     *in = users[fabric->slots.of[flow->to]] + 1;
            bool is_usable = pass == 1 && is_sound(verdict, flow);
            for (int way = 0; way < 2; way++) {
                unsigned leaf = fabric->leaves.of[way ? flow->to : flow->from];
                struct sum *sum = &sums[leaf][way];
                bool counts = is_usable &&
                              (thin[leaf] || !thin[fabric->leaves.of[way ? flow->from : flow->to]]);
                if (pass == 0) {
                    (*(way ? in : out))++;
                    sum->flows++;
                    continue;
                }
                double offered = grade_of(verdict, flow)->peers / fmax(*out, *in);
                sum->nics += 1 / fmax(*out, *in);
                sum->all_offered += offered;
                sum->offered += counts ? offered : 0;
                sum->carried += counts ? flow->speed.bytes_per_second : 0;
            }
        }
    }
    free(users);
}

static int compare_turns(const void *first, const void *second)
{
    return ORDER_OF((*(const struct sample *const *)first)->turn,
                    (*(const struct sample *const *)second)->turn);
}

/* A leaf is limited by its partners too, so of its heaviest loads the best counts. */
static void sum_up(struct verdict *verdict, const bool *thin)
{
    const struct cluster *cluster = verdict->cluster;
    size_t leaves = verdict->fabric.leaves.count;
    struct sum(*sums)[2] = alloc_zeroed(leaves, sizeof *sums);
    memset(verdict->uplinks, 0, leaves * sizeof *verdict->uplinks);
    const struct sample **flows = NULL;
    size_t count = 0;
    FOR_EACH_SAMPLE (sample, cluster) {
        if (!is_uplink_flow(verdict, sample))
            continue;
        flows = (const struct sample **)alloc_grow((void *)flows, count, sizeof(struct sample *));
        flows[count++] = sample;
    }
    if (count > 0)
        qsort((void *)flows, count, sizeof(struct sample *), compare_turns);
    for (size_t start = 0, end; start < count; start = end) {
        for (end = start; end < count && flows[end]->turn == flows[start]->turn;)
            end++;
        memset(sums, 0, leaves * sizeof *sums);
        add_turn(verdict, flows + start, end - start, thin, sums);
        for (size_t i = 0; i < 2 * leaves; i++) {
            const struct sum *sum = &sums[i / 2][i % 2];
            struct uplink_load *load = &verdict->uplinks[i / 2].ways[i % 2];
            double ratio = fmax(1, sum->offered / sum->carried);
            unsigned nics = (unsigned)lround(sum->nics);
            if (sum->offered == 0 || nics < load->nics)
                continue;
            if (nics > load->nics || ratio < load->ratio)
                *load = (struct uplink_load){nics, sum->flows, load->tries,
                                             sum->all_offered * sum->carried / sum->offered, ratio};
            load->tries++;
        }
    }
    free((void *)flows);
    free(sums);
}

/* A leaf with fewer of the job's NICs has a better ratio on the same uplinks. So another leaf shows
 * this one to be thin only if it also carries more in all. A larger one that was inferred may be
 * two. */
static double ratio_of_peers(const struct verdict *verdict, const struct uplink_load *own,
                             bool *is_unclear)
{
    double slack = 1 - verdict->criteria->tolerances[LINK_BANDWIDTH], best = INFINITY;
    FOR_EACH (const struct uplink, uplink, verdict->uplinks, verdict->fabric.leaves.count) {
        const struct uplink_load *other = uplink_worse_way(uplink);
        if (verdict->fabric.leaves_inferred && other->nics > own->nics)
            *is_unclear |= own->ratio * slack > other->ratio;
        else if (other->nics > 0 && own->bytes_per_second < slack * other->bytes_per_second)
            best = fmin(best, other->ratio);
        else
            *is_unclear |= other->nics > 0 && own->ratio * slack > other->ratio;
    }
    return best;
}

/* Marks the leaves that others show to be thin, and that are about as thin as any. */
static void mark_thinnest(const struct verdict *verdict, bool *thin)
{
    double slack = 1 - verdict->criteria->tolerances[LINK_BANDWIDTH], worst = 0;
    FOR_EACH (const struct uplink, uplink, verdict->uplinks, verdict->fabric.leaves.count)
        worst = fmax(worst, uplink_worse_way(uplink)->ratio);
    for (size_t i = 0; i < verdict->fabric.leaves.count; i++) {
        const struct uplink_load *load = uplink_worse_way(&verdict->uplinks[i]);
        thin[i] = load->ratio > slack * worst &&
                  load->ratio * slack > ratio_of_peers(verdict, load, &(bool){false});
    }
}

static double ratio_in_baseline(const struct verdict *verdict, const struct verdict *former,
                                unsigned rank)
{
    for (unsigned leaf = 0; former && leaf < former->fabric.leaves.count; leaf++)
        if (uplink_worse_way(&former->uplinks[leaf])->nics > 0 &&
            strcmp(fabric_leaf_name(&former->fabric, former->fabric.leaves.first[leaf]),
                   fabric_leaf_name(&verdict->fabric, rank)) == 0)
            return uplink_worse_way(&former->uplinks[leaf])->ratio;
    return INFINITY;
}

/* Returns its ratio if nothing says what that should be, and else 0. */
static double judge_leaf(struct verdict *verdict, const struct verdict *former, unsigned leaf,
                         unsigned nics)
{
    const struct uplink_load *load = uplink_worse_way(&verdict->uplinks[leaf]);
    unsigned rank = verdict->fabric.leaves.first[leaf];
    const char *name = fabric_leaf_name(&verdict->fabric, rank);
    double limit = verdict->criteria->oversubscription,
           slack = 1 - verdict->criteria->tolerances[LINK_BANDWIDTH];
    bool is_unclear = false;
    const double expected[] = {limit > 0 ? limit : INFINITY,
                               ratio_in_baseline(verdict, former, rank),
                               ratio_of_peers(verdict, load, &is_unclear)};
    static const char *const sources[] = {"--oversubscription allows", "the baseline had",
                                          "other leaves have"};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        if (load->ratio * slack <= expected[i])
            continue;
        struct finding finding = finding_about(verdict, PART_SWITCH, rank);
        finding.when = WHEN_UNDER_LOAD;
        verdict->uplinks[leaf].is_wished_alone =
            load->tries < 2 * TRIES && verdict->fabric.leaves.count > 2;
        verdict->wants_uplinks_again |= load->tries < 2 * TRIES;
        finding_add_if_confirmed(
            verdict, finding, load->tries >= 2 * TRIES,
            VERDICT_TEXT(verdict, "its uplink is %.1f:1 with %u NICs at once, where %s %.1f:1",
                         load->ratio, load->nics, sources[i], expected[i]));
        return 0;
    }
    verdict->wants_uplinks_again |= is_unclear && limit == 0 && load->tries < TRIES;
    if (load->nics * limit < nics && limit > 0)
        verdict_leave_open(verdict,
                           "--oversubscription cannot be judged for %s, which was loaded by only "
                           "%u of its %u NICs",
                           name, load->nics, nics);
    else if (is_unclear && limit == 0 && isinf(expected[1]))
        verdict_leave_open(
            verdict,
            "the uplink of %s is %.1f:1, and only leaves of other sizes do better; give "
            "--oversubscription",
            name, load->ratio);
    else if (load->ratio * slack > 1 && limit == 0 && isinf(expected[1]))
        return load->ratio;
    return 0;
}

void judge_uplinks(struct verdict *verdict)
{
    const struct fabric *fabric = &verdict->fabric;
    const struct criteria *criteria = verdict->criteria;
    bool is_explained = false;
    struct verdict former;
    bool *thin = alloc_zeroed(fabric->leaves.count, sizeof *thin);
    verdict->uplinks = alloc_zeroed(fabric->leaves.count, sizeof *verdict->uplinks);
    sum_up(verdict, thin);
    mark_thinnest(verdict, thin);
    sum_up(verdict, thin);
    free(thin);
    /* Bad paths, or links that are all slow, lower what every uplink carries. */
    FOR_EACH (const struct finding, finding, verdict->findings, verdict->finding_count)
        is_explained |= finding->switches == SWITCHES_OF_NETWORK && finding->part <= PART_PATHS;
    if (fabric->leaves.count < 2 && criteria->oversubscription > 0 && fabric->known_hosts > 1 &&
        !fabric->knows_leaves)
        verdict_leave_open(verdict, "--oversubscription judged nothing, since no switch is known; "
                                    "give --topology or --switch");
    if (fabric->leaves.count < 2 || is_explained)
        return;
    unsigned *nics = alloc_zeroed(fabric->leaves.count, sizeof *nics);
    struct criteria plain = {.tolerances = {criteria->tolerances[0], criteria->tolerances[1]}};
    if (criteria->baseline)
        judge_cluster(criteria->baseline, &plain, &former);
    for (unsigned slot = 0; slot < fabric->slots.count; slot++)
        nics[fabric->leaves.of[fabric->slots.first[slot]]] +=
            !verdict->cluster->ranks[fabric->slots.first[slot]].retired;
    double ratio = 0;
    for (unsigned leaf = 0; leaf < fabric->leaves.count; leaf++)
        ratio =
            fmax(ratio, judge_leaf(verdict, criteria->baseline ? &former : NULL, leaf, nics[leaf]));
    if (ratio > 0 && fabric->leaves_inferred)
        verdict_leave_open(
            verdict,
            "the hosts fall into groups whose uplinks are up to %.1f:1, which may be by "
            "design; give --topology or --oversubscription",
            ratio);
    else if (ratio > 0)
        verdict_remark(verdict,
                       "some uplinks are up to %.1f:1; --oversubscription holds them to a ratio",
                       ratio);
    if (criteria->baseline)
        verdict_release(&former);
    free(nics);
}
