/* Sums up flows and links. */
#include "cluster/report/figures.h"

#include "base/alloc.h"

#include <math.h>
#include <stdlib.h>

/* The flows of one incast lie together. */
size_t figures_of_incasts(const struct cluster *cluster, struct incast **incasts)
{
    size_t count = 0;
    const struct link *last = NULL;
    *incasts = NULL;
    for (const struct flow *flow = cluster->flows; flow < cluster->flows + cluster->flow_count;
         flow++) {
        if (flow->test != FLOW_INCAST)
            continue;
        if (!last || last->to != flow->link.to || last->turn != flow->link.turn) {
            *incasts = alloc_grow(*incasts, count, sizeof **incasts);
            (*incasts)[count++] = (struct incast){.target = flow->link.to, .least = INFINITY};
        }
        struct incast *incast = &(*incasts)[count - 1];
        last = &flow->link;
        incast->senders++;
        incast->bytes_per_second += last->speed.bytes_per_second;
        incast->least = fmin(incast->least, last->speed.bytes_per_second);
    }
    return count;
}

struct names figures_of_transports(const struct cluster *cluster)
{
    struct names names = {0};
    bool *seen = alloc_zeroed(cluster->texts.count, sizeof *seen);
    for (const struct link *link = cluster->links; link < cluster->links + cluster->link_count;
         link++) {
        if (link_state_of(cluster, link) != LINK_MEASURED || seen[link->text])
            continue;
        struct transports used = {0};
        seen[link->text] = true;
        transports_add_list(&used, cluster_text(cluster, link->text));
        for (size_t i = 0; i < used.count; i++)
            names_add(&names, used.names[i]);
    }
    free(seen);
    return names;
}
