/* The words that findings and remarks share. */
#include "accept/judge/wording.h"

#include "accept/judge/stages.h"
#include "base/text.h"

struct quantity word_figure(const struct criteria *criteria, enum link_metric metric, double figure)
{
    const struct limit_unit *unit = &criteria->units[metric];
    if (units_suits(unit, figure))
        return units_in(unit, figure);
    return metric == LINK_BANDWIDTH ? units_bandwidth(figure) : units_seconds(figure);
}

/* A host's only rank goes by the host's name, unless it has a GPU. */
static const char *word_end(const struct verdict *verdict, unsigned number)
{
    const struct rank *rank = &verdict->cluster->ranks[number];
    const struct grouping *hosts = &verdict->fabric.hosts;
    return rank->host && !rank->pci && hosts->size[hosts->of[number]] == 1
               ? cluster_text(verdict->cluster, rank->host)
               : VERDICT_TEXT(verdict, "%s", cluster_name_rank(verdict->cluster, number).text);
}

const char *word_ends(const struct verdict *verdict, const struct sample *sample)
{
    const char *host = cluster_host_name(verdict->cluster, sample->from);
    if (sample->test == TEST_LOOPBACK)
        return VERDICT_TEXT(verdict, "%s %s", host,
                            cluster_text(verdict->cluster, sample->devices[0]));
    if (test_is_check(sample->test))
        return test_is_of_host(sample->test) ? host : word_end(verdict, sample->from);
    return VERDICT_TEXT(verdict, "%s -> %s", word_end(verdict, sample->from),
                        word_end(verdict, sample->to));
}

const char *word_part(const struct verdict *verdict, const struct finding *finding)
{
    const struct cluster *cluster = verdict->cluster;
    if (finding->rank == NO_RANK)
        return VERDICT_TEXT(verdict, "%s%s%s", part_names[finding->part], *finding->name ? " " : "",
                            finding->name);
    const struct rank *rank = &cluster->ranks[finding->rank];
    const char *host = cluster_host_name(cluster, finding->rank);
    if (finding->part == PART_LINK)
        return VERDICT_TEXT(verdict, "link %s %s %s", word_end(verdict, finding->rank),
                            finding->ways & WAY_IN ? "<->" : "->",
                            word_end(verdict, finding->other));
    if (finding->part == PART_RANK && rank->pci)
        return VERDICT_TEXT(verdict, "GPU %u (%s) of %s", rank->place,
                            cluster_text(cluster, rank->pci), host);
    if (finding->part == PART_RANK)
        return VERDICT_TEXT(verdict, "rank %u (%s)", finding->rank, host);
    if (finding->part == PART_NIC)
        return VERDICT_TEXT(verdict, "NIC %s of %s", finding->name, host);
    if (finding->part == PART_RAIL && rank_nic(rank))
        return VERDICT_TEXT(
            verdict, "rail %s (%s)", finding->name,
            cluster_text(
                cluster,
                rank_nic(&cluster->ranks[verdict->fabric.rails
                                             .first[verdict->fabric.rails.of[finding->rank]]])));
    return VERDICT_TEXT(verdict, "%s %s", part_names[finding->part], finding->name);
}

const char *word_test(enum sample_test test)
{
    static const char *const words[TEST_COUNT] = {[TEST_SURVEY] = "the survey",
                                                  "the uplink test",
                                                  "the incast",
                                                  "the copy from the host",
                                                  "the copy to the host",
                                                  "the loopback",
                                                  "all GPUs to all",
                                                  "the host to all GPUs"};
    return words[test];
}

void word_class(struct string *text, const struct cluster *cluster, const struct sample *sample,
                double rate)
{
    const char *kind = cluster_text(cluster, sample->kind);
    const struct rank *from = &cluster->ranks[sample->from];
    enum zone zone = sample_zone(cluster, sample);
    if (test_is_check(sample->test))
        string_append(text, "%s", word_test(sample->test));
    else if (sample->over_gpu_links || text_equal(kind, "pcie"))
        string_append(text, "%s",
                      text_equal(kind, "nvlink") ? "NVLink"
                      : text_equal(kind, "xgmi") ? "xGMI"
                      : text_equal(kind, "pcie") ? "PCIe"
                                                 : kind);
    else
        string_append(text, "%s",
                      sample->transports ? cluster_text(cluster, sample->transports) : "links");
    if (sample->over_gpu_links && sample->width > 1)
        string_append(text, " x%u", sample->width - 1U);
    if (!test_is_check(sample->test))
        string_append(text, zone == ZONE_INSIDE ? " within hosts" : " between hosts");
    if (zone == ZONE_INSIDE && !sample->over_gpu_links &&
        from->numa_node != cluster->ranks[sample->to].numa_node)
        string_append(text, ", across NUMA nodes");
    if (sample->staging == STAGING_STAGED)
        string_append(text, ", staged");
    if (rate > 0)
        string_append(text, ", up to %.3g GB/s", rate / 1e9);
    if (from->gpu_model && zone != ZONE_NETWORK && zone != ZONE_LOOPBACK)
        string_append(text, ", %s", cluster_text(cluster, from->gpu_model));
}

static void add_shortfall(struct string *text, const struct verdict *verdict, size_t number,
                          enum link_metric metric)
{
    static const char *const bases[BASIS_COUNT] = {"", "the limit of", "the baseline's",
                                                   "its ceiling of", "its peers'"};
    const struct criteria *criteria = verdict->criteria;
    const struct sample *sample = &verdict->cluster->samples[number];
    const struct grade *grade = &verdict->grades[number];
    enum basis basis = grade->bases[metric];
    double tolerance = basis == BASIS_LIMIT ? 0 : criteria->tolerances[metric];
    double expected =
        basis == BASIS_CEILING
            ? sample->ceiling
            : grade->bars[metric] / (1 + (metric == LINK_LATENCY ? tolerance : -tolerance));
    string_join(text, "; ", "%s against %s %s",
                word_figure(criteria, metric, speed_of(&sample->speed, metric)).text, bases[basis],
                word_figure(criteria, metric, expected).text);
}

const char *word_sample(const struct verdict *verdict, size_t number)
{
    const struct cluster *cluster = verdict->cluster;
    const struct sample *sample = &cluster->samples[number];
    const struct grade *grade = &verdict->grades[number];
    STRING(text);
    if (sample->state != LINK_MEASURED)
        string_append(&text, "failed: %s", cluster_text(cluster, sample->reason));
    else if (grade_has(grade, SYMPTOM_BROKEN))
        string_append(&text, "nothing moved for %s", units_seconds(sample->stall).text);
    for (int metric = 0; metric < LINK_METRIC_COUNT; metric++)
        if (grade_has(grade, SYMPTOM_SLOW + metric))
            add_shortfall(&text, verdict, number, metric);
    if (grade_has(grade, SYMPTOM_PATH))
        symptoms_describe_path(verdict, number, &text);
    if (sample->retransmissions > 0)
        string_join(&text, "; ", "%u retransmission%s (%s)", sample->retransmissions,
                    sample->retransmissions == 1 ? "" : "s",
                    cluster_text(cluster, sample->counter));
    return test_is_of_link(sample->test)
               ? VERDICT_TEXT(verdict, "%s", text.text)
               : VERDICT_TEXT(verdict, "in %s, %s", word_test(sample->test), text.text);
}

const char *word_cause(const struct verdict *verdict, const struct cause *cause, size_t links)
{
    static const char *const ways[] = {"", "sending to other", "receiving from other",
                                       "to and from other"};
    enum part part = parts_kind_of(cause->kind);
    bool crosses_leaves =
        cause->kind >= KIND_ROUTE || (cause->kind >= KIND_PATHS && cause->kind <= KIND_UPLINK);
    STRING(text);
    if (cause_is_steady(cause) && links > 0)
        string_append(&text, "%zu bad %s", links, cause->zone >= ZONE_COPY ? "checks" : "links");
    else
        string_append(&text, "%u bad samples of %u (%.0f%%)", cause->bad, cause->bad + cause->good,
                      100.0 * cause->bad / (cause->bad + cause->good));
    if (cause->zone == ZONE_INSIDE)
        string_append(&text, part == PART_CLUSTER ? " within hosts" : " within the host");
    else if (cause->zone < ZONE_COPY)
        string_append(&text, " %s %s", part <= PART_PATHS ? "between" : ways[cause->ways],
                      cause->kind == KIND_ACROSS_RAILS ? "rails"
                      : crosses_leaves                 ? "switches"
                                                       : "hosts");
    if (cause->kind == KIND_CLASS)
        string_append(&text, " (%s)", verdict->classes.items[cause->part]->text);
    string_append(&text, ", such as %s: %s",
                  word_ends(verdict, &verdict->cluster->samples[cause->example]),
                  word_sample(verdict, cause->example));
    if (cause->kind == KIND_ACROSS_RAILS && cause->symptom == SYMPTOM_BROKEN)
        string_append(&text, "; if the rails are not meant to be joined, give --scope intra,rail");
    return VERDICT_TEXT(verdict, "%s", text.text);
}
