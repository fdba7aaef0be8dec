/* The verdict on a cluster: findings, which fail it, and remarks, which do not. */
#ifndef PERFTEST_ACCEPT_JUDGE_VERDICT_H
#define PERFTEST_ACCEPT_JUDGE_VERDICT_H

#include "accept/fabric.h"
#include "accept/judge/criteria.h"

/* The ways in which a sample can be bad, in the order in which their causes are sought. */
enum symptom {
    SYMPTOM_BROKEN,
    SYMPTOM_PATH,
    SYMPTOM_SLOW,
    SYMPTOM_LATE,
    SYMPTOM_HEAVY_LOSS, /* so that it does not drown in a light loss that all links have */
    SYMPTOM_LOSSY,
    SYMPTOM_COUNT
};

enum basis {
    BASIS_NONE,
    BASIS_LIMIT,
    BASIS_BASELINE,
    BASIS_CEILING,
    BASIS_PEERS,
    BASIS_NOT_NEEDED,
    BASIS_COUNT
};

/* What is expected of one sample, and how it compares. */
struct grade {
    float bars[LINK_METRIC_COUNT]; /* the worst figures that pass, or 0 */
    float peers;                   /* the bandwidth of its best peers, or 0 */
    float yardstick;               /* its most demanding limit, baseline or ceiling */
    uint32_t class;
    uint8_t bases[LINK_METRIC_COUNT], yardstick_basis; /* enum basis */
    uint8_t symptoms;                                  /* a bit for each */
    uint8_t company;                                   /* enum company */
    /* The enum zone that it is evidence about. For a sample that took the network within a rack,
     * that is the rack, whose links it avoided. */
    uint8_t zone;
    uint8_t blamed; /* those of its symptoms that a finding accounts for */
    bool is_too_slow_for_company, in_baseline;
};

enum part {
    PART_CLUSTER,
    PART_PATHS, /* above the leaves */
    PART_SWITCH,
    PART_RACK, /* the switches that join the GPUs of several hosts, or unknown ones above those */
    PART_RAIL,
    PART_HOST,
    PART_NIC,
    PART_RANK,
    PART_LINK,
    PART_COUNT
};
extern const char *const part_names[PART_COUNT];

#define WAY_OUT 1U
#define WAY_IN 2U
#define NO_RANK UINT32_MAX

/* A part that may spoil the samples which pass through it. */
struct cause {
    uint8_t kind;    /* a row of parts.c */
    uint8_t zone;    /* enum zone */
    uint8_t ways;    /* WAY_OUT, WAY_IN or both */
    uint8_t symptom; /* enum symptom */
    uint32_t part;   /* its number among those of its kind */
    uint32_t bad, good, bad_alone, good_alone;
    uint32_t example; /* the number of a bad sample */
    bool singled_out; /* nothing outside its host explains its samples nearly as well */
};

enum timing {
    WHEN_ALWAYS,
    WHEN_UNDER_LOAD, /* it is healthy when its links run alone */
    WHEN_INTERMITTENT,
    WHEN_COUNT
};

/* What a finding rests on. Only findings of one nature add up to a wider part. */
enum nature {
    NATURE_HARDWARE,
    NATURE_COUNTER,
    NATURE_LOST_RANK,
    NATURE_SYMPTOM, /* plus the symptom */
    NATURE_COUNT = NATURE_SYMPTOM + SYMPTOM_COUNT
};

/* The switches that could cause a finding too, as they could a port or a GPU link that is down. */
enum switches {
    SWITCHES_NONE,
    SWITCHES_OF_NETWORK,
    SWITCHES_OF_RACK
};

/* Its texts belong to the verdict or the cluster, so a finding can be copied freely. */
struct finding {
    enum part part;
    const char *name; /* which one: a host's, a NIC's or a switch's name, or a rail's number */
    uint32_t rank;    /* one of its ranks; NO_RANK for the cluster, or a host that is missing */
    uint32_t other;   /* the far end of a link */
    unsigned ways;    /* 0 if it does not rest on links */
    enum timing when;
    enum nature nature;
    enum switches switches;
    bool drains; /* its host is at fault itself */
    size_t link_count;
    const char *text;
};

/* A further sample that would add to the evidence. */
struct wish {
    uint32_t like; /* the number of a sample of the same link or check */
    bool alone;
    bool routine; /* nothing is in doubt, but a fault that comes and goes may have been missed */
};

/* One direction of a leaf's uplink, when the whole leaf sent across it. */
struct uplink_load {
    unsigned nics, flows, tries; /* of its heaviest load; 0 if it was not tested */
    double bytes_per_second;
    double ratio; /* what its NICs would carry each alone, over that; 1 is non-blocking */
};

struct uplink {
    struct uplink_load ways[2]; /* out, in */
    bool is_wished_alone;
};

struct verdict {
    enum status status;
    const struct cluster *cluster;
    const struct criteria *criteria;
    struct fabric fabric;
    struct grade *grades; /* by sample */
    struct names classes;
    unsigned congested;      /* a bit for each company in which healthy links slow each other */
    uint8_t *blamed;         /* by rank: a bit for each zone in which a finding accounts for it */
    bool *has_retired;       /* by rank: a retest has retired some of its samples */
    uint16_t *shared_faults; /* by host: a bit for each nature of finding that a wider part took */
    struct uplink *uplinks;  /* by leaf */
    double link_rate;        /* of the best links over the network; or 0 */
    size_t cause_count, finding_count, wish_count;
    struct cause *causes;
    struct finding *findings;
    struct wish *wishes;
    bool wants_uplinks_again;

    struct names remarks;
    struct names *texts; /* see VERDICT_TEXT() */
    bool undecided;
    uint64_t measured, unmeasured; /* links; the latter without those that a finding explains */
    uint64_t retested, cleared;
};

/* Formats a printable text of any length, which lasts as long as the verdict. */
#define VERDICT_TEXT(verdict, ...) (names_add_printable((verdict)->texts, __VA_ARGS__)->text)
#define verdict_remark(verdict, ...) names_add_printable(&(verdict)->remarks, __VA_ARGS__)
/* A remark that also keeps the cluster from passing. */
#define verdict_leave_open(verdict, ...) \
    ((verdict)->undecided = true, verdict_remark(verdict, __VA_ARGS__))

/* Whether it ran where healthy links slow each other, so that it says nothing about any part. */
static inline bool grade_is_set_aside(const struct verdict *verdict, const struct grade *grade)
{
    return verdict->congested >> grade->company & 1 && !grade->is_too_slow_for_company;
}

static inline const struct uplink_load *uplink_worse_way(const struct uplink *uplink)
{
    return &uplink->ways[uplink->ways[1].ratio > uplink->ways[0].ratio];
}

#endif
