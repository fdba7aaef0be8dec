/* The verdict for people: at the terminal, as JUnit, and as a list of hosts. */
#include "base/text.h"
#include "base/fields.h"
#include "cluster/report/figures.h"
#include "cluster/report/report.h"
#include "output/junit.h"

#include <inttypes.h>
#include <stdlib.h>

#define LINES_SHOWN 20

static const char *outcome_name(const struct verdict *verdict)
{
    return verdict->cluster->interrupted         ? "INTERRUPTED"
           : verdict->status == STATUS_OK        ? "PASS"
           : verdict->status == STATUS_UNDECIDED ? "UNDECIDED"
                                                 : "FAIL";
}

static void append_limits(struct phrase *words, const struct criteria *criteria,
                          enum link_metric metric)
{
    static const char *const reaches[] = {" within hosts", " between hosts"};
    bool are_same = criteria->limits[REACH_INTRA][metric] == criteria->limits[REACH_INTER][metric];
    for (int reach = are_same ? REACH_INTER : REACH_INTRA; reach <= REACH_INTER; reach++)
        if (criteria->limits[reach][metric] > 0)
            TEXT_APPEND(words->text, "; %s %s%s", metric == LINK_BANDWIDTH ? "at least" : "at most",
                        word_figure(criteria, metric, criteria->limits[reach][metric]).text,
                        are_same ? "" : reaches[reach]);
}

struct phrase verdict_word_criteria(const struct verdict *verdict)
{
    static const char *const bases[BASIS_COUNT] = {[BASIS_BASELINE] = "the baseline",
                                                   [BASIS_CEILING] = "the ceiling",
                                                   [BASIS_PEERS] = "the best peers"};
    const struct criteria *criteria = verdict->criteria;
    struct phrase all = {""}, words;
    for (int metric = 0; metric < LINK_METRIC_COUNT; metric++)
        append_limits(&all, criteria, metric);
    for (int basis = BASIS_BASELINE; basis < BASIS_COUNT; basis++)
        if (verdict->judged_by[basis] > 0)
            TEXT_APPEND(all.text, "; %s less %g%% (%" PRIu64 " links)", bases[basis],
                        100 * criteria->tolerances[LINK_BANDWIDTH], verdict->judged_by[basis]);
    if (criteria->oversubscription > 0)
        TEXT_APPEND(all.text, "; uplinks of %g:1", criteria->oversubscription);
    if (*criteria->path.transport)
        TEXT_APPEND(all.text, "; only %s", criteria->path.transport);
    if (criteria->path.direct)
        TEXT_APPEND(all.text, "; no staging");
    if (criteria->gpus_per_host > 0)
        TEXT_APPEND(all.text, "; %" PRIu64 " GPUs a host", criteria->gpus_per_host);
    if (criteria->hosts)
        TEXT_APPEND(all.text, "; a list of %zu hosts", criteria->hosts->count);
    TEXT_COPY(words.text, *all.text ? all.text + 2 : "nothing");
    return words;
}

static void print_probe(FILE *stream, const struct verdict *verdict)
{
    const struct cluster *cluster = verdict->cluster;
    struct names transports = figures_of_transports(cluster);
    char memory[2 * OPTION_WORD_SIZE] = "", names[256], line[512];
    const json_t *types = json_object_get(cluster->spec, "memory");
    fields_to_text(json_equal(json_array_get(types, 0), json_array_get(types, 1))
                       ? json_array_get(types, 0)
                       : types,
                   " to ", memory, sizeof memory);
    names_join(&transports, ", ", names, sizeof names);
    TEXT_FORMAT(line, "%.40s at %s on %s memory, over %s", field_text(cluster->spec, "test"),
                units_size(field_count(cluster->spec, "size")).text, memory,
                *names ? names : "no known transport");
    text_make_printable(line);
    if (cluster->spec)
        fprintf(stream, "Measured: %s\n", line);
    fprintf(stream, "Judged against: %s\n", verdict_word_criteria(verdict).text);
    names_release(&transports);
}

static struct quantity rate(const struct verdict *verdict, double bytes_per_second)
{
    return word_figure(verdict->criteria, LINK_BANDWIDTH, bytes_per_second);
}

static void print_uplinks(FILE *stream, const struct verdict *verdict)
{
    const struct fabric *fabric = &verdict->fabric;
    for (unsigned leaf = 0; leaf < fabric->leaves.count; leaf++) {
        const struct uplink_load *ways = verdict->uplinks[leaf].ways,
                                 *worse = uplink_worse_way(&verdict->uplinks[leaf]);
        char name[256];
        fabric_name_leaf(fabric, fabric->leaves.first[leaf], name, sizeof name);
        if (worse->flows > 0)
            fprintf(stream,
                    "Uplink %s: %.1f:1; %u ranks at once send %s and receive %s, against %s for "
                    "one alone\n",
                    name, worse->ratio, worse->flows, rate(verdict, ways[0].bytes_per_second).text,
                    rate(verdict, ways[1].bytes_per_second).text,
                    rate(verdict, verdict->link_rate).text);
    }
}

static void print_flows(FILE *stream, const struct verdict *verdict)
{
    static const char *const checks[FLOW_TEST_COUNT] = {
        [FLOW_COPY_TO_GPU] = "Copy from the host to",
        [FLOW_COPY_FROM_GPU] = "Copy to the host from",
        [FLOW_LOOPBACK] = "Loopback through"};
    const struct cluster *cluster = verdict->cluster;
    struct incast *incasts;
    size_t count = figures_of_incasts(cluster, &incasts), lowest = 0;
    for (size_t i = 0; i < count; i++)
        lowest = incasts[i].bytes_per_second < incasts[lowest].bytes_per_second ? i : lowest;
    for (const struct incast *incast = incasts; incast < incasts + count; incast++)
        if (count <= LINES_SHOWN || incast == incasts + lowest)
            fprintf(
                stream, "Incast of %u into rank %u (%s)%s: %s in total; the least share is %s\n",
                incast->senders, incast->target, cluster_host_name(cluster, incast->target),
                count <= LINES_SHOWN ? "" : ", the lowest of all",
                rate(verdict, incast->bytes_per_second).text, rate(verdict, incast->least).text);
    free(incasts);
    for (const struct flow *flow = cluster->flows; flow < cluster->flows + cluster->flow_count;
         flow++) {
        const struct link *link = &flow->link;
        bool is_nic = flow->test == FLOW_LOOPBACK;
        if (checks[flow->test] && link->state == LINK_MEASURED)
            fprintf(
                stream, "%s %s%s: %s%s%s\n", checks[flow->test], is_nic ? "" : "GPU ",
                cluster_text(cluster, is_nic ? link->devices[0] : cluster->ranks[link->from].pci),
                rate(verdict, link->speed.bytes_per_second).text,
                link->ceiling > 0 ? ", of at most " : "",
                link->ceiling > 0 ? rate(verdict, link->ceiling).text : "");
    }
}

void verdict_print(FILE *stream, const struct verdict *verdict)
{
    const struct cluster *cluster = verdict->cluster;
    verdict_print_matrix(stream, verdict);
    fputc('\n', stream);
    print_uplinks(stream, verdict);
    print_flows(stream, verdict);
    print_probe(stream, verdict);
    fprintf(stream, "\n%s: %u ranks, %" PRIu64 " of %" PRIu64 " links measured",
            outcome_name(verdict), cluster->rank_count, verdict->measured,
            cluster->planned > cluster->link_count ? cluster->planned : cluster->link_count);
    if (verdict->retested > 0)
        fprintf(stream, ", %" PRIu64 " retested alone and %" PRIu64 " of those cleared",
                verdict->retested, verdict->cleared);
    fprintf(stream, "; tolerance %g%%\n", 100 * verdict->criteria->tolerances[LINK_BANDWIDTH]);

    for (size_t i = 0; i < verdict->finding_count && i < LINES_SHOWN; i++)
        fprintf(stream, "  %s: %s\n", word_part(verdict, &verdict->findings[i]).text,
                verdict->findings[i].text);
    if (verdict->finding_count > LINES_SHOWN)
        fprintf(stream, "  and %zu more findings, which --json and --junit have\n",
                verdict->finding_count - LINES_SHOWN);
    for (size_t i = 0; i < verdict->remarks.count; i++)
        fprintf(stream, "  remark: %s\n", verdict->remarks.items[i]->text);
}

void verdict_write_junit(FILE *stream, const struct verdict *verdict)
{
    struct junit_suite suite = {.name = "perftest accept"};
    char summary[ERROR_TEXT_MAX];
    bool is_unfinished =
        verdict->unmeasured || verdict->cluster->pending || verdict->cluster->interrupted;
    for (size_t i = 0; i < verdict->finding_count; i++)
        junit_add(&suite, word_part(verdict, &verdict->findings[i]).text, JUNIT_FAILED,
                  verdict->findings[i].text);
    names_join(&verdict->remarks, ". ", summary, sizeof summary);
    junit_add(&suite, verdict->finding_count ? "all other links" : "all links",
              is_unfinished                                               ? JUNIT_FAILED
              : verdict->undecided || verdict->status == STATUS_UNDECIDED ? JUNIT_ERROR
                                                                          : JUNIT_PASSED,
              summary);
    names_add_printable(&suite.notes, "Judged against: %s", verdict_word_criteria(verdict).text);
    for (size_t i = 0; i < verdict->remarks.count; i++)
        names_add(&suite.notes, verdict->remarks.items[i]->text);
    junit_write(stream, &suite);
    junit_release(&suite);
}

void verdict_write_drain(FILE *stream, const struct verdict *verdict)
{
    struct names hosts = verdict_hosts_to_drain(verdict);
    for (size_t i = 0; i < hosts.count; i++)
        fprintf(stream, "%s\n", hosts.items[i]->text);
    names_release(&hosts);
}
