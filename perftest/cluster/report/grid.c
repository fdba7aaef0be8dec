/* Gives each rank a line of the grid, and each cell the worst of its links. */
#include "cluster/report/grid.h"

#include "base/alloc.h"
#include "base/text.h"
#include "cluster/fabric.h"

#include <string.h>

static void assign_lines(const struct cluster *cluster, unsigned side_max, unsigned ranks_max,
                         struct grid *grid)
{
    static const char *const units[2][2] = {{"host", "group of hosts"}, {"rank", "group of ranks"}};
    struct fabric fabric;
    fabric_init(&fabric, cluster);
    unsigned hosts = fabric.hosts.count;
    memcpy(grid->line_of, fabric.hosts.of, cluster->rank_count * sizeof *grid->line_of);
    fabric_release(&fabric);
    grid->by_rank = cluster->rank_count <= ranks_max || hosts == 1;
    unsigned count = grid->by_rank ? cluster->rank_count : hosts;
    unsigned each = 1 + (count - 1) / side_max;
    grid->side = 1 + (count - 1) / each;
    grid->is_grouped = each > 1;
    grid->unit = units[grid->by_rank][grid->is_grouped];
    grid->is_folded = !grid->by_rank || grid->is_grouped;
    for (unsigned rank = 0; rank < cluster->rank_count; rank++) {
        unsigned number = grid->by_rank ? rank : grid->line_of[rank];
        struct grid_line *line = &grid->lines[number / each];
        grid->line_of[rank] = number / each;
        if (line->items == 0)
            *line =
                (struct grid_line){rank, .items = count - number < each ? count - number : each};
    }
}

static void label_lines(const struct cluster *cluster, struct grid *grid)
{
    for (struct grid_line *line = grid->lines; line < grid->lines + grid->side; line++) {
        TEXT_FORMAT(line->label, "%.255s", cluster_host_name(cluster, line->first_rank));
        if (grid->by_rank)
            TEXT_APPEND(line->label, " · %u", line->first_rank);
        if (line->items > 1)
            TEXT_APPEND(line->label, " +%u", line->items - 1);
    }
}

static void blame_lines(const struct cluster *cluster, const json_t *verdict, struct grid *grid)
{
    const unsigned *line_of = grid->line_of;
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

static void add_link(const struct cluster *cluster, struct grid_cell *cell, const struct link *link)
{
    double figure = link->speed.bytes_per_second;
    enum link_state last = link_state_of(cluster, link);
    if (last == LINK_SUPERSEDED)
        return;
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

struct grid *grid_fold(const struct cluster *cluster, unsigned side_max, unsigned ranks_max)
{
    struct grid *grid = alloc_zeroed(1, sizeof *grid + cluster->rank_count * sizeof *grid->line_of);
    assign_lines(cluster, side_max, ranks_max, grid);
    for (size_t i = 0; i < cluster->link_count; i++) {
        const struct link *link = &cluster->links[i];
        add_link(cluster, &grid->cells[grid->line_of[link->from]][grid->line_of[link->to]], link);
    }
    return grid;
}

struct grid *grid_for_heatmap(const struct cluster *cluster, const json_t *verdict)
{
    /* Up to here, every line has room for its label. */
    const unsigned ranks_shown_singly = 32;
    struct grid *grid = grid_fold(cluster, GRID_SIDE_MAX, ranks_shown_singly);
    label_lines(cluster, grid);
    blame_lines(cluster, verdict, grid);
    finish_cells(grid, cluster->planned > cluster->link_count);
    return grid;
}
