/* The storage of a cluster. */
#include "accept/cluster.h"

#include "base/alloc.h"
#include "base/string.h"
#include "base/text.h"
#include "model/device_counter.h"

#include <stdlib.h>
#include <string.h>

const char *const sample_test_names[TEST_COUNT] = {
    "round",       "retest",        "soak",     "survey",     "uplink",     "incast",
    "copy_to_gpu", "copy_from_gpu", "loopback", "all_to_all", "host_to_all"};
const char *const pending_names[PENDING_KINDS] = {"uplinks", "incast", "self-checks", "soak",
                                                  "retests"};

void cluster_init(struct cluster *cluster)
{
    *cluster = (struct cluster){.runs = json_array()};
    cluster_intern(cluster, "");
}

void rank_release(struct rank *rank)
{
    free(rank->ports);
    free(rank->counters);
    *rank = (struct rank){0};
}

void cluster_release(struct cluster *cluster)
{
    json_decref(cluster->spec);
    json_decref(cluster->runs);
    json_decref(cluster->recorded_criteria);
    names_release(&cluster->texts);
    for (uint32_t rank = 0; rank < cluster->rank_count; rank++)
        rank_release(&cluster->ranks[rank]);
    free(cluster->ranks);
    free(cluster->index);
    free(cluster->samples);
    *cluster = (struct cluster){0};
}

void cluster_reserve_ranks(struct cluster *cluster, uint32_t count)
{
    if (count <= cluster->rank_count)
        return;
    cluster->ranks = alloc_resize(cluster->ranks, count, sizeof *cluster->ranks);
    memset(cluster->ranks + cluster->rank_count, 0,
           (count - cluster->rank_count) * sizeof *cluster->ranks);
    cluster->rank_count = count;
}

/* A loopback is known by its port. */
static uint64_t subject_of(const struct sample *sample)
{
    uint64_t test = test_is_of_link(sample->test) ? TEST_ROUND : sample->test;
    uint64_t far_end = test == TEST_LOOPBACK ? sample->devices[0] : sample->to;
    return test << 48 | far_end << 16 | sample->from;
}

/* The slot that has the subject, or the empty one where it belongs. */
static uint32_t *slot_of(const struct cluster *cluster, uint64_t subject)
{
    size_t mask = ((size_t)1 << cluster->index_bits) - 1;
    size_t slot = subject * 0x9e3779b97f4a7c15 >> (64 - cluster->index_bits);
    while (cluster->index[slot] &&
           subject_of(&cluster->samples[cluster->index[slot] - 1]) != subject)
        slot = (slot + 1) & mask;
    return &cluster->index[slot];
}

uint32_t cluster_find(const struct cluster *cluster, const struct sample *like)
{
    return cluster->index ? *slot_of(cluster, subject_of(like)) - 1 : NO_SAMPLE;
}

struct sample *cluster_add(struct cluster *cluster, struct sample sample)
{
    size_t unindexed = cluster->sample_count;
    cluster->samples = alloc_grow(cluster->samples, cluster->sample_count, sizeof sample);
    cluster->samples[cluster->sample_count++] = sample;
    cluster->link_count += sample.test == TEST_ROUND;
    if (2 * cluster->sample_count > (size_t)1 << cluster->index_bits) {
        free(cluster->index);
        cluster->index = alloc_zeroed((size_t)1 << ++cluster->index_bits, sizeof *cluster->index);
        unindexed = 0;
    }
    for (size_t i = unindexed; i < cluster->sample_count; i++) {
        uint32_t *slot = slot_of(cluster, subject_of(&cluster->samples[i]));
        *slot = *slot ? *slot : (uint32_t)i + 1;
        cluster->samples[i].first = *slot - 1;
    }
    return &cluster->samples[cluster->sample_count - 1];
}

bool sample_loses_packets(const struct cluster *cluster, const struct sample *sample)
{
    return counter_rise_is_conclusive(cluster_text(cluster, sample->counter),
                                      sample->retransmissions);
}

/* A staged path also names the devices of UCX's copy transports, which are no NICs. */
static text_id nics_among(struct cluster *cluster, text_id devices)
{
    struct transports names;
    STRING(nics);
    names.count = 0;
    transports_add_list(&names, cluster_text(cluster, devices));
    for (size_t i = 0; i < names.count; i++)
        if (!text_starts_with(names.names[i], "cuda") &&
            !text_starts_with(names.names[i], "rocm") &&
            !text_starts_with(names.names[i], "memory"))
            string_join(&nics, ",", "%s", names.names[i]);
    return cluster_intern(cluster, nics.text);
}

void cluster_note_path(struct cluster *cluster, struct sample *sample)
{
    const char *kind = cluster_text(cluster, sample->kind);
    sample->over_gpu_links = *kind && !text_equal(kind, "network") && !text_equal(kind, "pcie");
    for (int end = 0; end < 2 && sample_zone(cluster, sample) == ZONE_NETWORK; end++) {
        struct rank *rank = &cluster->ranks[end ? sample->to : sample->from];
        if (!rank->devices && sample->devices[end])
            rank->devices = nics_among(cluster, sample->devices[end]);
    }
}

text_id cluster_intern(struct cluster *cluster, const char *text)
{
    const struct name *known = names_find(&cluster->texts, text);
    return (text_id)(known ? known : names_add_printable(&cluster->texts, "%s", text))->number;
}

const char *cluster_text(const struct cluster *cluster, text_id id)
{
    return cluster->texts.items[id]->text;
}

void cluster_copy_texts(struct cluster *to, const struct cluster *from)
{
    for (size_t id = to->texts.count; id < from->texts.count; id++)
        names_add(&to->texts, from->texts.items[id]->text);
}

/* A sample stores transports and devices separately, so this lists every combination of them. */
void sample_transports(const struct cluster *cluster, const struct sample *sample,
                       struct transports *used)
{
    struct transports names, devices;
    names.count = devices.count = used->count = 0;
    transports_add_list(&names, cluster_text(cluster, sample->transports));
    transports_add_list(&devices, cluster_text(cluster, sample->devices[0]));
    for (size_t i = 0; i < names.count; i++) {
        for (size_t device = 0; device == 0 || device < devices.count; device++) {
            char name[TRANSPORT_NAME_MAX];
            TEXT_COPY(name, names.names[i]);
            if (devices.count)
                TEXT_APPEND(name, "/%s", devices.names[device]);
            transports_add(used, name);
        }
    }
}

bool sample_uses(const struct cluster *cluster, const struct sample *sample, const char *list)
{
    struct transports names;
    names.count = 0;
    transports_add_list(&names, cluster_text(cluster, sample->transports));
    return transports_count_among(&names, list) > 0;
}

bool cluster_has_cables(const struct cluster *cluster)
{
    FOR_EACH (const struct sample, sample, cluster->samples, cluster->sample_count)
        if (sample->state != LINK_PLANNED && sample_zone(cluster, sample) == ZONE_NETWORK &&
            !cluster_same_domain(cluster, sample->from, sample->to))
            return true;
    return false;
}

const char *cluster_host_name(const struct cluster *cluster, unsigned rank)
{
    return cluster->ranks[rank].host ? cluster_text(cluster, cluster->ranks[rank].host) : "?";
}

struct rank_name cluster_name_rank(const struct cluster *cluster, unsigned number)
{
    const struct rank *rank = &cluster->ranks[number];
    bool has_gpu = rank->pci && (rank->place < rank->gpu_count || rank->gpu_count == 0);
    struct rank_name name;
    TEXT_FORMAT(name.text, "%s %s %u", cluster_host_name(cluster, number), has_gpu ? "GPU" : "rank",
                has_gpu ? rank->place : number);
    return name;
}
