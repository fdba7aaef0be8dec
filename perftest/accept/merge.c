/* Finds the later run's ranks among the earlier ones, and takes over its evidence under their
 * numbers. */
#include "accept/merge.h"

#include "accept/judge/judge.h"
#include "accept/probe.h"
#include "accept/repairs.h"
#include "base/alloc.h"
#include "base/fields.h"
#include "base/hostlist.h"
#include "base/text.h"
#include "hardware/ports.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static struct rank copy_rank(const struct rank *source)
{
    struct rank rank = *source;
    rank.ports = alloc_zeroed(rank.port_count, sizeof *rank.ports);
    rank.counters = alloc_zeroed(rank.counter_count, sizeof *rank.counters);
    for (size_t i = 0; i < rank.port_count; i++)
        rank.ports[i] = source->ports[i];
    for (size_t i = 0; i < rank.counter_count; i++)
        rank.counters[i] = source->counters[i];
    return rank;
}

static unsigned count_ranks_on(const struct cluster *cluster, text_id host)
{
    unsigned count = 0;
    for (unsigned number = 0; number < cluster->rank_count; number++)
        count += cluster->ranks[number].host == host;
    return count;
}

/* Returns the known rank that `rank` is, or the number of ranks if it is new. A job with fewer
 * ranks on a host gives them other places, so then only the PCI address says which GPU was
 * retested. */
static unsigned find_rank(const struct cluster *cluster, const struct cluster *later,
                          const struct rank *rank, const bool *taken)
{
    text_id host = rank->host, pci = rank->pci;
    bool by_address = pci && count_ranks_on(later, host) < count_ranks_on(cluster, host);
    unsigned vacancy = cluster->rank_count;
    for (unsigned number = 0; host && number < cluster->rank_count; number++) {
        const struct rank *known = &cluster->ranks[number];
        if (taken[number])
            continue;
        if (known->host == host &&
            (by_address && known->pci ? known->pci == pci : known->place == rank->place))
            return number;
        /* A rank that never arrived has no name, so any new rank may be it. */
        if (!known->host && number < vacancy)
            vacancy = number;
    }
    return vacancy;
}

/* Each known rank is taken once at most, since ranks may share a place. */
static bool number_ranks(const struct cluster *cluster, const struct cluster *later,
                         unsigned *numbers, struct error *error)
{
    unsigned count = cluster->rank_count;
    bool *taken = alloc_zeroed(count, sizeof *taken);
    for (unsigned i = 0; i < later->rank_count; i++) {
        numbers[i] = find_rank(cluster, later, &later->ranks[i], taken);
        if (numbers[i] < cluster->rank_count)
            taken[numbers[i]] = true;
        else
            numbers[i] = count++;
    }
    free(taken);
    return count <= CLUSTER_RANKS_MAX ||
           fail(error, STATUS_USAGE, "together they have over %d ranks", CLUSTER_RANKS_MAX);
}

/* By rank of `later`: whether a transfer of its own went through its NIC. A loopback tries no
 * cable, so it counts only if no earlier link did either. */
static bool *find_nic_users(const struct cluster *cluster, const struct cluster *later)
{
    bool has_cables = cluster_has_cables(cluster);
    bool *users = alloc_zeroed(later->rank_count, sizeof *users);
    FOR_EACH (const struct sample, sample, later->samples, later->sample_count) {
        enum zone zone = sample_zone(later, sample);
        if (sample->state != LINK_PLANNED &&
            (zone == ZONE_NETWORK || (zone == ZONE_LOOPBACK && !has_cables)))
            users[sample->from] = users[sample->to] = true;
    }
    return users;
}

/* Whether the later run has tested a rank's old NIC. An RDMA port is tested only if some rank of
 * its host sent through it. For a rank that was on TCP, any NIC will do. */
static bool retests_nic(const struct cluster *later, const bool *users, unsigned number,
                        const char *old_nic)
{
    if (!users[number] || !strchr(old_nic, ':') || !rank_nic(&later->ranks[number]))
        return users[number];
    for (unsigned other = 0; other < later->rank_count; other++) {
        const char *nic = cluster_text(later, rank_nic(&later->ranks[other]));
        if (users[other] && cluster_same_host(later, number, other) && *nic &&
            (text_equal(nic, old_nic) || ports_list_selects(nic, old_nic)))
            return true;
    }
    return false;
}

/* What the earlier run knew of a NIC that was not tested again stays, and so does whether it shared
 * that fault. Each counter keeps the time of its own run. */
static void keep_nic(const struct cluster *cluster, struct rank *rank, const struct rank *old)
{
    size_t own_count = rank->counter_count;
    rank->nic = old->nic;
    rank->devices = old->devices;
    rank->shared_faults = old->shared_faults & ~(1U << NATURE_HARDWARE | 1U << NATURE_LOST_RANK);
    rank->counters =
        alloc_resize(rank->counters, own_count + old->counter_count + 1, sizeof *rank->counters);
    FOR_EACH (const struct counter_rise, counter, old->counters, old->counter_count)
        if (!old->pci ||
            !strstr(cluster_text(cluster, counter->name), cluster_text(cluster, old->pci)))
            rank->counters[rank->counter_count++] = *counter;
    for (size_t i = 0; i < rank->counter_count; i++)
        if (rank->counters[i].seconds == 0)
            rank->counters[i].seconds = i < own_count ? rank->seconds : old->seconds;
    rank->seconds = fmaxf(rank->seconds, old->seconds);
}

/* The first run says which ports are on trial, whichever a retest names. */
static void keep_named_ports(struct rank *rank, const struct rank *old)
{
    FOR_EACH (struct rank_port, port, rank->ports, rank->port_count)
        for (size_t i = 0; i < old->port_count; i++)
            port->named = old->ports[i].name == port->name ? old->ports[i].named : port->named;
}

/* A counter or a single link that was bad now and then is not cleared by a much shorter run. For
 * wider parts, repairs.c counts the samples. */
static void demand_long_retests(struct cluster *cluster, const struct verdict *earlier)
{
    for (size_t i = 0; i < earlier->finding_count; i++) {
        const struct finding *finding = &earlier->findings[i];
        if (finding->when == WHEN_INTERMITTENT && (!finding->ways || finding->part == PART_LINK) &&
            finding->rank != NO_RANK)
            cluster->ranks[finding->rank].seconds_owed = cluster->ranks[finding->rank].seconds / 2;
    }
}

static bool shares_a_host(const struct cluster *cluster, const unsigned *numbers, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        if (numbers[i] < cluster->rank_count && cluster->ranks[numbers[i]].host)
            return true;
    return false;
}

/* Returns for each rank whether its NIC was tested again. */
static bool *merge_ranks(struct cluster *cluster, const struct cluster *later,
                         const unsigned *numbers)
{
    bool *users = find_nic_users(cluster, later);
    bool *nics = alloc_zeroed(cluster->rank_count + later->rank_count, sizeof *nics);
    for (unsigned i = 0; i < later->rank_count; i++) {
        struct rank rank = copy_rank(&later->ranks[i]), *old = &cluster->ranks[numbers[i]];
        nics[numbers[i]] = retests_nic(later, users, i, cluster_text(cluster, rank_nic(old)));
        rank.seconds_owed = rank.seconds < old->seconds_owed ? old->seconds_owed : 0;
        keep_named_ports(&rank, old);
        if (!nics[numbers[i]] && rank_nic(old))
            keep_nic(cluster, &rank, old);
        if (!rank.leaf) {
            rank.leaf = old->leaf;
            rank.parent = old->parent;
        }
        rank.place = old->host ? old->place : rank.place;
        rank_release(old);
        *old = rank;
    }
    free(users);
    return nics;
}

/* They come in as retired, so that the earlier run can be judged as it was, with all its ranks. */
static void adopt_samples(struct cluster *cluster, const struct cluster *later,
                          const unsigned *numbers)
{
    for (unsigned i = 0, known = cluster->rank_count; i < later->rank_count; i++) {
        cluster_reserve_ranks(cluster, numbers[i] + 1);
        if (numbers[i] >= known)
            cluster->ranks[numbers[i]] = copy_rank(&later->ranks[i]);
    }
    FOR_EACH (const struct sample, source, later->samples, later->sample_count) {
        struct sample sample = *source;
        sample.from = (uint16_t)numbers[sample.from];
        sample.to = (uint16_t)numbers[sample.to];
        sample.turn += sample.turn ? cluster->turns : 0;
        sample.retired = true;
        if (sample.test != TEST_ROUND || cluster_find(cluster, &sample) == NO_SAMPLE)
            cluster_add(cluster, sample);
        else if (sample.state != LINK_PLANNED)
            cluster_add(cluster, (sample.test = TEST_RETEST, sample));
    }
    cluster->turns += later->turns;
}

/* A host was swapped if --hosts no longer lists it, and the later run has not used it. */
static void retire_swapped_hosts(struct cluster *cluster, const struct cluster *later,
                                 const struct names *hosts)
{
    FOR_EACH (struct rank, rank, cluster->ranks, hosts ? cluster->rank_count : 0) {
        struct names own = {0};
        names_add(&own, cluster_text(cluster, rank->host));
        struct names unlisted = hostlist_subtract(&own, hosts);
        rank->retired |= rank->host && unlisted.count > 0 && count_ranks_on(later, rank->host) == 0;
        names_release(&unlisted);
        names_release(&own);
    }
    FOR_EACH (struct sample, sample, cluster->samples, cluster->sample_count)
        sample->retired |=
            cluster->ranks[sample->from].retired || cluster->ranks[sample->to].retired;
}

static uint64_t links_cut_off(const struct cluster *cluster)
{
    return cluster->planned > cluster->link_count ? cluster->planned - cluster->link_count : 0;
}

/* The steps of enum pending that a run has taken. */
static unsigned steps_taken(const struct cluster *run)
{
    unsigned steps = PENDING_RETESTS;
    FOR_EACH (const struct sample, sample, run->samples, run->sample_count)
        steps |= sample->test == TEST_UPLINK   ? PENDING_UPLINKS
                 : sample->test == TEST_INCAST ? PENDING_INCAST
                 : sample->test == TEST_SOAK   ? PENDING_SOAK
                 : test_is_check(sample->test) ? PENDING_SELF_CHECKS
                                               : 0;
    return steps;
}

static void join(struct cluster *cluster, const struct cluster *later, const unsigned *numbers,
                 const struct criteria *criteria)
{
    uint64_t known = cluster->rank_count, missing = links_cut_off(cluster);
    /* A file that was cut short does not say which links it lacks, unless it planned them all. */
    bool planned_all = cluster->planned == known * (known - 1);
    struct rerun rerun = {.old_count = cluster->sample_count};
    struct verdict earlier;
    if (cluster->interrupted)
        repairs_forget_interruption(cluster);
    cluster->is_merged = true;
    cluster->is_disjoint = !shares_a_host(cluster, numbers, later->rank_count) ||
                           (cluster->is_disjoint && later->rank_count < cluster->rank_count);
    adopt_samples(cluster, later, numbers);
    cluster->interrupted = false;
    judge_cluster(cluster, criteria, &earlier);
    demand_long_retests(cluster, &earlier);
    for (unsigned rank = 0; rank < known; rank++)
        cluster->ranks[rank].shared_faults |= earlier.shared_faults[earlier.fabric.hosts.of[rank]];
    rerun.nics = merge_ranks(cluster, later, numbers);
    for (size_t i = rerun.old_count; i < cluster->sample_count; i++)
        missing -= planned_all && missing > 0 && cluster->samples[i].test == TEST_ROUND &&
                   cluster->samples[i].from < known && cluster->samples[i].to < known;
    cluster->planned = cluster->link_count + missing + links_cut_off(later);
    /* What the earlier run left undone is made up for only by a run of the same ranks. */
    rerun.is_whole = later->rank_count == cluster->rank_count;
    cluster->pending =
        (cluster->pending & ~(rerun.is_whole ? steps_taken(later) : 0)) | later->pending;
    cluster->interrupted = later->interrupted;
    repairs_apply(cluster, &earlier, &rerun);
    retire_swapped_hosts(cluster, later, criteria->hosts);
    verdict_release(&earlier);
    free(rerun.nics);
}

static const char *last_start(const struct cluster *cluster)
{
    return field_text(json_array_get(cluster->runs, json_array_size(cluster->runs) - 1), "time");
}

bool cluster_merge(struct cluster *cluster, const struct cluster *later,
                   const struct criteria *criteria, struct error *error)
{
    const char *before = last_start(cluster), *started = last_start(later);
    if (cluster->spec && later->spec && !probe_is_same(cluster->spec, later->spec))
        return fail(error, STATUS_USAGE,
                    "it was not measured with the same -t, -s and -m and other options");
    if (*started && strcmp(started, before) < 0)
        return fail(error, STATUS_USAGE,
                    "it began at %s, and would replace figures from %s; give the oldest file first",
                    started, before);
    if (!cluster->spec)
        cluster->spec = json_incref(later->spec);
    if (!cluster->recorded_criteria)
        cluster->recorded_criteria = json_incref(later->recorded_criteria);
    cluster_copy_texts(cluster, later);
    json_array_extend(cluster->runs, later->runs);
    unsigned *numbers = alloc_zeroed(later->rank_count, sizeof *numbers);
    bool fits = number_ranks(cluster, later, numbers, error);
    if (fits)
        join(cluster, later, numbers, criteria);
    free(numbers);
    return fits;
}
