/* Pairs ranks up, and takes their figures. */
#include "cluster/rounds.h"

#include "base/fields.h"

static json_t *task_for(const struct members *members, unsigned rank)
{
    const struct member *member = &members->items[rank];
    return json_pack("{sIsisisb}", "task", (json_int_t)members->tasks, "share", member->share,
                     "shares", member->shares, "crowded",
                     members->cluster->ranks[rank].oversubscribed);
}

static text_id intern_names(struct cluster *cluster, const struct transports *used,
                            enum name_part part)
{
    char names[1024];
    transports_join(used, part, ",", names, sizeof names);
    return cluster_intern(cluster, names);
}

/* Devices differ from rank to rank by design, so the transports' names are kept apart from them. */
static void take_path(struct cluster *cluster, const struct path *path, struct link *link)
{
    link->text = intern_names(cluster, &path->transports[ROLE_CLIENT], NAME_TRANSPORT);
    link->protocol = cluster_intern(cluster, path->protocol);
    link->staging = (uint8_t)path->staging;
    for (int role = ROLE_CLIENT; role <= ROLE_SERVER; role++)
        link->devices[role] = intern_names(cluster, &path->transports[role], NAME_DEVICE);
}

static void take_figures(struct members *members, struct link *link)
{
    const json_t *answer = members->items[link->from].answer;
    struct error outcome;
    struct path path;
    if (!field_outcome(answer, &outcome) ||
        !wire_decode(path_wire, json_object_get(answer, "path"), &path, &outcome)) {
        link->state = outcome.status == STATUS_CHECK_FAILED ? LINK_CORRUPT : LINK_FAILED;
        link->text = cluster_intern(members->cluster, outcome.text);
        return;
    }
    link->state = LINK_MEASURED;
    take_path(members->cluster, &path, link);
    link->speed = (struct speed){(float)field_number(answer, "bytes_per_second"),
                                 (float)field_number(answer, "latency")};
}

static bool ends_are_fit(const struct members *members, const struct link *link)
{
    return members_is_fit(members, link->from) && members_is_fit(members, link->to);
}

bool rounds_measure(struct members *members, struct link *links, size_t count, size_t step,
                    bool with_latency, struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        const struct link *link = &links[i * step];
        if (!ends_are_fit(members, link))
            continue;
        members->tasks++;
        json_t *order = task_for(members, link->from);
        field_set_text(order, "host", members->items[link->to].host);
        field_set_count(order, "port", members->items[link->to].port);
        field_set_flag(order, "latency", with_latency);
        members_request(members, link->to, "serve", task_for(members, link->to));
        members_request(members, link->from, "measure", order);
    }
    if (!members_wait(members, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        struct link *link = &links[i * step];
        if (ends_are_fit(members, link))
            take_figures(members, link);
        else
            link->text = cluster_intern(members->cluster, "one of its ranks could not take part");
    }
    return true;
}
