/* Gives each rank a line of the grid, and each cell the worst of its links. */
#include "report/plot/grid.h"

#include "base/alloc.h"
#include "base/fields.h"
#include "base/text.h"
#include "judge/links.h"

#include <stdlib.h>

/* Up to here, every line has room for its label. */
#define RANKS_SHOWN_SINGLY 32

static void assign_lines(const struct cluster *cluster, struct grid *grid, unsigned *line_of)
{
    static const char *const units[2][2] = {{"host", "group of hosts"}, {"rank", "group of ranks"}};
    unsigned hosts = cluster_number_hosts(cluster, line_of);
    grid->by_rank = cluster->rank_count <= RANKS_SHOWN_SINGLY || hosts == 1;
    unsigned count = grid->by_rank ? cluster->rank_count : hosts;
    unsigned each = 1 + (count - 1) / GRID_SIDE_MAX;
    grid->side = 1 + (count - 1) / each;
    grid->unit = units[grid->by_rank][each > 1];
    grid->is_folded = !grid->by_rank || each > 1;
    for (unsigned rank = 0; rank < cluster->rank_count; rank++) {
        unsigned number = grid->by_rank ? rank : line_of[rank];
        struct grid_line *line = &grid->lines[number / each];
        line_of[rank] = number / each;
        if (*line->label)
            continue;
        TEXT_FORMAT(line->label, "%.255s", cluster_host_name(cluster, rank));
        if (grid->by_rank)
            TEXT_APPEND(line->label, " · %u", rank);
        unsigned members = count - number < each ? count - number : each;
        if (members > 1)
            TEXT_APPEND(line->label, " +%u", members - 1);
    }
}

static void blame_lines(const struct cluster *cluster, const json_t *verdict, struct grid *grid,
                        const unsigned *line_of)
{
    const json_t *hosts = json_object_get(verdict, "bad_hosts");
    const json_t *ranks = json_object_get(verdict, "bad_ranks");
    for (size_t i = 0; i < json_array_size(hosts); i++) {
        const char *host = json_string_value(json_array_get(hosts, i));
        for (unsigned rank = 0; host && rank < cluster->rank_count; rank++)
            grid->lines[line_of[rank]].blamed |= text_equal(host, cluster_host_name(cluster, rank));
    }
    for (size_t i = 0; i < json_array_size(ranks); i++) {
        const json_t *rank = json_array_get(ranks, i);
        double number = json_number_value(rank);
        if (json_is_number(rank) && number >= 0 && number < cluster->rank_count)
            grid->lines[line_of[(unsigned)number]].blamed = true;
    }
}

static void add_link(struct grid_cell *cell, const struct link *link)
{
    double figure = links_figure(link, LINK_BANDWIDTH);
    /* As in the verdict, a retest overrules the first try, but not a wrong payload. */
    enum link_state last =
        link->retest == LINK_PLANNED || link->state == LINK_CORRUPT ? link->state : link->retest;
    enum cell_state state = last >= LINK_FAILED ? CELL_FAILED
                            : figure > 0        ? CELL_MEASURED
                                                : CELL_UNMEASURED;
    if (state > cell->state)
        cell->state = state;
    if (figure > 0 && (cell->slowest == 0 || figure < cell->slowest))
        cell->slowest = figure;
}

/* A file that was cut short does not say which links it lacks, so any empty cell may be one. */
static void finish_cells(struct grid *grid, bool is_cut_short)
{
    for (unsigned from = 0; from < grid->side; from++) {
        for (unsigned to = 0; to < grid->side; to++) {
            struct grid_cell *cell = &grid->cells[from][to];
            if (cell->state == CELL_UNPLANNED && is_cut_short && from != to)
                cell->state = CELL_UNMEASURED;
            if (cell->state != CELL_MEASURED)
                continue;
            if (grid->least == 0 || cell->slowest < grid->least)
                grid->least = cell->slowest;
            if (cell->slowest > grid->most)
                grid->most = cell->slowest;
        }
    }
}

struct grid *grid_fold(const struct cluster *cluster, const json_t *verdict)
{
    struct grid *grid = alloc_zeroed(1, sizeof *grid);
    unsigned *line_of = alloc_zeroed(cluster->rank_count, sizeof *line_of);
    assign_lines(cluster, grid, line_of);
    blame_lines(cluster, verdict, grid, line_of);
    for (size_t i = 0; i < cluster->link_count; i++) {
        const struct link *link = &cluster->links[i];
        add_link(&grid->cells[line_of[link->from]][line_of[link->to]], link);
    }
    finish_cells(grid, cluster->planned > cluster->link_count);
    free(line_of);
    return grid;
}
