/* Records what only the judge knows: what was demanded, and the findings. summary.c adds the rest.
 */
#include "report/accept/record.h"

#include "accept/judge/judge.h"
#include "accept/judge/wording.h"
#include "base/alloc.h"
#include "base/fields.h"
#include "base/hostlist.h"
#include "base/text.h"
#include "base/wire.h"
#include "records/record.h"
#include "report/accept/drawings.h"

#include <inttypes.h>
#include <stdlib.h>

/* A limit keeps every digit that the user gave it. */
static struct quantity word_limit(const struct criteria *criteria, enum link_metric metric,
                                  double limit)
{
    const struct limit_unit *unit = &criteria->units[metric];
    struct quantity words;
    if (!*unit->name)
        return word_figure(criteria, metric, limit);
    TEXT_FORMAT(words.text, "%.8g %s", limit / unit->size, unit->name);
    return words;
}

static void add_limits(struct names *demands, const struct criteria *criteria,
                       enum link_metric metric)
{
    static const char *const reaches[] = {" within hosts", " between hosts"};
    bool are_same = criteria->limits[REACH_INTRA][metric] == criteria->limits[REACH_INTER][metric];
    for (int reach = are_same ? REACH_INTER : REACH_INTRA; reach <= REACH_INTER; reach++)
        if (criteria->limits[reach][metric] > 0)
            names_add_printable(demands, "%s %s%s",
                                metric == LINK_BANDWIDTH ? "at least" : "a latency of at most",
                                word_limit(criteria, metric, criteria->limits[reach][metric]).text,
                                are_same ? "" : reaches[reach]);
}

static void add_comparisons(struct names *demands, const struct verdict *verdict)
{
    static const char *const bases[BASIS_COUNT] = {[BASIS_BASELINE] = "the baseline",
                                                   [BASIS_CEILING] =
                                                       "a healthy share of the ceiling",
                                                   [BASIS_PEERS] = "the best peers"};
    const double *tolerances = verdict->criteria->tolerances;
    uint64_t latencies[BASIS_COUNT] = {0};
    uint64_t bandwidths[BASIS_COUNT] = {0};
    for (size_t i = 0; i < verdict->cluster->sample_count; i++) {
        bool counts = verdict->cluster->samples[i].test == TEST_ROUND &&
                      !verdict->cluster->samples[i].retired;
        bandwidths[verdict->grades[i].bases[LINK_BANDWIDTH]] += counts;
        if (verdict->grades[i].yardstick_basis != verdict->grades[i].bases[LINK_BANDWIDTH])
            bandwidths[verdict->grades[i].yardstick_basis] += counts;
        latencies[verdict->grades[i].bases[LINK_LATENCY]] += counts;
    }
    for (int basis = BASIS_BASELINE; basis <= BASIS_PEERS; basis++)
        if (bandwidths[basis] > 0)
            names_add_printable(demands, "%s less %g%% (%" PRIu64 " link%s)", bases[basis],
                                100 * tolerances[LINK_BANDWIDTH], bandwidths[basis],
                                bandwidths[basis] == 1 ? "" : "s");
    for (int basis = BASIS_BASELINE; basis <= BASIS_PEERS; basis++)
        if (latencies[basis] > 0)
            names_add_printable(demands, "the latency of %s plus %g%% (%" PRIu64 " link%s)",
                                bases[basis], 100 * tolerances[LINK_LATENCY], latencies[basis],
                                latencies[basis] == 1 ? "" : "s");
}

/* Returns a list of texts that say what the cluster was held against. */
static json_t *list_demands(const struct verdict *verdict)
{
    const struct criteria *criteria = verdict->criteria;
    const json_t *baseline =
        criteria->baseline ? json_array_get(criteria->baseline->runs, 0) : NULL;
    NAMES(demands);
    for (int metric = 0; metric < LINK_METRIC_COUNT; metric++)
        add_limits(&demands, criteria, metric);
    if (criteria->copy_limit > 0)
        names_add_printable(&demands, "host copies of at least %s",
                            word_limit(criteria, LINK_BANDWIDTH, criteria->copy_limit).text);
    add_comparisons(&demands, verdict);
    if (baseline)
        names_add_printable(&demands, "as the baseline, run %.40s of %.40s",
                            field_text(baseline, "run"), field_text(baseline, "time"));
    if (criteria->oversubscription > 0)
        names_add_printable(&demands, "uplinks of %g:1", criteria->oversubscription);
    if (*criteria->path.transport)
        names_add_printable(&demands, "only %s", criteria->path.transport);
    if (criteria->path.direct)
        names_add(&demands, "no staging");
    if (criteria->gpus_per_host > 0)
        names_add_printable(&demands, "%" PRIu64 " GPUs a host", criteria->gpus_per_host);
    if (criteria->hosts)
        names_add_printable(&demands, "a list of %zu hosts", criteria->hosts->count);
    return list_of_names(&demands);
}

/* Of two leaves that cannot be told apart, a finding names both, as "A or B". */
static bool is_under(const struct verdict *verdict, const struct finding *finding, unsigned rank)
{
    const struct fabric *fabric = &verdict->fabric;
    const struct cluster *cluster = verdict->cluster;
    if (text_equal(finding->name, cluster_text(cluster, cluster->ranks[rank].parent)))
        return true;
    return fabric->leaves.count == 2 || text_equal(finding->name, fabric_leaf_name(fabric, rank));
}

/* Whether the rank is within the part that the finding names, or at an end of it. */
static bool holds_rank(const struct verdict *verdict, const struct finding *finding, unsigned rank)
{
    const struct fabric *fabric = &verdict->fabric;
    const struct grouping *groups[PART_COUNT] = {[PART_RACK] = &fabric->racks,
                                                 [PART_RAIL] = &fabric->rails,
                                                 [PART_HOST] = &fabric->hosts,
                                                 [PART_NIC] = &fabric->nics,
                                                 [PART_RANK] = &fabric->ranks};
    if (finding->part == PART_SWITCH)
        return is_under(verdict, finding, rank);
    if (groups[finding->part])
        return groups[finding->part]->of[rank] == groups[finding->part]->of[finding->rank];
    return rank == finding->rank || rank == finding->other;
}

static void add_devices(struct names *devices, const struct cluster *cluster,
                        const struct finding *finding, const struct rank *rank)
{
    enum part part = finding->part;
    bool is_within_host =
        part == PART_LINK && cluster_same_host(cluster, finding->rank, finding->other);
    const char *nic = cluster_text(cluster, rank_nic(rank));
    if (rank->pci && (part == PART_RANK || is_within_host))
        names_add_printable(devices, "GPU %s", cluster_text(cluster, rank->pci));
    if (!*nic || is_within_host || part == PART_NIC || part == PART_SWITCH || part == PART_RACK)
        return;
    if (part == PART_LINK && finding->ways)
        names_add_printable(devices, "%s of %s", nic, cluster_text(cluster, rank->host));
    else if (part == PART_RAIL || finding->ways)
        names_add(devices, nic);
}

/* Adds what someone who is sent to mend the part needs in order to find it. The ranks that use a
 * bad NIC also go into "bad_ranks", for programs that know nothing of NICs. */
static void locate_finding(json_t *entry, json_t *bad_ranks, const struct verdict *verdict,
                           const struct finding *finding)
{
    const struct cluster *cluster = verdict->cluster;
    NAMES(hosts);
    NAMES(devices);
    json_t *ranks = json_array();
    STRING(list);
    for (unsigned number = 0; finding->rank != NO_RANK && number < cluster->rank_count; number++) {
        const struct rank *rank = &cluster->ranks[number];
        if (!holds_rank(verdict, finding, number))
            continue;
        json_array_append_new(ranks, json_integer(number));
        if (finding->part == PART_RANK ||
            (finding->part == PART_NIC && (finding->ways || rank->fault)))
            json_array_append_new(bad_ranks, json_integer(number));
        if (rank->host) {
            names_add(&hosts, cluster_text(cluster, rank->host));
            add_devices(&devices, cluster, finding, rank);
        }
    }
    /* A port that is down need not be the one that its rank used. */
    if (finding->part == PART_NIC)
        names_add(&devices, finding->name);
    hostlist_compress(&hosts, &list);
    field_set_text(entry, "hosts", list.text);
    json_object_set_new(entry, "devices", list_of_names(&devices));
    json_object_set_new(entry, "ranks", ranks);
}

/* Of the samples between leaves that count, or of all over the network if no leaves are known. */
static double share_of_bad_paths(const struct verdict *verdict)
{
    const struct cluster *cluster = verdict->cluster;
    double bad = 0, all = 0;
    for (size_t i = 0; i < cluster->sample_count; i++) {
        const struct sample *sample = &cluster->samples[i];
        bool counts =
            test_is_of_link(sample->test) && sample->state != LINK_PLANNED && !sample->retired &&
            sample_zone(cluster, sample) == ZONE_NETWORK &&
            !grade_is_set_aside(verdict, &verdict->grades[i]) &&
            (verdict->fabric.leaves.count < 2 || grouping_parts(&verdict->fabric.leaves, sample));
        all += counts;
        bad += counts && verdict->grades[i].blamed;
    }
    return bad / all;
}

static void add_finding(json_t *record, const struct verdict *verdict,
                        const struct finding *finding)
{
    static const char *const directions[] = {NULL, "out", "in", "both"};
    static const char *const timings[WHEN_COUNT] = {"always", "under_load", "intermittent"};
    const struct cluster *cluster = verdict->cluster;
    const char *host = finding->part == PART_HOST ? finding->name
                       : finding->part < PART_HOST
                           ? ""
                           : cluster_text(cluster, cluster->ranks[finding->rank].host);
    json_t *entry =
        json_pack("{sssss s? ss}", "part", part_names[finding->part], "host", host, "direction",
                  directions[finding->ways], "when", timings[finding->when]);
    if (finding->part == PART_HOST)
        json_array_append_new(json_object_get(record, "bad_hosts"), fields_string(host));
    if (finding->part == PART_NIC || finding->part == PART_SWITCH)
        field_set_text(entry, part_names[finding->part], finding->name);
    if (finding->part == PART_RAIL)
        field_set_count(entry, "rail", fabric_rail_number(&verdict->fabric, finding->rank));
    if (finding->part == PART_RANK)
        field_set_count(entry, "rank", finding->rank);
    if (finding->part == PART_LINK) {
        field_set_count(entry, "from", finding->rank);
        field_set_count(entry, "to", finding->other);
        for (unsigned way = 0; way < (finding->ways & WAY_IN ? 2 : 1); way++)
            json_array_append_new(json_object_get(record, "bad_links"),
                                  json_pack("[ii]", way ? finding->other : finding->rank,
                                            way ? finding->rank : finding->other));
    }
    if (finding->part == PART_PATHS)
        field_set_number(entry, "share", share_of_bad_paths(verdict));
    field_set_count(entry, "links", finding->link_count);
    field_set_text(entry, "name", word_part(verdict, finding));
    field_set_text(entry, "text", finding->text);
    locate_finding(entry, json_object_get(record, "bad_ranks"), verdict, finding);
    json_array_append_new(json_object_get(record, "findings"), entry);
}

static json_t *count_findings(const struct verdict *verdict)
{
    json_t *counts = json_object();
    for (unsigned part = 0; part < PART_COUNT; part++) {
        size_t count = 0;
        FOR_EACH (const struct finding, finding, verdict->findings, verdict->finding_count)
            count += finding->part == part;
        field_set_count(counts, part_names[part], count);
    }
    return counts;
}

static json_t *describe_uplink(const struct verdict *verdict, unsigned leaf)
{
    const struct fabric *fabric = &verdict->fabric;
    const struct uplink_load *ways = verdict->uplinks[leaf].ways,
                             *worse = uplink_worse_way(&verdict->uplinks[leaf]);
    unsigned rank = fabric->leaves.first[leaf];
    bool is_blamed = false;
    STRING(hosts);
    FOR_EACH (const struct finding, finding, verdict->findings, verdict->finding_count)
        is_blamed |= finding->part == PART_SWITCH && is_under(verdict, finding, rank);
    fabric_list_hosts(fabric, leaf, &hosts);
    json_t *entry =
        json_pack("{sssssbsbsi}", "switch", fabric_leaf_name(fabric, rank), "hosts", hosts.text,
                  "inferred", fabric->leaves_inferred, "blamed", is_blamed, "flows", worse->nics);
    if (worse->nics > 0) {
        field_set_number(entry, "ratio", worse->ratio);
        field_set_number(entry, "out_bytes_per_second", ways[0].bytes_per_second);
        field_set_number(entry, "in_bytes_per_second", ways[1].bytes_per_second);
        field_set_number(entry, "alone_bytes_per_second", verdict->link_rate);
    }
    return entry;
}

static void add_criteria(json_t *record, const struct verdict *verdict)
{
    const struct criteria *criteria = verdict->criteria;
    json_t *demands = list_demands(verdict);
    STRING(all);
    fields_append_text(&all, demands, "; ");
    field_set_number(record, "tolerance", criteria->tolerances[LINK_BANDWIDTH]);
    field_set_text(record, "criteria",
                   all.length ? all.text : "no figure; only that each link carries its payload");
    json_object_set_new(record, "demands", demands);
    json_auto_t *given = criteria_describe(criteria);
    json_t *options = json_array();
    FOR_EACH_MEMBER (name, value, given)
        if (!text_ends_with(name, "tolerance"))
            fields_add_unique(options, name);
    json_object_set_new(record, "demand_options", options);
    if (*criteria->units[LINK_BANDWIDTH].name)
        json_object_set_new(record, "limit_unit", unit_describe(&criteria->units[LINK_BANDWIDTH]));
}

json_t *verdict_record(const struct verdict *verdict)
{
    static const struct wire_member counts[] = {
        WIRE_COUNT(struct verdict, measured), WIRE_COUNT(struct verdict, unmeasured),
        WIRE_COUNT(struct verdict, retested), WIRE_COUNT(struct verdict, cleared), WIRE_END};
    json_t *record = record_create("verdict"), *uplinks = json_array();
    struct names drained = verdict_hosts_to_drain(verdict);
    unsigned leaves = verdict->fabric.leaves.count;
    json_auto_t *labels = json_object();
    FOR_EACH_ITEM (run, verdict->cluster->runs)
        json_object_update(labels, json_object_get(run, "labels"));
    if (json_object_size(labels) > 0)
        json_object_set(record, "labels", labels);
    record_apply_labels(record);
    field_set_flag(record, "passed", verdict->status == STATUS_OK);
    field_set_flag(record, "undecided", verdict->status == STATUS_UNDECIDED);
    field_set_flag(record, "interrupted", verdict->cluster->interrupted);
    field_set_flag(record, "unfinished", verdict->cluster->pending != 0);
    field_set_flag(record, "left_open", verdict->undecided);
    json_object_update_new(
        record, json_pack("{s[]s[]s[]s[]}", "bad_hosts", "bad_ranks", "bad_links", "findings"));
    FOR_EACH (const struct finding, finding, verdict->findings, verdict->finding_count)
        add_finding(record, verdict, finding);
    json_object_set_new(record, "finding_counts", count_findings(verdict));
    json_object_set_new(record, "remarks", list_of_names(&verdict->remarks));
    json_object_set_new(record, "drain", list_of_names(&drained));
    names_release(&drained);
    json_object_update_new(record, wire_encode(counts, verdict));
    add_criteria(record, verdict);
    for (unsigned leaf = 0; leaves > 1 && leaf < leaves; leaf++)
        json_array_append_new(uplinks, describe_uplink(verdict, leaf));
    json_object_set_new(record, "uplinks", uplinks);
    summary_complete(&(struct evidence){record, verdict->cluster, &verdict->fabric, verdict, NULL});
    return record;
}
