/* Pairs ranks up, and takes their figures. */
#include "cluster/rounds.h"

#include "base/text.h"

static struct request task_for(const struct members *members, unsigned rank, enum request_kind kind)
{
    return (struct request){.kind = kind,
                            .task = members->tasks,
                            .share = members->items[rank].share,
                            .shares = members->items[rank].shares,
                            .oversubscribed = members->cluster->ranks[rank].oversubscribed};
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
    struct error outcome;
    struct answer answer;
    if (!members_answer(members, link->from, &answer, &outcome)) {
        /* A test that UCX does not offer says nothing about the link, which stays unmeasured. */
        if (outcome.status != STATUS_UNSUPPORTED)
            link->state = outcome.status == STATUS_CHECK_FAILED ? LINK_CORRUPT : LINK_FAILED;
        link->text = cluster_intern(members->cluster, outcome.text);
        return;
    }
    link->state = LINK_MEASURED;
    take_path(members->cluster, &answer.path, link);
    link->speed = (struct speed){(float)answer.bytes_per_second, (float)answer.latency};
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
        struct request serve = task_for(members, link->to, REQUEST_SERVE);
        struct request measure = task_for(members, link->from, REQUEST_MEASURE);
        TEXT_COPY(measure.host, members->items[link->to].host);
        measure.port = members->items[link->to].port;
        TEXT_COPY(measure.pci,
                  cluster_text(members->cluster, members->cluster->ranks[link->to].pci));
        measure.with_latency = with_latency;
        members_request(members, link->to, &serve);
        members_request(members, link->from, &measure);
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
