/* The bandwidth matrix, folded until it fits a terminal. */
#include "base/text.h"
#include "cluster/grid.h"
#include "cluster/report.h"

#include <stdlib.h>

#define SIDE_MAX 16
#define LABEL_MAX 40
#define LABEL_SIZE (2 * LABEL_MAX + 8)

static void make_label(const struct cluster *cluster, const struct grid *grid, unsigned line,
                       char label[LABEL_SIZE])
{
    unsigned rank = grid->lines[line].first_rank;
    text_format(label, LABEL_SIZE, "%.*s", LABEL_MAX, cluster_host_name(cluster, rank));
    text_make_printable(label);
    if (grid->is_grouped)
        text_append(label, LABEL_SIZE, grid->by_rank ? " rank %u+" : "+", rank);
}

static void print_cell(FILE *stream, const struct grid_cell *cell, unsigned flaws, double unit)
{
    double figure = cell->slowest / unit;
    char mark = flaws & ~(unsigned)FLAWS_UNDECIDED ? '!' : flaws & FLAW_DISAGREES ? '?' : ' ';
    if (cell->slowest > 0)
        fprintf(stream, " %5.*f%c", (figure < 10) + (figure < 100), figure, mark);
    else
        fprintf(stream, " %5s%c", cell->state == CELL_UNPLANNED ? "." : "none", mark);
}

void verdict_print_matrix(FILE *stream, const struct cluster *cluster,
                          const struct verdict *verdict)
{
    if (cluster->link_count == 0)
        return;
    struct grid *grid = grid_fold(cluster, SIDE_MAX, SIDE_MAX);
    unsigned flaws[SIDE_MAX][SIDE_MAX] = {{0}};
    bool in_gigabytes = false;
    for (size_t i = 0; i < cluster->link_count; i++) {
        const struct link *link = &cluster->links[i];
        flaws[grid->line_of[link->from]][grid->line_of[link->to]] |= verdict->assessments[i].flaws;
        in_gigabytes |= link_figure(link, LINK_BANDWIDTH) >= 1e9;
    }
    char labels[SIDE_MAX][LABEL_SIZE];
    int width = 0;
    for (unsigned row = 0; row < grid->side; row++) {
        make_label(cluster, grid, row, labels[row]);
        if ((int)text_width(labels[row]) > width)
            width = (int)text_width(labels[row]);
    }

    fprintf(stream,
            "Bandwidth in %s from each %s (row) to each (column)%s; ! marks a bad link\n%*s",
            in_gigabytes ? "GB/s" : "MiB/s", grid->unit,
            grid->is_folded ? ", by its slowest link" : "", width + 4, "");
    for (unsigned column = 0; column < grid->side; column++)
        fprintf(stream, " %5u ", column);
    for (unsigned row = 0; row < grid->side; row++) {
        fprintf(stream, "\n%3u %s%*s", row, labels[row], width - (int)text_width(labels[row]), "");
        for (unsigned column = 0; column < grid->side; column++)
            print_cell(stream, &grid->cells[row][column], flaws[row][column],
                       in_gigabytes ? 1e9 : 0x1p20);
    }
    fputc('\n', stream);
    free(grid);
}
