/* An acceptance run: its ranks, and what was found on each directed link between two of them. */
#ifndef PERFTEST_CLUSTER_CLUSTER_H
#define PERFTEST_CLUSTER_CLUSTER_H

#include "base/error.h"
#include "base/names.h"
#include "model/path.h"

#include <jansson.h>
#include <stdint.h>

/* Texts are numbers into the cluster's table, so that a million links stay small. 0 is "". */
typedef uint32_t text_id;

struct rank {
    text_id host, pci, nic;
    uint32_t place;      /* on its host: its GPU's number, or without GPUs its local rank */
    text_id fault;       /* why it could not take part, or not to the end; 0 if it could */
    bool oversubscribed; /* its machine has fewer CPUs than ranks */
};

enum link_state {
    LINK_PLANNED,
    LINK_MEASURED,
    LINK_FAILED,
    LINK_CORRUPT
};

struct speed {
    float bytes_per_second, latency; /* seconds; 0 if it was not measured */
};

struct link {
    uint16_t from, to;
    uint16_t round;
    uint8_t state;                /* enum link_state */
    uint8_t retest;               /* enum link_state; LINK_PLANNED if there was none */
    uint8_t staging;              /* enum staging */
    text_id text;                 /* its transports if it was measured, else the reason */
    text_id protocol, devices[2]; /* the sender's and the receiver's, joined by commas */
    struct speed speed;
    struct speed alone, reference; /* in the retest: its best, and a healthy peer link's */
};

struct cluster {
    json_t *spec;     /* as in its records: "test", "size", "memory" and any option that was set */
    uint64_t planned; /* links; more than link_count if a file was cut short */
    uint32_t rank_count;
    struct rank *ranks;
    size_t link_count;
    struct link *links;
    struct names texts;
};

void cluster_init(struct cluster *cluster);
void cluster_release(struct cluster *cluster);

/* Grows the cluster to at least `count` ranks. */
void cluster_reserve_ranks(struct cluster *cluster, uint32_t count);
/* The pointer holds until the next call. */
struct link *cluster_add_link(struct cluster *cluster, unsigned from, unsigned to, unsigned round);

text_id cluster_intern(struct cluster *cluster, const char *text);
const char *cluster_text(const struct cluster *cluster, text_id id);

/* The sender's transports, each with its device. */
void cluster_link_transports(const struct cluster *cluster, const struct link *link,
                             struct transports *used);

/* "?" for a rank that never arrived. */
const char *cluster_host_name(const struct cluster *cluster, unsigned rank);
/* Numbers the hosts in the order of their first ranks, and returns how many there are. */
unsigned cluster_number_hosts(const struct cluster *cluster, unsigned *host_numbers);

/* A rank that never arrived has no host, and so shares it with none. */
static inline bool cluster_same_host(const struct cluster *cluster, unsigned a, unsigned b)
{
    return cluster->ranks[a].host && cluster->ranks[a].host == cluster->ranks[b].host;
}

#endif
