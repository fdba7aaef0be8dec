/* Says of each sample what is wrong with it, and in what company it ran. Nothing is blamed here. */
#include "accept/judge/stages.h"
#include "base/alloc.h"
#include "base/order.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A rank that was given its NIC by name is meant to use that, whatever else its host has. */
static bool has_fast_network(const struct cluster *cluster, const struct rank *rank)
{
    FOR_EACH (const struct rank_port, port, rank->ports, rank->names_nic ? 0 : rank->port_count)
        if (port->rdma && !port->down)
            return true;
    return strchr(cluster_text(cluster, rank->nic), ':') != NULL;
}

void symptoms_describe_path(const struct verdict *verdict, size_t number, struct string *text)
{
    const struct cluster *cluster = verdict->cluster;
    const struct path_demands *demands = &verdict->criteria->path;
    const struct sample *sample = &cluster->samples[number];
    const char *transports = cluster_text(cluster, sample->transports);
    enum zone zone = sample_zone(cluster, sample);
    bool has_gpu_links =
        sample->width > 1 ||
        (zone == ZONE_NETWORK && cluster_same_domain(cluster, sample->from, sample->to));
    bool has_rdma =
        zone == ZONE_LOOPBACK ||
        (zone == ZONE_NETWORK && has_fast_network(cluster, &cluster->ranks[sample->from]) &&
         has_fast_network(cluster, &cluster->ranks[sample->to]));
    if (has_rdma && strstr(transports, "tcp"))
        string_join(text, "; ",
                    "over %s, though both hosts have active RDMA ports (if that is meant, name "
                    "the interface with --nic)",
                    transports);
    else if (sample->staging == STAGING_STAGED && (has_gpu_links || has_rdma))
        string_join(text, "; ", "staged through the host, %s",
                    has_gpu_links ? "though the GPUs have links to each other"
                                  : "so GPUDirect RDMA does not work");
    else if (has_gpu_links && text_equal(cluster_text(cluster, sample->kind), "network"))
        string_join(text, "; ", "over %s, though the GPUs have links to each other", transports);
    if (!test_is_of_link(sample->test) || (!*demands->transport && !demands->direct))
        return;
    struct transports used;
    char misses[ERROR_TEXT_MAX];
    *misses = '\0';
    sample_transports(cluster, sample, &used);
    path_check(&used, sample->staging, demands, misses, sizeof misses);
    if (*misses)
        string_join(text, "; ", "%s (%s%sover %s)", misses + strspn(misses, "; "),
                    cluster_text(cluster, sample->protocol), sample->protocol ? " " : "",
                    transports);
}

static unsigned symptoms_of(const struct verdict *verdict, const struct sample *sample)
{
    const struct grade *grade = grade_of(verdict, sample);
    float rate = sample->speed.bytes_per_second, latency = sample->speed.latency;
    if (sample->state != LINK_MEASURED)
        return sample->state == LINK_PLANNED ? 0 : 1U << SYMPTOM_BROKEN;
    if (!test_has_own_figure(sample->test))
        return 0;
    STRING(path);
    symptoms_describe_path(verdict, (size_t)(sample - verdict->cluster->samples), &path);
    const bool has[SYMPTOM_COUNT] = {
        sample->stall > STALL_SECONDS + BUFFERED_BYTES / fmaxf(grade->peers, rate), path.length > 0,
        rate<grade->bars[LINK_BANDWIDTH], grade->bars[LINK_LATENCY]> 0 &&
            latency > grade->bars[LINK_LATENCY],
        sample->retransmissions >= HEAVY_LOSS,
        sample->retransmissions > 0 && sample_loses_packets(verdict->cluster, sample)};
    unsigned symptoms = 0;
    for (unsigned symptom = 0; symptom < SYMPTOM_COUNT; symptom++)
        symptoms |= (unsigned)has[symptom] << symptom;
    return symptoms;
}

/* A wire sets the speed between hosts, so a wait for a CPU explains only a small loss. */
static bool is_too_slow_for_company(const struct verdict *verdict, const struct sample *sample)
{
    const struct grade *grade = grade_of(verdict, sample);
    double slack = 1 - verdict->criteria->tolerances[LINK_BANDWIDTH];
    return grade->company == COMPANY_ON_CPUS &&
           sample->speed.bytes_per_second < slack * grade->bars[LINK_BANDWIDTH];
}

static void find_company(struct verdict *verdict)
{
    const struct cluster *cluster = verdict->cluster;
    struct junction junctions[JUNCTIONS_A_RANK];
    /* By turn, the samples are chained through `before`. Each is a number plus 1. */
    uint32_t *last = alloc_zeroed(cluster->turns + (size_t)1, sizeof *last),
             *before = alloc_zeroed(cluster->sample_count, sizeof *before);
    int *users = alloc_zeroed(JUNCTIONS_A_RANK * (size_t)cluster->rank_count, sizeof *users);
    for (uint32_t i = 0; i < cluster->sample_count; i++) {
        before[i] = last[cluster->samples[i].turn];
        last[cluster->samples[i].turn] = i + 1;
    }
    for (uint32_t turn = 1; turn <= cluster->turns; turn++) {
        /* The samples arrive, look round, and leave. */
        for (int step = 1; step >= -1; step--) {
            for (uint32_t at = last[turn]; at > 0; at = before[at - 1]) {
                const struct sample *sample = &cluster->samples[at - 1];
                size_t count = sample->state == LINK_PLANNED
                                   ? 0
                                   : fabric_junctions(&verdict->fabric, sample, junctions);
                FOR_EACH (const struct junction, junction, junctions, count)
                    if ((users[junction->number] += step) > 1 && step == 0)
                        verdict->grades[at - 1].company = (uint8_t)junction->company;
            }
        }
    }
    free(users);
    free(before);
    free(last);
}

void judge_find_symptoms(struct verdict *verdict)
{
    find_company(verdict);
    FOR_EACH_SAMPLE (sample, verdict->cluster) {
        struct grade *grade = grade_of(verdict, sample);
        grade->is_too_slow_for_company = is_too_slow_for_company(verdict, sample);
        grade->symptoms = (uint8_t)symptoms_of(verdict, sample);
        grade->zone = (uint8_t)sample_zone(verdict->cluster, sample);
        if (grade->zone == ZONE_NETWORK && grade_has(grade, SYMPTOM_PATH) &&
            cluster_same_domain(verdict->cluster, sample->from, sample->to))
            grade->zone = ZONE_RACK;
        verdict->has_retired[sample->from] |= sample->retired;
        verdict->has_retired[sample->to] |= sample->retired;
    }
}
