/* The evidence of an acceptance run: its ranks, and a list of samples that only grows. */
#ifndef PERFTEST_ACCEPT_CLUSTER_H
#define PERFTEST_ACCEPT_CLUSTER_H

#include "base/error.h"
#include "base/names.h"
#include "model/path.h"

#include <jansson.h>
#include <stdint.h>

/* Texts are numbers into the cluster's table, so that millions of links stay small. 0 is "". */
typedef uint32_t text_id;

#define NO_SAMPLE UINT32_MAX

struct pcie_state {
    text_id text;   /* "Gen5 x16"; 0 if it is not known */
    text_id bridge; /* the address of its upper end, which tells the devices that share it */
    float bytes_per_second;
    bool degraded; /* it runs below what both its ends can do, and that costs speed */
};

/* An RDMA port or a network interface, as it was before any traffic. */
struct rank_port {
    text_id name;
    bool rdma, down;
    bool named;     /* by --nic or UCX_NET_DEVICES */
    bool compute;   /* it is as near to the rank's GPU, and as fast, as any */
    float gigabits; /* 0 if it is not known */
    struct pcie_state pcie;
};

struct counter_rise {
    text_id name; /* DEVICE/NAME */
    uint64_t rise;
    float seconds; /* over which it rose; 0 if those are its rank's */
};

struct rank {
    text_id host, pci;
    text_id nic;          /* that it was given */
    text_id devices;      /* that carried its first link to another host */
    text_id leaf, parent; /* its switch, and the one above that */
    uint16_t place;       /* its number on its host */
    text_id fault;        /* why it could not take part, or not to the end; 0 if it could */
    text_id obstacle;     /* a fault of the job's set-up that it met, which drains nobody */
    bool signalled;       /* that fault is a signal from outside, and says nothing of its host */
    bool unreachable;     /* that fault is a silence, which may be rank 0's own doing */
    bool oversubscribed;  /* its machine has fewer CPUs than ranks */
    bool names_nic;       /* --nic gave its NIC by name */
    bool retired;         /* its host was swapped for another before a retest */

    text_id ucx_version, gpu_model;
    text_id gpu_links, domain; /* "xgmi" or "nvlink"; the rack whose hosts those links join */
    uint32_t links_up, links_down;
    uint32_t numa_node;  /* of its GPU; 0 too if that is not known */
    text_id slowed_pcie; /* the state of its GPU's PCIe link, if that stayed slow under load */
    uint32_t gpu_count;  /* that it can see */
    struct pcie_state gpu_pcie;
    size_t port_count, counter_count;
    struct rank_port *ports;
    struct counter_rise *counters; /* of its ports and its GPU, over `seconds` */
    float seconds;
    float seconds_owed; /* that a retest must last, since an earlier run found it intermittent */
    uint16_t shared_faults; /* as in the verdict on its last run, if others have run since */
};

enum link_state {
    LINK_PLANNED,
    LINK_MEASURED,
    LINK_FAILED,
    LINK_CORRUPT
};

enum reach {
    REACH_INTRA,
    REACH_INTER
};

enum link_metric {
    LINK_BANDWIDTH,
    LINK_LATENCY,
    LINK_METRIC_COUNT
};

struct speed {
    float bytes_per_second, latency; /* seconds; 0 if it was not measured */
};

/* What a sample measures. The first three take the same link between two ranks. */
enum sample_test {
    TEST_ROUND, /* each planned link has exactly one of these */
    TEST_RETEST,
    TEST_SOAK,
    TEST_SURVEY,
    TEST_UPLINK,
    TEST_INCAST,
    TEST_COPY_TO_GPU, /* from here on, both ends are one rank */
    TEST_COPY_FROM_GPU,
    TEST_LOOPBACK,
    TEST_ALL_TO_ALL, /* these two have the total of a host, and its first rank stands for it */
    TEST_HOST_TO_ALL,
    TEST_COUNT
};

struct sample {
    uint16_t from, to;
    uint16_t round;
    uint8_t test;  /* enum sample_test */
    uint8_t state; /* enum link_state */
    enum staging staging;
    uint32_t first;               /* the number of the first sample of the same link or check */
    uint32_t turn;                /* samples of one turn ran together; 0 is one that ran alone */
    text_id transports;           /* the sender's, joined by commas; 0 if they are not known */
    text_id reason;               /* why it failed, or was not measured */
    text_id protocol, devices[2]; /* the sender's and the receiver's, joined by commas */
    text_id kind;                 /* as a path's `link` */
    uint16_t width;               /* as a path's `link_width`, plus 1; 0 if there is none */
    bool over_gpu_links;
    bool retired; /* it is from before a repair, or a later run has measured the same again */
    struct speed speed;
    float ceiling;   /* of the best route, if the probe can fill that; else 0 */
    float stall;     /* the longest, in seconds */
    text_id counter; /* the one that shows the most retransmissions */
    uint32_t retransmissions;
};

/* What a sample passes through. */
enum zone {
    ZONE_INSIDE, /* from one rank to another of the same host */
    ZONE_RACK,   /* between hosts, over their GPUs' own links */
    ZONE_NETWORK,
    ZONE_COPY,
    ZONE_LOOPBACK,
    ZONE_NODE, /* all GPUs of a host at once */
    ZONE_COUNT
};

/* What a run has still to do, besides its links. */
enum pending {
    PENDING_UPLINKS = 1 << 0,
    PENDING_INCAST = 1 << 1,
    PENDING_SELF_CHECKS = 1 << 2,
    PENDING_SOAK = 1 << 3,
    PENDING_RETESTS = 1 << 4,
};
#define PENDING_KINDS 5

extern const char *const sample_test_names[TEST_COUNT];
extern const char *const pending_names[PENDING_KINDS];

struct cluster {
    json_t *spec;     /* as in its records: "test", "size", "memory" and any option that was set */
    uint64_t planned; /* links; more than link_count if a file was cut short */
    unsigned pending;
    bool interrupted;
    bool is_merged;            /* it joins several runs */
    bool is_disjoint;          /* it joins runs that have no host in common */
    json_t *recorded_criteria; /* of its first run, as criteria_describe() gives them */
    uint64_t fingerprint;      /* of its file's run id and figures */
    json_t *runs;              /* the "run", "time" and "version" of each file that was read */
    uint32_t turns;

    uint32_t rank_count;
    struct rank *ranks;
    size_t sample_count, link_count; /* the latter are those of TEST_ROUND */
    struct sample *samples;
    struct names texts;
    uint32_t *index; /* a hash table of first samples' numbers, plus 1 */
    unsigned index_bits;
};

void cluster_init(struct cluster *cluster);
void cluster_release(struct cluster *cluster);

/* Grows the cluster to at least `count` ranks. */
void cluster_reserve_ranks(struct cluster *cluster, uint32_t count);
void rank_release(struct rank *rank);

/* Appends a copy. The pointer holds until the next call. */
struct sample *cluster_add(struct cluster *cluster, struct sample sample);
/* The number of the first sample of the same link or check as `like`, or NO_SAMPLE. */
uint32_t cluster_find(const struct cluster *cluster, const struct sample *like);
/* Call it for each sample that was measured, so that its ranks' devices become known. */
void cluster_note_path(struct cluster *cluster, struct sample *sample);

text_id cluster_intern(struct cluster *cluster, const char *text);
const char *cluster_text(const struct cluster *cluster, text_id id);
/* Adds the texts that only `from` has. If the texts of one cluster were the first of the other's,
 * each text_id of `from` now means the same in both. */
void cluster_copy_texts(struct cluster *to, const struct cluster *from);

/* The sender's transports, each with its device. */
void sample_transports(const struct cluster *cluster, const struct sample *sample,
                       struct transports *used);
/* Whether any of them is in a list such as "ib,tcp". */
bool sample_uses(const struct cluster *cluster, const struct sample *sample, const char *list);
/* Whether its retransmissions are too many to be chance. */
bool sample_loses_packets(const struct cluster *cluster, const struct sample *sample);

/* Whether any sample had to take the network, because no rack joins its ends. */
bool cluster_has_cables(const struct cluster *cluster);

/* "?" for a rank that never arrived. */
const char *cluster_host_name(const struct cluster *cluster, unsigned rank);

/* "n3 GPU 2", or "n3 rank 26" for a rank with no GPU of its own. */
struct rank_name {
    char text[320];
};
struct rank_name cluster_name_rank(const struct cluster *cluster, unsigned number);

/* A rank that never arrived has no host, and so shares it with none. */
static inline bool cluster_same_host(const struct cluster *cluster, unsigned a, unsigned b)
{
    return cluster->ranks[a].host && cluster->ranks[a].host == cluster->ranks[b].host;
}

static inline bool cluster_same_domain(const struct cluster *cluster, unsigned a, unsigned b)
{
    return cluster->ranks[a].domain && cluster->ranks[a].domain == cluster->ranks[b].domain;
}

static inline bool sample_ends_are_fit(const struct cluster *cluster, const struct sample *sample)
{
    return !cluster->ranks[sample->from].fault && !cluster->ranks[sample->to].fault;
}

static inline enum reach sample_reach(const struct cluster *cluster, const struct sample *sample)
{
    return cluster_same_host(cluster, sample->from, sample->to) ? REACH_INTRA : REACH_INTER;
}

static inline bool test_is_of_link(enum sample_test test)
{
    return test <= TEST_SOAK;
}

static inline bool test_is_check(enum sample_test test)
{
    return test >= TEST_COPY_TO_GPU;
}

/* Such a sample has the total of a whole host. */
static inline bool test_is_of_host(enum sample_test test)
{
    return test >= TEST_ALL_TO_ALL;
}

/* The others share their way on purpose, or run before it is known who shares one. */
static inline bool test_has_own_figure(enum sample_test test)
{
    return test_is_of_link(test) || test_is_check(test);
}

static inline enum zone sample_zone(const struct cluster *cluster, const struct sample *sample)
{
    if (test_is_check(sample->test))
        return test_is_of_host(sample->test)   ? ZONE_NODE
               : sample->test == TEST_LOOPBACK ? ZONE_LOOPBACK
                                               : ZONE_COPY;
    if (sample_reach(cluster, sample) == REACH_INTRA)
        return ZONE_INSIDE;
    bool in_rack = sample->state == LINK_MEASURED
                       ? sample->over_gpu_links
                       : cluster_same_domain(cluster, sample->from, sample->to);
    return in_rack ? ZONE_RACK : ZONE_NETWORK;
}

/* Those that it sends through, joined by commas; 0 if they are not known. */
static inline text_id rank_nic(const struct rank *rank)
{
    return rank->nic ? rank->nic : rank->devices;
}

static inline double speed_of(const struct speed *speed, enum link_metric metric)
{
    return metric == LINK_BANDWIDTH ? speed->bytes_per_second : speed->latency;
}

#endif
