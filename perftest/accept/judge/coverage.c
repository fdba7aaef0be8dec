/* Says what the evidence lacks. Nothing passes for want of a sample or a yardstick. */
#include "accept/judge/stages.h"
#include "accept/judge/wording.h"
#include "base/alloc.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

void wish_add(struct verdict *verdict, struct wish wish)
{
    verdict->wishes = alloc_grow(verdict->wishes, verdict->wish_count, sizeof wish);
    verdict->wishes[verdict->wish_count++] = wish;
}

/* Whether, beside others, it might be set aside. */
static bool meets_congestion(const struct verdict *verdict, const struct sample *sample)
{
    struct junction junctions[JUNCTIONS_A_RANK];
    size_t count = fabric_junctions(&verdict->fabric, sample, junctions);
    FOR_EACH (const struct junction, junction, junctions, count)
        if (verdict->congested >> junction->company & 1)
            return true;
    return false;
}

/* It goes round the parts' links. Those that can run side by side are quicker, so they go first. */
void wish_through(struct verdict *verdict, enum cause_kind kind, enum zone zone, int *lacking,
                  bool routine)
{
    const struct cluster *cluster = verdict->cluster;
    for (int alone = 0; alone < 2; alone++) {
        for (size_t before = SIZE_MAX; before != verdict->wish_count;) {
            before = verdict->wish_count;
            for (uint32_t i = 0; i < cluster->sample_count; i++) {
                const struct sample *sample = &cluster->samples[i];
                uint32_t parts[2];
                if (sample->first != i || !test_has_own_figure(sample->test) ||
                    sample_zone(cluster, sample) != zone)
                    continue;
                parts_of(verdict, kind, zone, sample, parts);
                int none = 0, *out = parts[0] == NO_PART ? &none : &lacking[parts[0]],
                    *in = parts[1] == NO_PART || parts[1] == parts[0] ? &none : &lacking[parts[1]];
                if ((*out <= 0 && *in <= 0) || sample->state != LINK_MEASURED ||
                    (verdict->grades[i].blamed && routine) || !sample_is_open(verdict, sample) ||
                    meets_congestion(verdict, sample) != alone)
                    continue;
                --*out;
                --*in;
                wish_add(verdict, (struct wish){i, alone, routine});
            }
        }
    }
}

/* A fault that comes and goes, or sits on one path of many, needs enough samples to meet it. */
static void wish_for_watch(struct verdict *verdict)
{
    const struct fabric *fabric = &verdict->fabric;
    int *nics = alloc_zeroed(fabric->nics.count, sizeof *nics),
        *leaves = alloc_zeroed(fabric->leaves.count, sizeof *leaves);
    bool *crosses = alloc_zeroed(fabric->leaves.count, sizeof *crosses);
    bool has_collisions = verdict->congested >> COMPANY_ON_UPLINK & 1 || fabric->leaves_inferred;
    /* A leaf with few hosts may have as many uplinks as the fullest. */
    double uplinks = UPLINKS_LEAST;
    for (unsigned nic = 0; nic < fabric->nics.count; nic++) {
        nics[nic] = SAMPLES_A_NIC;
        uplinks = fmax(uplinks, ++leaves[fabric->leaves.of[fabric->nics.first[nic]]]);
    }
    FOR_EACH (int, lacking, leaves, fabric->leaves.count)
        *lacking = SAMPLES_AN_UPLINK * (int)fmin(uplinks, UPLINKS_MOST);
    FOR_EACH_SAMPLE (sample, verdict->cluster) {
        bool counts = sample->state == LINK_MEASURED && !sample->retired &&
                      !grade_is_set_aside(verdict, grade_of(verdict, sample));
        if (!test_is_of_link(sample->test) || sample_zone(verdict->cluster, sample) != ZONE_NETWORK)
            continue;
        for (int end = 0; end < 2; end++) {
            unsigned rank = end ? sample->to : sample->from, leaf = fabric->leaves.of[rank];
            nics[fabric->nics.of[rank]] -= counts;
            leaves[leaf] -= counts && grouping_parts(&fabric->leaves, sample);
            crosses[leaf] |= grouping_parts(&fabric->leaves, sample);
        }
    }
    for (unsigned leaf = 0; leaf < fabric->leaves.count; leaf++)
        if (has_collisions && crosses[leaf] && leaves[leaf] > 0 && verdict->finding_count == 0)
            verdict_leave_open(verdict, "links between leaves slow each other, and too few ran "
                                        "alone to tell that from a bad path");
    size_t before = verdict->wish_count;
    wish_through(verdict, KIND_UPLINK, ZONE_NETWORK, leaves, !has_collisions);
    wish_through(verdict, KIND_NIC, ZONE_NETWORK, nics, true);
    if (verdict->wish_count > before && verdict->finding_count == 0)
        verdict_remark(
            verdict,
            "some NICs or uplinks have too few samples to show a fault that comes and goes");
    free(crosses);
    free(leaves);
    free(nics);
}

/* Peers that all ran side by side may all have slowed each other, and would hide a slow part. So a
 * few pairs of each class run alone, and as many again while the best of those beat their peers. */
static void wish_for_lone_peers(struct verdict *verdict)
{
    const struct cluster *cluster = verdict->cluster;
    double slack = 1 - verdict->criteria->tolerances[LINK_BANDWIDTH];
    struct {
        unsigned alone, faster, wished;
    } *classes = alloc_zeroed(verdict->classes.count, sizeof *classes);
    bool *ran_alone = alloc_zeroed(cluster->sample_count, sizeof *ran_alone);
    FOR_EACH_SAMPLE (sample, cluster) {
        const struct grade *grade = grade_of(verdict, sample);
        if (!test_is_of_link(sample->test) || grade->peers == 0 || grade->company != COMPANY_NONE)
            continue;
        ran_alone[sample->first] = true;
        classes[grade->class].alone += !grade_has(grade, SYMPTOM_SLOW);
        classes[grade->class].faster += slack * sample->speed.bytes_per_second > grade->peers;
    }
    FOR_EACH_SAMPLE (sample, cluster) {
        const struct grade *grade = grade_of(verdict, sample);
        if (sample->test != TEST_ROUND || sample->from > sample->to || grade->peers == 0 ||
            grade->blamed || ran_alone[sample->first] || !sample_is_open(verdict, sample))
            continue;
        unsigned alone = classes[grade->class].alone;
        unsigned wanted = BEST_PART * classes[grade->class].faster > alone ? 2 * alone : TRIES;
        if (alone + classes[grade->class].wished++ < wanted)
            wish_add(verdict, (struct wish){sample->first, .alone = true, .routine = true});
    }
    free(ran_alone);
    free(classes);
}

/* Samples that were set aside or retired leave gaps. Each rank must still have sent and received
 * well in each zone. So must each link within a host, which is a part of its own, and each that
 * shared only CPUs. */
static void check_for_gaps(struct verdict *verdict)
{
    const struct cluster *cluster = verdict->cluster;
    bool(*ends)[2][ZONE_COUNT] = alloc_zeroed(cluster->rank_count, sizeof *ends);
    bool *links = alloc_zeroed(cluster->sample_count, sizeof *links);
    for (int pass = 0; pass < 2; pass++) {
        FOR_EACH_SAMPLE (sample, cluster) {
            const struct grade *grade = grade_of(verdict, sample);
            enum zone zone = grade->zone;
            bool *sent = &ends[sample->from][0][zone], *received = &ends[sample->to][1][zone];
            if (sample->state == LINK_PLANNED || !test_has_own_figure(sample->test) ||
                cluster->ranks[sample->from].retired || cluster->ranks[sample->to].retired)
                continue;
            bool needs_own = zone == ZONE_INSIDE || grade->company == COMPANY_ON_CPUS;
            bool is_gap = pass == 1 && (!*sent || !*received ||
                                        (needs_own && !sample->retired && !links[sample->first]));
            if (is_gap || (pass == 0 && !sample->retired &&
                           (grade->blamed || !grade_has(grade, SYMPTOM_SLOW))))
                *sent = *received = links[sample->first] = true;
            if (!is_gap)
                continue;
            wish_add(verdict, (struct wish){sample->first, .alone = true});
            verdict_leave_open(verdict,
                               sample->retired
                                   ? "some GPUs or NICs have no figure since a part on "
                                     "their way was repaired; run again on all their hosts"
                                   : "some links were slow beside others, and did not run alone");
        }
    }
    free(links);
    free(ends);
}

/* `lacking` has a text for each class without a yardstick. */
static void check_sample(struct verdict *verdict, const struct sample *sample,
                         struct names *lacking)
{
    const struct cluster *cluster = verdict->cluster;
    const struct grade *grade = grade_of(verdict, sample);
    enum zone zone = sample_zone(cluster, sample);
    bool is_missed = sample->state == LINK_PLANNED && sample_is_open(verdict, sample) &&
                     !verdict_dooms(verdict, sample);
    bool is_measured = sample->state == LINK_MEASURED && !sample->retired;
    if (sample->test == TEST_ROUND) {
        bool lacks_latency =
            is_measured && sample->speed.latency == 0 &&
            verdict->criteria->limits[sample_reach(cluster, sample)][LINK_LATENCY] > 0;
        verdict->measured += is_measured && !lacks_latency;
        verdict->unmeasured += is_missed || lacks_latency;
        if (is_measured && verdict->criteria->baseline && !grade->in_baseline)
            verdict_leave_open(verdict, "the baseline has nothing like the links of the class %s",
                               verdict->classes.items[grade->class]->text);
    } else if (is_missed && sample->test > TEST_SURVEY && sample->reason &&
               verdict->finding_count == 0) {
        verdict_leave_open(verdict, "%s could not be run: %s", word_test(sample->test),
                           cluster_text(cluster, sample->reason));
    }
    if (is_measured && test_has_own_figure(sample->test) && !grade->blamed &&
        grade->yardstick_basis == BASIS_NONE &&
        names_add(lacking, verdict->classes.items[grade->class]->text)->uses == 1)
        verdict_leave_open(
            verdict,
            "%s: no ceiling, limit or baseline says what is healthy%s; give %s or --baseline",
            verdict->classes.items[grade->class]->text,
            zone != ZONE_NETWORK && cluster->ranks[sample->from].oversubscribed
                ? " where ranks outnumber CPUs"
                : "",
            zone == ZONE_INSIDE ? "--min-bw-intra"
            : zone == ZONE_COPY ? "--min-bw-copy"
                                : "--min-bw-inter");
}

static void count_links(struct verdict *verdict)
{
    const struct cluster *cluster = verdict->cluster;
    const struct criteria *criteria = verdict->criteria;
    bool *is_retested = alloc_zeroed(cluster->sample_count, sizeof *is_retested);
    bool has_zone[ZONE_COUNT] = {false};
    uint64_t retired = 0;
    const char *refusal = "";
    NAMES(lacking);
    if (cluster->planned > cluster->link_count)
        verdict->unmeasured = cluster->planned - cluster->link_count;
    FOR_EACH_SAMPLE (sample, cluster) {
        const struct grade *first = &verdict->grades[sample->first];
        uint64_t before = verdict->unmeasured;
        check_sample(verdict, sample, &lacking);
        if (verdict->unmeasured > before && (sample->reason || sample->state == LINK_MEASURED))
            refusal = sample->reason ? cluster_text(cluster, sample->reason)
                                     : "a limit asks for a latency, and the record has none";
        retired += sample->test == TEST_ROUND && sample->retired;
        has_zone[sample_zone(cluster, sample)] = true;
        if (sample->test != TEST_RETEST || sample->retired || !first->symptoms ||
            is_retested[sample->first])
            continue;
        is_retested[sample->first] = true;
        verdict->retested++;
        verdict->cleared += !first->blamed;
    }
    free(is_retested);
    if (verdict->unmeasured > 0)
        verdict_remark(verdict, "%" PRIu64 " planned links were not measured%s%s",
                       verdict->unmeasured, *refusal ? ": " : "", refusal);
    if (retired > 0)
        verdict_remark(verdict, "%" PRIu64 " links are left out, as they ran before a repair",
                       retired);
    if (cluster->sample_count == 0 && cluster->planned == 0)
        verdict_leave_open(verdict, "there is no link in the scope to measure");
    const double(*limits)[LINK_METRIC_COUNT] = criteria->limits;
    bool has_reach[] = {has_zone[ZONE_INSIDE],
                        has_zone[ZONE_RACK] || has_zone[ZONE_NETWORK] || has_zone[ZONE_LOOPBACK]};
    for (int i = 0; i < 2 * LINK_METRIC_COUNT; i++) {
        double own = limits[i % 2][i / 2], other = limits[!(i % 2)][i / 2];
        if (has_reach[i % 2] || own == 0 || own == other)
            continue;
        /* Limits for both reaches suit any job, but one alone asks for links of its own. */
        verdict->undecided |= other == 0;
        verdict_remark(verdict, "no link is %s, so the limit for those judged no link",
                       i % 2 == REACH_INTRA ? "within a host" : "between hosts");
    }
    if (criteria->copy_limit > 0 && !has_zone[ZONE_COPY])
        verdict_leave_open(verdict, "--min-bw-copy judged nothing, since no GPU made a copy");
}

void judge_coverage(struct verdict *verdict)
{
    const struct cluster *cluster = verdict->cluster;
    STRING(looser);
    count_links(verdict);
    check_for_gaps(verdict);
    wish_for_lone_peers(verdict);
    wish_for_watch(verdict);
    for (int kind = 0; kind < PENDING_KINDS; kind++)
        if (cluster->pending & 1U << kind)
            verdict_remark(verdict, "the run ended before it had finished its %s",
                           pending_names[kind]);
    if (verdict->congested >> COMPANY_ON_NETWORK & 1 && verdict->fabric.leaves.count < 2 &&
        !verdict->fabric.knows_leaves)
        verdict_leave_open(verdict,
                           "links between hosts slow each other, which may be by design or "
                           "through a thin uplink; give --topology or --switch");
    else if (verdict->congested)
        verdict_remark(
            verdict,
            "links that run at once slow each other%s, so they are judged by "
            "what they reach alone",
            verdict->congested >> COMPANY_ON_CPUS & 1 ? " where ranks outnumber their CPUs" : "");
    if (verdict->criteria->baseline &&
        verdict->criteria->baseline->rank_count > cluster->rank_count)
        verdict_remark(verdict, "the baseline has %u ranks, and this run only %u",
                       verdict->criteria->baseline->rank_count, cluster->rank_count);
    if (cluster->is_disjoint)
        verdict_leave_open(verdict, "a file has no host in common with those before it, so no link "
                                    "between their hosts was measured");
    /* One file may be judged under other criteria, but a retest completes a run under its own. */
    criteria_list_looser(verdict->criteria, cluster->recorded_criteria, &looser);
    if (looser.length > 0 && cluster->is_merged)
        verdict_leave_open(verdict, "the first run had a stricter %s, so give that again",
                           looser.text);
    else if (looser.length > 0)
        verdict_remark(verdict, "when it ran, it had a stricter %s", looser.text);
}
