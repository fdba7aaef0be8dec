/* The bandwidth matrix, folded until it fits a terminal. */
#include "base/alloc.h"
#include "base/text.h"
#include "report/verdict.h"

#include <stdlib.h>

#define SIDE_MAX 16
#define LABEL_MAX 40

struct cell {
    double worst; /* bytes a second; 0 if none was measured */
    unsigned flaws;
    bool planned;
};

struct matrix {
    unsigned side;
    unsigned *line_of; /* by rank */
    char labels[SIDE_MAX][2 * LABEL_MAX + 8];
    const char *unit; /* of a line */
    struct cell cells[SIDE_MAX][SIDE_MAX];
};

static void fold(const struct cluster *cluster, struct matrix *matrix)
{
    unsigned hosts = cluster_number_hosts(cluster, matrix->line_of);
    bool by_rank = cluster->rank_count <= SIDE_MAX || hosts == 1;
    unsigned count = by_rank ? cluster->rank_count : hosts,
             each = count <= SIDE_MAX ? 1 : (count + SIDE_MAX - 1) / SIDE_MAX;
    matrix->side = (count + each - 1) / each;
    matrix->unit =
        by_rank ? (each > 1 ? "group of ranks" : "rank") : (each > 1 ? "group of hosts" : "host");
    for (unsigned rank = 0; rank < cluster->rank_count; rank++) {
        unsigned number = by_rank ? rank : matrix->line_of[rank], line = number / each;
        char *label = matrix->labels[line];
        matrix->line_of[rank] = line;
        if (*label)
            continue;
        text_format(label, sizeof matrix->labels[0], "%.*s", LABEL_MAX,
                    cluster_host_name(cluster, rank));
        text_make_printable(label);
        if (each > 1)
            text_append(label, sizeof matrix->labels[0], by_rank ? " rank %u+" : "+", rank);
    }
}

static double fill(const struct cluster *cluster, const struct verdict *verdict,
                   struct matrix *matrix)
{
    double best = 0;
    for (size_t i = 0; i < cluster->link_count; i++) {
        const struct link *link = &cluster->links[i];
        struct cell *cell = &matrix->cells[matrix->line_of[link->from]][matrix->line_of[link->to]];
        double figure = links_figure(link, LINK_BANDWIDTH);
        cell->planned = true;
        cell->flaws |= verdict->assessments[i].flaws;
        if (figure > 0 && (cell->worst == 0 || figure < cell->worst))
            cell->worst = figure;
        best = figure > best ? figure : best;
    }
    return best;
}

static void print_cell(FILE *stream, const struct cell *cell, double unit)
{
    double figure = cell->worst / unit;
    char mark = cell->flaws & ~(unsigned)FLAWS_UNDECIDED ? '!'
                : cell->flaws & FLAW_DISAGREES           ? '?'
                                                         : ' ';
    if (cell->worst > 0)
        fprintf(stream, " %5.*f%c", (figure < 10) + (figure < 100), figure, mark);
    else
        fprintf(stream, " %5s%c", cell->planned ? "none" : ".", mark);
}

void verdict_print_matrix(FILE *stream, const struct cluster *cluster,
                          const struct verdict *verdict)
{
    if (cluster->link_count == 0)
        return;
    struct matrix matrix = {.line_of = alloc_zeroed(cluster->rank_count, sizeof(unsigned))};
    fold(cluster, &matrix);
    bool in_gigabytes = fill(cluster, verdict, &matrix) >= 1e9;
    int width = 0;
    for (unsigned row = 0; row < matrix.side; row++)
        if ((int)text_width(matrix.labels[row]) > width)
            width = (int)text_width(matrix.labels[row]);

    fprintf(stream,
            "Bandwidth in %s from each %s (row) to each (column)%s; ! marks a bad link\n%*s",
            in_gigabytes ? "GB/s" : "MiB/s", matrix.unit,
            text_equal(matrix.unit, "rank") ? "" : ", by its slowest link", width + 4, "");
    for (unsigned column = 0; column < matrix.side; column++)
        fprintf(stream, " %5u ", column);
    for (unsigned row = 0; row < matrix.side; row++) {
        fprintf(stream, "\n%3u %s%*s", row, matrix.labels[row],
                width - (int)text_width(matrix.labels[row]), "");
        for (unsigned column = 0; column < matrix.side; column++)
            print_cell(stream, &matrix.cells[row][column], in_gigabytes ? 1e9 : 0x1p20);
    }
    fputc('\n', stream);
    free(matrix.line_of);
}
