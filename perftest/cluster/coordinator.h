/* An acceptance run, as rank 0 leads it. */
#ifndef PERFTEST_CLUSTER_COORDINATOR_H
#define PERFTEST_CLUSTER_COORDINATOR_H

#include "cluster/link_check.h"
#include "cluster/members.h"
#include "model/spec.h"
#include "output/file.h"

struct coordinator {
    const struct spec *spec;
    const struct link_criteria *criteria;
    struct cluster *cluster;
    struct members members;
    struct output_file *records;
    unsigned rounds;
    bool serial;
    struct error write_failure;
};

void coordinator_print_schedule(const struct coordinator *run, FILE *stream);
/* Measures the planned links, then retests the suspects. Records are written as it goes. */
bool coordinator_measure(struct coordinator *run, struct error *error);

#endif
