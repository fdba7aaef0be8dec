/* Renumbers the later run's ranks and texts. */
#include "cluster/merge.h"

#include "base/alloc.h"
#include "cluster/judge/judge.h"
#include "cluster/probe.h"

#include <stdlib.h>

static text_id adopt_text(struct cluster *cluster, const struct cluster *later, text_id id)
{
    return cluster_intern(cluster, cluster_text(later, id));
}

static struct rank adopt_rank(struct cluster *cluster, const struct cluster *later, unsigned number)
{
    const struct rank *source = &later->ranks[number];
    struct rank rank = *source;
    text_id *texts[] = {&rank.host,      &rank.pci,          &rank.nic,   &rank.devices,
                        &rank.leaf,      &rank.parent,       &rank.fault, &rank.ucx_version,
                        &rank.gpu_model, &rank.gpu_pcie.text};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = adopt_text(cluster, later, *texts[i]);
    rank.ports = alloc_zeroed(rank.port_count, sizeof *rank.ports);
    rank.counters = alloc_zeroed(rank.counter_count, sizeof *rank.counters);
    for (size_t i = 0; i < rank.port_count; i++) {
        rank.ports[i] = source->ports[i];
        rank.ports[i].name = adopt_text(cluster, later, source->ports[i].name);
        rank.ports[i].pcie.text = adopt_text(cluster, later, source->ports[i].pcie.text);
    }
    for (size_t i = 0; i < rank.counter_count; i++)
        rank.counters[i] = (struct counter_rise){
            adopt_text(cluster, later, source->counters[i].name), source->counters[i].rise};
    return rank;
}

/* A rank that never arrived has no name, so any new rank may be it. */
static unsigned find_vacancy(const struct cluster *cluster, unsigned known, const bool *taken)
{
    unsigned number = 0;
    while (number < known && (taken[number] || cluster->ranks[number].host))
        number++;
    return number;
}

/* Each of the first `known` ranks is taken once at most, since ranks may share a place. */
static bool merge_ranks(struct cluster *cluster, const struct cluster *later, unsigned *numbers,
                        struct error *error)
{
    unsigned known = cluster->rank_count;
    bool *taken = alloc_zeroed(known, sizeof *taken), fits = true;
    for (unsigned i = 0; fits && i < later->rank_count; i++) {
        struct rank rank = adopt_rank(cluster, later, i);
        unsigned number = 0;
        while (number < known &&
               (taken[number] || !rank.host || cluster->ranks[number].host != rank.host ||
                cluster->ranks[number].place != rank.place))
            number++;
        if (number == known && rank.host)
            number = find_vacancy(cluster, known, taken);
        if (number < known)
            taken[number] = true;
        else
            number = cluster->rank_count;
        fits = number < CLUSTER_RANKS_MAX;
        cluster_reserve_ranks(cluster, number + 1);
        rank_release(&cluster->ranks[number]);
        cluster->ranks[numbers[i] = number] = rank;
    }
    free(taken);
    return fits || fail(error, STATUS_USAGE, "together they have over %d ranks", CLUSTER_RANKS_MAX);
}

static struct link adopt_link(struct cluster *cluster, const struct cluster *later,
                              const struct link *source, const unsigned *numbers)
{
    struct link link = *source;
    text_id *texts[] = {&link.text, &link.protocol, &link.devices[0], &link.devices[1]};
    for (size_t text = 0; text < COUNT_OF(texts); text++)
        *texts[text] = adopt_text(cluster, later, *texts[text]);
    link.from = (uint16_t)numbers[link.from];
    link.to = (uint16_t)numbers[link.to];
    link.turn += link.turn ? cluster->turns : 0;
    link.history = 0;
    if (source->history) {
        struct link_history *history = cluster_edit_history(cluster, &link);
        *history = *cluster_history(later, source);
        history->counter = adopt_text(cluster, later, history->counter);
    }
    return link;
}

/* For each rank, the reaches in which `later` has measured it, as the bits of a verdict's marks. */
static uint8_t *measured_again(const struct cluster *cluster, const struct cluster *later,
                               const unsigned *numbers)
{
    uint8_t *reaches = alloc_zeroed(cluster->rank_count, 1);
    for (const struct link *link = later->links; link < later->links + later->link_count; link++) {
        unsigned reach = link->state == LINK_PLANNED ? 0 : 1U << link_reach(later, link);
        reaches[numbers[link->from]] |= (uint8_t)reach;
        reaches[numbers[link->to]] |= (uint8_t)reach;
    }
    return reaches;
}

static void supersede(struct cluster *cluster, const struct verdict *earlier, const uint8_t *again)
{
    for (size_t i = 0; i < cluster->link_count; i++) {
        struct link *link = &cluster->links[i];
        unsigned reach = 1U << link_reach(cluster, link);
        unsigned blamed[] = {earlier->blamed[link->from] & reach,
                             earlier->blamed[link->to] & reach};
        if (earlier->check.assessments[i].flaws & (FLAWS_BAD | FLAW_UNMEASURED) || link->history)
            if ((blamed[0] || blamed[1]) && !(blamed[0] & ~again[link->from]) &&
                !(blamed[1] & ~again[link->to]))
                *link = (struct link){link->from, link->to, link->round, .state = LINK_SUPERSEDED};
    }
}

/* The flows of one test belong together, so a repaired rank's old ones go, whoever was to blame. */
static void merge_flows(struct cluster *cluster, const struct cluster *later,
                        const unsigned *numbers, const struct verdict *earlier,
                        const uint8_t *again)
{
    bool repeats[FLOW_TEST_COUNT] = {false};
    size_t kept = 0;
    for (size_t i = 0; i < later->flow_count; i++)
        repeats[later->flows[i].test] = true;
    for (size_t i = 0; i < cluster->flow_count; i++) {
        const struct flow *flow = &cluster->flows[i];
        unsigned from = flow->link.from, to = flow->link.to;
        bool is_repaired = earlier->blamed[from] & again[from] || earlier->blamed[to] & again[to];
        bool is_repeated = repeats[flow->test] && again[from] && again[to];
        if (!is_repeated && (!is_repaired || flow->test >= FLOW_COPY_TO_GPU))
            cluster->flows[kept++] = *flow;
    }
    cluster->flow_count = kept;
    for (const struct flow *flow = later->flows; flow < later->flows + later->flow_count; flow++)
        cluster_add_flow(cluster, flow->test, 0, 0)->link =
            adopt_link(cluster, later, &flow->link, numbers);
}

static void merge_links(struct cluster *cluster, const struct cluster *later,
                        const unsigned *numbers, const struct verdict *earlier)
{
    uint8_t *again = measured_again(cluster, later, numbers);
    supersede(cluster, earlier, again);
    merge_flows(cluster, later, numbers, earlier, again);
    for (size_t i = 0; i < later->link_count; i++) {
        struct link link = adopt_link(cluster, later, &later->links[i], numbers);
        uint32_t known = cluster_find_link(cluster, link.from, link.to);
        if (known == NO_LINK)
            *cluster_add_link(cluster, link.from, link.to, 0) = link;
        else if (link.state != LINK_PLANNED)
            cluster->links[known] = link;
    }
    cluster->turns += later->turns;
    free(again);
}

static uint64_t links_cut_off(const struct cluster *cluster)
{
    return cluster->planned > cluster->link_count ? cluster->planned - cluster->link_count : 0;
}

bool cluster_merge(struct cluster *cluster, const struct cluster *later,
                   const struct criteria *criteria, struct error *error)
{
    if (cluster->spec && later->spec && !probe_is_same(cluster->spec, later->spec))
        return fail(error, STATUS_USAGE,
                    "it was not measured with the same -t, -s and -m and other options");
    if (!cluster->spec)
        cluster->spec = json_incref(later->spec);

    uint64_t known = cluster->rank_count, missing = links_cut_off(cluster);
    size_t before = cluster->link_count;
    /* A file that was cut short does not say which links it lacks, unless it planned them all. */
    bool planned_all = cluster->planned == known * (known - 1);
    unsigned *numbers = alloc_zeroed(later->rank_count, sizeof *numbers);
    struct verdict earlier;
    judge_cluster(cluster, criteria, &earlier);
    bool merged = merge_ranks(cluster, later, numbers, error);
    if (merged)
        merge_links(cluster, later, numbers, &earlier);
    verdict_release(&earlier);
    free(numbers);
    for (size_t i = before; planned_all && missing > 0 && i < cluster->link_count; i++)
        missing -= cluster->links[i].from < known && cluster->links[i].to < known;
    cluster->planned = cluster->link_count + missing + links_cut_off(later);
    /* What the earlier run left undone is made up for only by a run of the same ranks. */
    bool is_rerun = later->rank_count == cluster->rank_count;
    cluster->pending = later->pending | (is_rerun ? 0 : cluster->pending);
    cluster->interrupted = later->interrupted;
    return merged;
}
