/* The bandwidth matrix, folded until it fits a terminal. */
#include "base/text.h"
#include "cluster/report/grid.h"
#include "cluster/report/report.h"

#include <math.h>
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
    char mark = flaws & (FLAWS_BAD | FLAW_UNMEASURED) ? '!' : flaws & FLAW_DISAGREES ? '?' : ' ';
    if (cell->slowest > 0)
        fprintf(stream, " %5.*f%c", (figure < 10) + (figure < 100), figure, mark);
    else
        fprintf(stream, " %5s%c", cell->state == CELL_UNPLANNED ? "." : "none", mark);
}

/* That of the user's limit, if the figures fit their columns in it. */
static struct limit_unit choose_unit(const struct criteria *criteria, double fastest)
{
    struct limit_unit unit = criteria->units[LINK_BANDWIDTH];
    if (*unit.name && fastest >= 0.05 * unit.size && fastest < 1e5 * unit.size)
        return unit;
    return fastest >= 1e9 ? (struct limit_unit){"GB/s", 1e9} : (struct limit_unit){"MiB/s", MIB};
}

void verdict_print_matrix(FILE *stream, const struct verdict *verdict)
{
    const struct cluster *cluster = verdict->cluster;
    if (cluster->link_count == 0)
        return;
    struct grid *grid = grid_fold(cluster, SIDE_MAX, SIDE_MAX);
    unsigned flaws[SIDE_MAX][SIDE_MAX] = {{0}};
    double fastest = 0;
    for (size_t i = 0; i < cluster->link_count; i++) {
        const struct link *link = &cluster->links[i];
        const struct assessment *assessment = &verdict->check.assessments[i];
        flaws[grid->line_of[link->from]][grid->line_of[link->to]] |=
            assessment->outcome == OUTCOME_EXCUSED ? FLAW_DISAGREES : assessment->flaws;
        fastest = fmax(fastest, link->speed.bytes_per_second);
    }
    struct limit_unit unit = choose_unit(verdict->criteria, fastest);
    char labels[SIDE_MAX][LABEL_SIZE];
    int width = 0;
    for (unsigned row = 0; row < grid->side; row++) {
        make_label(cluster, grid, row, labels[row]);
        if ((int)text_width(labels[row]) > width)
            width = (int)text_width(labels[row]);
    }

    fprintf(stream,
            "Bandwidth in %s from each %s (row) to each (column)%s; ! marks a bad link, ? a "
            "remark\n%*s",
            unit.name, grid->unit, grid->is_folded ? ", by its slowest link" : "", width + 4, "");
    for (unsigned column = 0; column < grid->side; column++)
        fprintf(stream, " %5u ", column);
    for (unsigned row = 0; row < grid->side; row++) {
        fprintf(stream, "\n%3u %s%*s", row, labels[row], width - (int)text_width(labels[row]), "");
        for (unsigned column = 0; column < grid->side; column++)
            print_cell(stream, &grid->cells[row][column], flaws[row][column], unit.size);
    }
    fputc('\n', stream);
    free(grid);
}
