/* An acceptance run's verdict: for the terminal, as a record, and as JUnit. */
#ifndef PERFTEST_CLUSTER_REPORT_H
#define PERFTEST_CLUSTER_REPORT_H

#include "cluster/localize.h"

#include <stdio.h>

void verdict_print(FILE *stream, const struct cluster *cluster,
                   const struct link_criteria *criteria, const struct verdict *verdict);
json_t *verdict_record(const struct cluster *cluster, const struct link_criteria *criteria,
                       const struct verdict *verdict);
void verdict_write_junit(FILE *stream, const struct cluster *cluster,
                         const struct verdict *verdict);

/* matrix.c: bandwidth from row to column; by host, or by groups of hosts, when there are many. */
void verdict_print_matrix(FILE *stream, const struct cluster *cluster,
                          const struct verdict *verdict);

#endif
