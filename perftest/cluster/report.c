/* Puts findings into words. */
#include "cluster/report.h"

#include "base/fields.h"
#include "base/text.h"
#include "base/units.h"
#include "output/junit.h"
#include "records/record.h"

#include <inttypes.h>

#define FINDINGS_SHOWN 20

struct sentence {
    char text[ERROR_TEXT_MAX + 1024];
};

static const char *const part_names[] = {"host", "rank", "link"};

static void append_rank(struct sentence *sentence, const struct cluster *cluster, unsigned number)
{
    const struct rank *rank = &cluster->ranks[number];
    TEXT_APPEND(sentence->text, "%u", number);
    if (rank->host && rank->pci)
        TEXT_APPEND(sentence->text, " (%s, GPU %s)", cluster_text(cluster, rank->host),
                    cluster_text(cluster, rank->pci));
    else if (rank->host)
        TEXT_APPEND(sentence->text, " (%s)", cluster_text(cluster, rank->host));
}

static struct sentence name_part(const struct cluster *cluster, const struct finding *finding)
{
    struct sentence name;
    TEXT_FORMAT(name.text, "%s ", part_names[finding->part]);
    if (finding->part == PART_HOST)
        TEXT_APPEND(name.text, "%s", cluster_text(cluster, cluster->ranks[finding->rank].host));
    else
        append_rank(&name, cluster, finding->rank);
    if (finding->part == PART_LINK) {
        TEXT_APPEND(name.text, " %s ", finding->ways & WAY_IN ? "<->" : "->");
        append_rank(&name, cluster, finding->other);
    }
    return name;
}

static void append_flaw(struct sentence *sentence, const struct cluster *cluster,
                        const struct verdict *verdict, uint32_t index)
{
    static const char *const bases[] = {"", "the limit of", "the baseline's", "its peers'"};
    const struct link *link = &cluster->links[index];
    const struct assessment *assessment = &verdict->assessments[index];
    const char *text = cluster_text(cluster, link->text);
    char flaws[ERROR_TEXT_MAX] = "";
    if (assessment->flaws & FLAW_FAILED)
        TEXT_APPEND(flaws, "; failed: %s", text);
    for (int metric = 0; metric < LINK_METRIC_COUNT; metric++) {
        struct quantity (*show)(double) =
            metric == LINK_BANDWIDTH ? units_bandwidth : units_seconds;
        if (assessment->flaws & 1U << metric)
            TEXT_APPEND(flaws, "; %s against %s %s", show(link_figure(link, metric)).text,
                        bases[assessment->bases[metric]], show(assessment->expected[metric]).text);
    }
    if (assessment->flaws & FLAW_TRANSPORT)
        TEXT_APPEND(flaws, "; over %s, where its peers use %s", text,
                    cluster_text(cluster, assessment->usual_transports));
    if (assessment->flaws & FLAW_PATH) {
        link_check_path(cluster, link, &verdict->criteria->path, flaws, sizeof flaws);
        if (*text)
            TEXT_APPEND(flaws, " (%s%s%s)", cluster_text(cluster, link->protocol),
                        link->protocol ? " over " : "over ", text);
    }
    TEXT_APPEND(sentence->text, "%s", *flaws ? flaws + 2 : "");
}

static struct sentence describe(const struct cluster *cluster, const struct verdict *verdict,
                                const struct finding *finding)
{
    static const char *const ways[] = {"", "sending to", "receiving from", "to and from"};
    struct sentence sentence = {""};
    if (finding->example == NO_LINK) {
        TEXT_COPY(sentence.text, cluster_text(cluster, cluster->ranks[finding->rank].fault));
        return sentence;
    }
    const struct link *link = &cluster->links[finding->example];
    if (finding->part != PART_LINK)
        TEXT_FORMAT(sentence.text, "%zu bad links %s %s, such as %u -> %u: ", finding->link_count,
                    ways[finding->ways],
                    finding->both_reaches           ? "ranks of its own and other hosts"
                    : finding->reach == REACH_INTER ? "other hosts"
                                                    : "ranks of the same host",
                    link->from, link->to);
    append_flaw(&sentence, cluster, verdict, finding->example);
    return sentence;
}

/* What is wrong or open, yet no part's fault. */
static struct names remarks_of(const struct cluster *cluster, const struct verdict *verdict)
{
    const struct {
        uint64_t count;
        const char *text;
    } remarks[] = {
        {verdict->unmeasured, "planned links were not measured"},
        {verdict->unjudged,
         "links have no limit, baseline or peer to be judged by; give --min-bw or --baseline"},
        {verdict->disagreeing,
         "links differ from the others, and there is no healthy peer, such as the same pair of "
         "GPUs on another host, to say which are right; give --min-bw or --baseline"},
    };
    struct names lines = {0};
    for (size_t i = 0; i < COUNT_OF(remarks); i++)
        if (remarks[i].count > 0)
            names_add_printable(&lines, "%" PRIu64 " %s", remarks[i].count, remarks[i].text);
    if (verdict->baseline_unmatched)
        names_add_printable(
            &lines, "the baseline has none of these links; it knows them by host name and GPU");
    for (int reach = REACH_INTRA; reach <= REACH_INTER; reach++)
        if (verdict->idle_limits[reach])
            names_add_printable(&lines, "no link is %s, so the limit for those judged nothing",
                                reach == REACH_INTRA ? "within a host" : "between hosts");
    if (cluster->planned == 0 && cluster->link_count == 0)
        names_add_printable(&lines, "there is no link in the scope to measure");
    return lines;
}

static const char *outcome_name(const struct verdict *verdict)
{
    return verdict->status == STATUS_OK          ? "PASS"
           : verdict->status == STATUS_UNDECIDED ? "UNDECIDED"
                                                 : "FAIL";
}

void verdict_print(FILE *stream, const struct cluster *cluster,
                   const struct link_criteria *criteria, const struct verdict *verdict)
{
    verdict_print_matrix(stream, cluster, verdict);
    fprintf(stream, "\n%s: %u ranks, %" PRIu64 " of %" PRIu64 " links measured",
            outcome_name(verdict), cluster->rank_count, verdict->measured,
            cluster->planned > cluster->link_count ? cluster->planned : cluster->link_count);
    if (verdict->retested > 0)
        fprintf(stream, ", %" PRIu64 " retested alone and %" PRIu64 " of those cleared",
                verdict->retested, verdict->cleared);
    fprintf(stream, "; tolerance %g%%\n", 100 * criteria->tolerances[LINK_BANDWIDTH]);

    for (size_t i = 0; i < verdict->finding_count && i < FINDINGS_SHOWN; i++)
        fprintf(stream, "  %s: %s\n", name_part(cluster, &verdict->findings[i]).text,
                describe(cluster, verdict, &verdict->findings[i]).text);
    if (verdict->finding_count > FINDINGS_SHOWN)
        fprintf(stream, "  and %zu more findings, which --json and --junit have\n",
                verdict->finding_count - FINDINGS_SHOWN);
    struct names remarks = remarks_of(cluster, verdict);
    for (size_t i = 0; i < remarks.count; i++)
        fprintf(stream, "  %s\n", remarks.items[i]->text);
    names_release(&remarks);
}

static void record_finding(json_t *record, const struct cluster *cluster,
                           const struct verdict *verdict, const struct finding *finding)
{
    static const char *const directions[] = {NULL, "out", "in", "both"};
    const char *host = cluster_text(cluster, cluster->ranks[finding->rank].host);
    json_t *links = json_object_get(record, "bad_links");
    json_t *entry = json_pack("{sssss s?}", "part", part_names[finding->part], "host", host,
                              "direction", directions[finding->ways]);
    if (finding->part == PART_HOST) {
        fields_add_unique(json_object_get(record, "bad_hosts"), host);
    } else if (finding->part == PART_RANK) {
        json_array_append_new(json_object_get(record, "bad_ranks"), json_integer(finding->rank));
        field_set_count(entry, "rank", finding->rank);
    } else {
        json_array_append_new(links, json_pack("[ii]", finding->rank, finding->other));
        if (finding->ways & WAY_IN)
            json_array_append_new(links, json_pack("[ii]", finding->other, finding->rank));
        field_set_count(entry, "from", finding->rank);
        field_set_count(entry, "to", finding->other);
    }
    field_set_count(entry, "links", finding->link_count);
    field_set_text(entry, "text", describe(cluster, verdict, finding).text);
    json_array_append_new(json_object_get(record, "findings"), entry);
}

json_t *verdict_record(const struct cluster *cluster, const struct link_criteria *criteria,
                       const struct verdict *verdict)
{
    json_t *record = record_create("verdict");
    field_set_flag(record, "passed", verdict->status == STATUS_OK);
    field_set_flag(record, "undecided", verdict->status == STATUS_UNDECIDED);
    json_object_update_new(record, json_pack("{s[]s[]s[]s[]s[]}", "bad_hosts", "bad_ranks",
                                             "bad_links", "findings", "remarks"));
    struct names remarks = remarks_of(cluster, verdict);
    for (size_t i = 0; i < remarks.count; i++)
        fields_add_unique(json_object_get(record, "remarks"), remarks.items[i]->text);
    names_release(&remarks);
    for (size_t i = 0; i < verdict->finding_count; i++)
        record_finding(record, cluster, verdict, &verdict->findings[i]);
    field_set_count(record, "ranks", cluster->rank_count);
    field_set_count(record, "planned", cluster->planned);
    field_set_count(record, "measured", verdict->measured);
    field_set_count(record, "unmeasured", verdict->unmeasured);
    field_set_count(record, "retested", verdict->retested);
    field_set_number(record, "tolerance", criteria->tolerances[LINK_BANDWIDTH]);
    return record;
}

void verdict_write_junit(FILE *stream, const struct cluster *cluster, const struct verdict *verdict)
{
    struct junit_suite suite = {.name = "perftest accept"};
    struct names remarks = remarks_of(cluster, verdict);
    char summary[ERROR_TEXT_MAX];
    for (size_t i = 0; i < verdict->finding_count; i++)
        junit_add(&suite, name_part(cluster, &verdict->findings[i]).text, JUNIT_FAILED,
                  describe(cluster, verdict, &verdict->findings[i]).text);
    names_join(&remarks, ". ", summary, sizeof summary);
    junit_add(&suite, verdict->finding_count ? "all other links" : "all links",
              verdict->unmeasured ? JUNIT_FAILED
              : *summary          ? JUNIT_ERROR
                                  : JUNIT_PASSED,
              summary);
    junit_write(stream, &suite);
    junit_release(&suite);
    names_release(&remarks);
}
