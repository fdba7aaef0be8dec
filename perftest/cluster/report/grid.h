/* A cluster's links folded into a square that is small enough to read. */
#ifndef PERFTEST_CLUSTER_REPORT_GRID_H
#define PERFTEST_CLUSTER_REPORT_GRID_H

#include "cluster/cluster.h"

#define GRID_SIDE_MAX 64

/* A cell takes the last of these that any of its links has. */
enum cell_state {
    CELL_UNPLANNED,
    CELL_MEASURED,
    CELL_UNMEASURED,
    CELL_FAILED,
};

struct grid_cell {
    enum cell_state state;
    double slowest; /* bytes a second */
};

/* A row, and the column of the same number. */
struct grid_line {
    unsigned first_rank, items; /* items: its number of ranks or hosts */
    char label[320];
    bool blamed;
};

struct grid {
    unsigned side;
    const char *unit; /* what a line stands for: "rank", "host", "group of hosts" */
    bool by_rank, is_grouped, is_folded;
    double least, most; /* over the cells that are CELL_MEASURED; 0 if none is */
    struct grid_line lines[GRID_SIDE_MAX];
    struct grid_cell cells[GRID_SIDE_MAX][GRID_SIDE_MAX]; /* from, to */
    unsigned line_of[];                                   /* by rank */
};

/* Gives a line to each rank if there are at most `ranks_max`, or only one host; else to each host.
 * Lines are then grouped until `side_max` are left. The cluster must have a rank. The caller frees
 * the grid. */
struct grid *grid_fold(const struct cluster *cluster, unsigned side_max, unsigned ranks_max);
/* Also fills in the labels, the blame and the range. `verdict` is the run's record, or NULL. */
struct grid *grid_for_heatmap(const struct cluster *cluster, const json_t *verdict);

#endif
