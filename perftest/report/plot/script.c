/* Sets up the terminal, and gives each panel its place. */
#include "report/plot/script.h"

#include "base/alloc.h"
#include "report/plot/footer.h"

#define COLUMNS 2
/* So that text stays sharp on a slide. */
#define PNG_SCALE 1.5
/* Cairo takes font sizes in points, and SVG in pixels. */
#define POINTS_PER_PIXEL 0.75

const char *script_terminal_name(enum terminal terminal)
{
    return terminal == TERMINAL_PNG ? "pngcairo" : "svg";
}

static void write_start(FILE *stream, enum terminal terminal, int width, int height)
{
    fprintf(stream, "set encoding utf8\nwidth = %d.0\nheight = %d.0\nset terminal %s ", width,
            height, script_terminal_name(terminal));
    if (terminal == TERMINAL_PNG)
        fprintf(stream, "size %d, %d fontscale %g linewidth %g pointscale %g dashlength 3",
                (int)(width * PNG_SCALE), (int)(height * PNG_SCALE), PNG_SCALE * POINTS_PER_PIXEL,
                PNG_SCALE, PNG_SCALE);
    else
        fprintf(stream, "size %d, %d dynamic dashlength 1.5", width, height);
    fputs(" noenhanced font 'sans-serif,12' background '#ffffff'\n"
          "# From pixels, counted from the top left corner of the current panel.\n"
          "X(x) = (left + x) / width\nY(y) = 1 - (top + y) / height\n",
          stream);
}

static void write_panel(FILE *stream, const struct panel *panel, int left, int top)
{
    fprintf(stream, "\nreset\nunset key\nleft = %d\ntop = %d\n%s", left, top, panel->commands);
}

/* Of the row that starts with panel `first`. */
static int row_height(const struct panels *panels, size_t first)
{
    int height = 0;
    for (size_t i = first; i < first + COLUMNS && i < panels->count; i++)
        height = panels->items[i].height > height ? panels->items[i].height : height;
    return height;
}

char *script_of_picture(const struct survey *survey, const struct panels *panels,
                        enum terminal terminal)
{
    int width = PANEL_WIDTH * (panels->count == 1 ? 1 : COLUMNS), top = 0;
    struct panels footer = {0};
    footer_add(survey, width, &footer);
    int height = footer.items[0].height;
    for (size_t i = 0; i < panels->count; i += COLUMNS)
        height += row_height(panels, i);

    char *script;
    size_t length;
    FILE *stream = alloc_stream(&script, &length);
    fputs("# Made by perftest report. To draw it: gnuplot THIS-FILE > picture.svg\n", stream);
    write_start(stream, terminal, width, height);
    fputs("set multiplot\n", stream);
    for (size_t i = 0; i < panels->count; i += COLUMNS) {
        for (int column = 0; column < COLUMNS && i + column < panels->count; column++)
            write_panel(stream, &panels->items[i + column], column * PANEL_WIDTH, top);
        top += row_height(panels, i);
    }
    write_panel(stream, &footer.items[0], 0, top);
    fputs("unset multiplot\n", stream);
    alloc_stream_close(stream);
    panels_release(&footer);
    return script;
}

char *script_of_panel(const struct panel *panel)
{
    char *script;
    size_t length;
    FILE *stream = alloc_stream(&script, &length);
    write_start(stream, TERMINAL_SVG, PANEL_WIDTH, panel->height);
    write_panel(stream, panel, 0, 0);
    alloc_stream_close(stream);
    return script;
}
