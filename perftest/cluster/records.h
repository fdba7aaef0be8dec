/* An acceptance run's records of the kinds "link", "retest" and "rank", out and back in. */
#ifndef PERFTEST_CLUSTER_RECORDS_H
#define PERFTEST_CLUSTER_RECORDS_H

#include "cluster/cluster.h"

json_t *cluster_link_record(const struct cluster *cluster, const struct link *link);
json_t *cluster_retest_record(const struct cluster *cluster, const struct link *link);
json_t *cluster_rank_record(const struct cluster *cluster, unsigned rank);

/* Builds a cluster from records as they come. Start with {cluster}, after cluster_init(). */
struct cluster_reader {
    struct cluster *cluster;
    char run[64];
    uint32_t *index; /* for each ordered pair of ranks, its link plus 1 */
    size_t index_side;
};

/* A reader_visitor. Passes over other kinds, and refuses a second run. */
bool cluster_reader_take(void *reader, json_t *record, size_t line, struct error *error);
void cluster_reader_release(struct cluster_reader *reader);

/* Fails for a file without an acceptance run. */
bool cluster_load(const char *path, struct cluster *cluster, struct error *error);

#endif
