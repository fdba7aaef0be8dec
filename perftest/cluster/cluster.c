/* The storage of a cluster. */
#include "cluster/cluster.h"

#include "base/alloc.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

void cluster_init(struct cluster *cluster)
{
    *cluster = (struct cluster){0};
    cluster_intern(cluster, "");
}

void cluster_release(struct cluster *cluster)
{
    json_decref(cluster->spec);
    names_release(&cluster->texts);
    free(cluster->ranks);
    free(cluster->links);
    *cluster = (struct cluster){0};
}

void cluster_reserve_ranks(struct cluster *cluster, uint32_t count)
{
    if (count <= cluster->rank_count)
        return;
    cluster->ranks = alloc_resize(cluster->ranks, count, sizeof *cluster->ranks);
    memset(cluster->ranks + cluster->rank_count, 0,
           (count - cluster->rank_count) * sizeof *cluster->ranks);
    cluster->rank_count = count;
}

struct link *cluster_add_link(struct cluster *cluster, unsigned from, unsigned to, unsigned round)
{
    cluster->links = alloc_grow(cluster->links, cluster->link_count, sizeof *cluster->links);
    struct link *link = &cluster->links[cluster->link_count++];
    *link = (struct link){.from = (uint16_t)from, .to = (uint16_t)to, .round = (uint16_t)round};
    return link;
}

text_id cluster_intern(struct cluster *cluster, const char *text)
{
    const struct name *known = names_find(&cluster->texts, text);
    return (text_id)(known ? known : names_add_printable(&cluster->texts, "%s", text))->number;
}

const char *cluster_text(const struct cluster *cluster, text_id id)
{
    return cluster->texts.items[id]->text;
}

/* A link stores transports and devices separately, so this lists every combination of them. */
void cluster_link_transports(const struct cluster *cluster, const struct link *link,
                             struct transports *used)
{
    struct transports names, devices;
    names.count = devices.count = used->count = 0;
    transports_add_list(&names, cluster_text(cluster, link->text));
    transports_add_list(&devices, cluster_text(cluster, link->devices[0]));
    for (size_t i = 0; i < names.count; i++) {
        for (size_t device = 0; device == 0 || device < devices.count; device++) {
            char name[TRANSPORT_NAME_MAX];
            TEXT_COPY(name, names.names[i]);
            if (devices.count)
                TEXT_APPEND(name, "/%s", devices.names[device]);
            transports_add(used, name);
        }
    }
}

const char *cluster_host_name(const struct cluster *cluster, unsigned rank)
{
    return cluster->ranks[rank].host ? cluster_text(cluster, cluster->ranks[rank].host) : "?";
}

unsigned cluster_number_hosts(const struct cluster *cluster, unsigned *host_numbers)
{
    unsigned *by_text = alloc_zeroed(cluster->texts.count, sizeof *by_text), count = 0;
    for (unsigned rank = 0; rank < cluster->rank_count; rank++) {
        unsigned *known = &by_text[cluster->ranks[rank].host];
        if (*known == 0)
            *known = ++count;
        host_numbers[rank] = *known - 1;
    }
    free(by_text);
    return count;
}
