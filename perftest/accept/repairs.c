/* A part counts as repaired only on good samples of its own, so that a retest hides no fault. */
#include "accept/repairs.h"

#include "accept/judge/constants.h"
#include "accept/judge/judge.h"
#include "base/alloc.h"

#include <stdlib.h>

enum fate {
    FATE_OPEN,
    FATE_RETIRED,
    FATE_KEPT /* it is evidence of a fault that is not shown to be gone */
};

void repairs_forget_interruption(struct cluster *cluster)
{
    for (unsigned rank = 0; rank < cluster->rank_count; rank++)
        cluster->ranks[rank].fault = 0;
    FOR_EACH (struct sample, sample, cluster->samples, cluster->sample_count) {
        if (sample->state != LINK_FAILED)
            continue;
        sample->state = LINK_PLANNED;
        sample->reason = cluster_intern(cluster, "an earlier run was interrupted");
    }
}

static bool has_own_figure(const struct rerun *rerun, const struct cluster *cluster,
                           const struct sample *sample)
{
    return sample->state != LINK_PLANNED && test_has_own_figure(sample->test) &&
           (sample_zone(cluster, sample) != ZONE_NETWORK ||
            (rerun->nics[sample->from] && rerun->nics[sample->to]));
}

/* The rerun must have used the part in each way that was bad, and often enough to have met a fault
 * that comes and goes. Its samples must be bad far less often than before, and those that ran alone
 * say nothing of a fault that showed only under load. */
static bool is_repaired(const struct verdict *earlier, const struct rerun *rerun,
                        const struct cause *cause)
{
    const struct cluster *cluster = earlier->cluster;
    double rate = (double)cause->bad / (cause->bad + cause->good), count = 0, bad = 0;
    unsigned ways = 0;
    bool needs_load = cause->good_alone > 1;
    for (size_t i = 0; needs_load && i < rerun->old_count; i++)
        needs_load = earlier->grades[i].company != COMPANY_NONE ||
                     !(earlier->grades[i].symptoms >> cause->symptom & 1) ||
                     !cause_holds(earlier, cause, &cluster->samples[i]);
    for (size_t i = rerun->old_count; i < cluster->sample_count; i++) {
        const struct sample *sample = &cluster->samples[i];
        const struct grade *grade = &earlier->grades[i];
        if (!has_own_figure(rerun, cluster, sample) || !cause_holds(earlier, cause, sample) ||
            (needs_load && grade->company == COMPANY_NONE) ||
            (grade->symptoms && grade_is_set_aside(earlier, grade)))
            continue;
        struct cause way = *cause;
        for (way.ways = WAY_OUT; way.ways <= WAY_IN; way.ways++)
            ways |= cause_holds(earlier, &way, sample) ? way.ways : 0;
        count++;
        bad += grade->symptoms & (1U << cause->symptom | 1U << SYMPTOM_BROKEN) ? 1 : 0;
    }
    return (ways & cause->ways) == cause->ways && TRIES * bad < rate * count &&
           (rate >= STEADY_SHARE || rate * count >= ODDS_TO_BLAME);
}

/* A slow part does not explain a broken link, so that one stays. */
static void decide_by_causes(const struct verdict *earlier, const struct rerun *rerun,
                             uint8_t *fates)
{
    FOR_EACH (const struct cause, cause, earlier->causes, earlier->cause_count) {
        bool is_gone = is_repaired(earlier, rerun, cause);
        for (size_t i = 0; i < rerun->old_count; i++) {
            const struct grade *grade = &earlier->grades[i];
            bool is_own = grade->symptoms >> cause->symptom & 1;
            if (!cause_holds(earlier, cause, &earlier->cluster->samples[i]))
                continue;
            if (!is_gone && is_own)
                fates[i] = FATE_KEPT;
            else if (is_gone && fates[i] == FATE_OPEN && (is_own || !grade->blamed))
                fates[i] = FATE_RETIRED;
        }
    }
}

/* What a rank said of itself is replaced by what it says now. The samples which that accounted for
 * go once the rank has sent and received again. */
static void decide_by_ranks(const struct verdict *earlier, const struct rerun *rerun,
                            uint8_t *fates)
{
    const struct cluster *cluster = earlier->cluster;
    uint8_t(*zones)[2] = alloc_zeroed(cluster->rank_count, sizeof *zones);
    for (size_t i = cluster->sample_count; i-- > 0;) {
        const struct sample *sample = &cluster->samples[i];
        unsigned zone = 1U << earlier->grades[i].zone;
        for (int end = 0; end < 2; end++) {
            unsigned rank = end ? sample->to : sample->from;
            if (i >= rerun->old_count && has_own_figure(rerun, cluster, sample))
                zones[rank][end] |= (uint8_t)zone;
            else if (i < rerun->old_count &&
                     zone & earlier->blamed[rank] & zones[rank][0] & zones[rank][1])
                fates[i] = FATE_RETIRED;
        }
    }
    free(zones);
}

/* A link or check that was blamed, and has that symptom in every later sample, is not repaired. The
 * rerun may lack the peers to see that, and so have too few samples to confirm it alone. */
static void decide_by_links(const struct verdict *earlier, const struct rerun *rerun,
                            uint8_t *fates)
{
    const struct cluster *cluster = earlier->cluster;
    uint8_t *spared = alloc_zeroed(cluster->sample_count, 1); /* symptoms, by first sample */
    for (size_t i = cluster->sample_count; i-- > 0;) {
        const struct sample *sample = &cluster->samples[i];
        const struct grade *grade = &earlier->grades[i];
        if (i >= rerun->old_count && has_own_figure(rerun, cluster, sample))
            spared[sample->first] |=
                grade_is_set_aside(earlier, grade) ? UINT8_MAX : (uint8_t)~grade->symptoms;
        else if (i < rerun->old_count && fates[i] == FATE_OPEN &&
                 test_has_own_figure(sample->test) && grade->blamed & ~spared[sample->first])
            fates[i] = FATE_KEPT;
    }
    free(spared);
}

void repairs_apply(struct cluster *cluster, const struct verdict *earlier,
                   const struct rerun *rerun)
{
    struct sample *samples = cluster->samples;
    uint8_t *fates = alloc_zeroed(cluster->sample_count, 1);
    uint32_t *fresh = alloc_zeroed(cluster->sample_count, sizeof *fresh); /* by first sample */
    bool has_uplinks = false;
    decide_by_causes(earlier, rerun, fates);
    decide_by_ranks(earlier, rerun, fates);
    decide_by_links(earlier, rerun, fates);
    for (size_t i = cluster->sample_count; i-- > rerun->old_count;) {
        samples[i].retired = false;
        has_uplinks |= samples[i].test == TEST_UPLINK && samples[i].state == LINK_MEASURED;
        if (samples[i].test != TEST_UPLINK && samples[i].state != LINK_PLANNED &&
            (!test_has_own_figure(samples[i].test) || has_own_figure(rerun, cluster, &samples[i])))
            fresh[samples[i].first] = (uint32_t)i;
    }
    for (size_t i = 0; i < rerun->old_count; i++) {
        bool is_repeated = fresh[samples[i].first] ||
                           (samples[i].test == TEST_UPLINK && has_uplinks && rerun->is_whole);
        /* Its ends had no rack in common then, so it was no detour, and is no longer their way. */
        bool has_joined = earlier->grades[i].zone == ZONE_NETWORK &&
                          cluster_same_domain(cluster, samples[i].from, samples[i].to) &&
                          grouping_parts(&earlier->fabric.racks, &samples[i]);
        samples[i].retired |=
            has_joined || fates[i] == FATE_RETIRED || (fates[i] == FATE_OPEN && is_repeated);
    }
    /* The first sample stands for its link, so the later run's takes that place. */
    for (size_t i = 0; i < rerun->old_count; i++) {
        if (!fresh[i])
            continue;
        struct sample old = samples[i], *later = &samples[fresh[i]];
        samples[i] = *later;
        samples[i].test = old.test;
        old.test = later->test;
        *later = old;
    }
    free(fresh);
    free(fates);
}
