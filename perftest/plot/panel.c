/* The list of panels. */
#include "plot/panel.h"

#include "base/alloc.h"
#include "base/text.h"

#include <stdlib.h>

static panel_maker *const makers[] = {
    panels_add_bandwidth,    panels_add_rate,      panels_add_latency,
    panels_add_distribution, panels_add_timelines, panels_add_heat_maps,
};

struct panel *panel_begin(struct panels *panels, const char *title)
{
    panels->items = alloc_grow(panels->items, panels->count, sizeof *panels->items);
    struct panel *panel = &panels->items[panels->count++];
    *panel = (struct panel){0};
    TEXT_COPY(panel->title, title);
    panel->stream = alloc_stream(&panel->commands, &panel->length);
    return panel;
}

void panel_end(struct panel *panel)
{
    alloc_stream_close(panel->stream);
    panel->stream = NULL;
}

void panels_make(const struct dataset *dataset, struct panels *panels)
{
    *panels = (struct panels){0};
    for (size_t i = 0; i < COUNT_OF(makers); i++)
        makers[i](dataset, panels);
}

void panels_release(struct panels *panels)
{
    for (size_t i = 0; i < panels->count; i++)
        free(panels->items[i].commands);
    free(panels->items);
}
