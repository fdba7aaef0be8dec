/* The panel of an acceptance run: bandwidth from row to column, above the verdict. */
#include "base/fields.h"
#include "base/text.h"
#include "base/units.h"
#include "cluster/report/grid.h"
#include "plot/draw.h"

#include <math.h>
#include <stdlib.h>

#define MAP_LEFT 148
#define MAP_SIZE 448
#define COLUMN_LABEL_HEIGHT 76
#define LABEL_PITCH 14
#define KEY_STEPS 16
#define KEY_STEP_WIDTH 9
#define FIGURES_SIDE_MAX 8
#define FINDINGS_SHOWN 6
/* So that the noise of a healthy cluster does not span the colours. */
#define LEAST_SPAN 4

static const struct {
    const char *name;
    unsigned colour;
    int point_type; /* tells the states apart without colour; 0 for none */
} styles[] = {
    [CELL_UNPLANNED] = {"not planned", 0xffffff, 0},
    [CELL_MEASURED] = {"measured", 0, 0},
    [CELL_UNMEASURED] = {"not measured", 0xf5d76e, 6},
    [CELL_FAILED] = {"failed", 0xe5484d, 2},
};

static double scale_bottom(const struct grid *grid)
{
    return fmin(grid->least, grid->most / LEAST_SPAN);
}

/* 0 for the slow end of the logarithmic scale, and 1 for the fast. */
static double share_of(const struct grid *grid, double figure)
{
    return log(figure / scale_bottom(grid)) / log(grid->most / scale_bottom(grid));
}

/* Slow is dark, so that it is what stands out. */
static unsigned colour_of(double share)
{
    static const double slow[] = {0x0b, 0x1f, 0x4b}, fast[] = {0xb9, 0xdd, 0xf5};
    unsigned colour = 0;
    for (size_t i = 0; i < COUNT_OF(slow); i++)
        colour = colour << 8 | (unsigned)lround(slow[i] + share * (fast[i] - slow[i]));
    return colour;
}

static int centre_of(const struct grid *grid, unsigned line)
{
    return (int)((line + 0.5) * MAP_SIZE / grid->side);
}

static void write_cells(FILE *stream, const struct grid *grid)
{
    fputs("# From, to, state, bytes a second, colour, point type.\n$cells << END\n", stream);
    for (unsigned from = 0; from < grid->side; from++) {
        for (unsigned to = 0; to < grid->side; to++) {
            const struct grid_cell *cell = &grid->cells[from][to];
            fprintf(stream, "%u %u \"%s\" %g 0x%06x %d\n", from, to, styles[cell->state].name,
                    cell->slowest,
                    cell->state == CELL_MEASURED ? colour_of(share_of(grid, cell->slowest))
                                                 : styles[cell->state].colour,
                    styles[cell->state].point_type);
        }
    }
    fputs("END\n", stream);
}

static void draw_figures(FILE *stream, const struct grid *grid)
{
    for (unsigned from = 0; from < grid->side; from++) {
        for (unsigned to = 0; to < grid->side; to++) {
            const struct grid_cell *cell = &grid->cells[from][to];
            if (cell->state == CELL_MEASURED)
                fprintf(stream,
                        "set label '%s' at %u, %u center front font 'sans-serif,9' "
                        "textcolor rgb '%s'\n",
                        units_bandwidth(cell->slowest).text, to, from,
                        share_of(grid, cell->slowest) < 0.55 ? "#ffffff" : DRAW_INK);
        }
    }
}

/* Where not all labels fit, those of blamed lines go first. */
static void choose_labels(const struct grid *grid, bool chosen[GRID_SIDE_MAX])
{
    unsigned reach = (grid->side * LABEL_PITCH - 1) / MAP_SIZE;
    for (int pass = 0; pass < 2; pass++) {
        for (unsigned line = 0; line < grid->side; line++) {
            bool has_room = pass == 1 || grid->lines[line].blamed;
            for (unsigned near = line > reach ? line - reach : 0;
                 near <= line + reach && near < grid->side; near++)
                has_room &= !chosen[near];
            chosen[line] |= has_room;
        }
    }
}

static void draw_labels(FILE *stream, const struct grid *grid, int top)
{
    bool chosen[GRID_SIDE_MAX] = {false};
    choose_labels(grid, chosen);
    for (unsigned line = 0; line < grid->side; line++) {
        if (!chosen[line])
            continue;
        const char *label = grid->lines[line].label;
        enum lettering lettering = grid->lines[line].blamed ? LETTERING_ALERT : LETTERING_FAINT;
        draw_text_placed(stream, MAP_LEFT - 6, top + centre_of(grid, line),
                         MAP_LEFT - 6 - DRAW_MARGIN, lettering, "right", label);
        draw_text_placed(stream, MAP_LEFT + centre_of(grid, line), top - 6, COLUMN_LABEL_HEIGHT - 6,
                         lettering, "rotate by 90", label);
    }
}

static void draw_swatch(FILE *stream, int x, int y, int width, unsigned colour, bool framed)
{
    fprintf(stream,
            "set object rectangle from screen X(%d), screen Y(%d) to screen X(%d), screen Y(%d) "
            "fillcolor rgb '#%06x' fillstyle solid 1 %s\n",
            x, y - 6, x + width, y + 6, colour, framed ? "border rgb '#9aa5b1'" : "noborder");
}

static void draw_key(FILE *stream, const struct grid *grid, int y)
{
    const int bar = 90, room = 80;
    if (grid->most > 0) {
        draw_text_placed(stream, bar - 6, y, room, LETTERING_FAINT, "right",
                         units_bandwidth(scale_bottom(grid)).text);
        for (int step = 0; step < KEY_STEPS; step++)
            draw_swatch(stream, bar + step * KEY_STEP_WIDTH, y, KEY_STEP_WIDTH + 1,
                        colour_of(step / (KEY_STEPS - 1.0)), false);
        draw_text(stream, bar + KEY_STEPS * KEY_STEP_WIDTH + 6, y, room, LETTERING_FAINT,
                  units_bandwidth(grid->most).text);
    }
    int x = 330;
    for (int state = CELL_FAILED; state >= CELL_UNPLANNED; state--) {
        if (state == CELL_MEASURED)
            continue;
        draw_swatch(stream, x, y, 12, styles[state].colour, true);
        if (styles[state].point_type)
            fprintf(stream,
                    "set label '' at screen X(%d), screen Y(%d) front point pointtype %d "
                    "pointsize 0.7 linecolor rgb '" DRAW_INK "'\n",
                    x + 6, y, styles[state].point_type);
        draw_text(stream, x + 17, y, room, LETTERING_FAINT, styles[state].name);
        x += 34 + draw_text_width(LETTERING_FAINT, styles[state].name);
    }
}

/* Returns where the text ends. */
static int draw_verdict(FILE *stream, const struct accepted_run *run, int y)
{
    const int room = PANEL_WIDTH - 2 * DRAW_MARGIN;
    const json_t *findings = json_object_get(run->verdict, "findings");
    size_t count = json_array_size(findings);
    char line[2 * LABEL_SIZE];
    draw_text(stream, DRAW_MARGIN, y, room,
              accepted_run_passed(run) ? LETTERING_PLAIN : LETTERING_ALERT,
              accepted_run_summary(run).text);
    for (size_t i = 0; i < count && i <= FINDINGS_SHOWN; i++) {
        const json_t *finding = json_array_get(findings, i);
        if (i < FINDINGS_SHOWN)
            TEXT_FORMAT(line, "%s: %s", accepted_run_part(finding).text,
                        field_text(finding, "text"));
        else
            TEXT_FORMAT(line, "… and %zu more, which an .html report lists", count - i);
        y += DRAW_LINE_HEIGHT;
        draw_text(stream, DRAW_MARGIN, y, room, LETTERING_SMALL, line);
    }
    return y + DRAW_LINE_HEIGHT;
}

static void draw_map(struct panel *panel, const struct accepted_run *run)
{
    const int top = DRAW_HEADING_HEIGHT + COLUMN_LABEL_HEIGHT, bottom = top + MAP_SIZE;
    FILE *stream = panel->stream;
    struct grid *grid = grid_for_heatmap(&run->cluster, run->verdict);
    char explanation[LABEL_SIZE];
    TEXT_FORMAT(explanation, "Bandwidth from each %s (row) to each (column)%s.", grid->unit,
                grid->is_folded ? ", by the worst link" : "");
    draw_heading(panel, explanation);
    write_cells(stream, grid);
    draw_labels(stream, grid, top);
    if (grid->side <= FIGURES_SIDE_MAX)
        draw_figures(stream, grid);
    draw_key(stream, grid, bottom + 20);
    panel->height = draw_verdict(stream, run, bottom + 48);
    draw_frame(stream, top, MAP_SIZE);
    fprintf(stream,
            "set lmargin at screen X(%d)\nset rmargin at screen X(%d)\n"
            "unset tics\nunset grid\nset border 15 front linecolor rgb '#9aa5b1'\n"
            "plot [-0.5:%u-0.5][%u-0.5:-0.5] \\\n"
            "  $cells using 2:1:(0.47):(0.47):5 with boxxyerror fillstyle solid 1 noborder "
            "fillcolor rgb variable",
            MAP_LEFT, MAP_LEFT + MAP_SIZE, grid->side, grid->side);
    for (int state = CELL_UNMEASURED; state <= CELL_FAILED; state++)
        fprintf(stream,
                ", \\\n  $cells using 2:($6 == %d ? $1 : -9) with points pointtype %d "
                "pointsize %g linecolor rgb '" DRAW_INK "'",
                styles[state].point_type, styles[state].point_type, fmin(2, 28.0 / grid->side));
    fputc('\n', stream);
    free(grid);
}

static void draw_verdict_alone(struct panel *panel, const struct accepted_run *run)
{
    draw_heading(panel, "The file has this run's verdict, but not its links.");
    panel->height = draw_verdict(panel->stream, run, DRAW_HEADING_HEIGHT + DRAW_MARGIN);
    draw_only_text(panel);
}

void panels_add_heat_maps(const struct dataset *dataset, struct panels *panels)
{
    for (size_t i = 0; i < dataset->source_count; i++) {
        const struct source *source = &dataset->sources[i];
        for (size_t number = 0; number < source->acceptances.count; number++) {
            const struct accepted_run *run = &source->acceptances.runs[number];
            char title[LABEL_SIZE];
            TEXT_FORMAT(title, "Links: %s", source->label);
            if (source->acceptances.count > 1)
                TEXT_APPEND(title, ", run %zu", number + 1);
            struct panel *panel = panel_begin(panels, title);
            (run->cluster.rank_count > 0 ? draw_map : draw_verdict_alone)(panel, run);
            panel_end(panel);
        }
    }
}
