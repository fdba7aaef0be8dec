/* Places the ranks, and pairs them up. */
#include "run/rounds.h"

#include "base/fields.h"
#include "base/log.h"
#include "base/machine.h"
#include "base/text.h"
#include "model/settings.h"

#include <string.h>

/* Counts in a JSON object: returns how often the key was counted before. */
static unsigned count_up(json_t *counts, const char *first, const char *second)
{
    json_t *key = json_sprintf("%s %s", first, second);
    unsigned before = (unsigned)field_count(counts, json_string_value(key));
    field_set_count(counts, json_string_value(key), before + 1);
    json_decref(key);
    return before;
}

static unsigned counted(json_t *counts, const char *first, const char *second)
{
    json_t *key = json_sprintf("%s %s", first, second);
    unsigned count = (unsigned)field_count(counts, json_string_value(key));
    json_decref(key);
    return count;
}

/* Cores and GPUs belong to a machine, which several hosts share if they are containers. */
struct headcount {
    json_t *machines; /* by rank */
    json_t *ranks_on_host, *ranks_on_cpus, *ranks_on_gpu, *gpus_of_host;
};

static const char *machine_of(const struct headcount *headcount, unsigned rank)
{
    return json_string_value(json_array_get(headcount->machines, rank));
}

static void order_site(struct roster *roster, struct headcount *headcount, unsigned rank,
                       const json_t *common)
{
    struct cluster *cluster = roster->cluster;
    const json_t *hello = roster->members[rank].answer;
    const char *host = field_text(hello, "host");
    json_array_append_new(headcount->machines, fields_string(field_text(hello, "machine")));
    if (!hello)
        return;
    cluster->ranks[rank].host = cluster_intern(cluster, *host ? host : "(nameless)");
    cluster->ranks[rank].place = count_up(headcount->ranks_on_host, host, "");
    json_t *order = json_copy((json_t *)common);
    field_set_count(order, "local_rank", cluster->ranks[rank].place);
    roster_order(roster, rank, "site", order);
}

static void take_site(struct roster *roster, struct headcount *headcount, unsigned number)
{
    struct cluster *cluster = roster->cluster;
    struct member *member = &roster->members[number];
    struct rank *rank = &cluster->ranks[number];
    const char *pci = field_text(member->answer, "pci"), *host = cluster_text(cluster, rank->host);
    struct error outcome;
    if (!field_outcome(member->answer, &outcome)) {
        roster_set_fault(roster, number, outcome.text);
        return;
    }
    member->port = (uint16_t)field_count(member->answer, "port");
    member->share = count_up(headcount->ranks_on_cpus, machine_of(headcount, number),
                             field_text(member->answer, "cpus"));
    rank->pci = cluster_intern(cluster, pci);
    rank->nic = cluster_intern(cluster, field_text(member->answer, "nic"));
    if (*pci && count_up(headcount->ranks_on_gpu, host, pci) == 0)
        count_up(headcount->gpus_of_host, host, "");
}

static void settle_rank(struct roster *roster, struct headcount *headcount, unsigned number,
                        bool warned[2])
{
    struct cluster *cluster = roster->cluster;
    struct member *member = &roster->members[number];
    struct rank *rank = &cluster->ranks[number];
    const char *pci = cluster_text(cluster, rank->pci), *host = cluster_text(cluster, rank->host);
    member->shares = counted(headcount->ranks_on_cpus, machine_of(headcount, number),
                             field_text(member->answer, "cpus"));
    rank->crowded = member->shares > field_count(member->answer, "cpu_count");
    if (!*pci)
        return;
    if (!warned[0] && (warned[0] = counted(headcount->ranks_on_gpu, host, pci) > 1))
        log_warning(
            "ranks share a GPU, such as %s on %s; the link between them is no link between GPUs",
            pci, host);
    if (!warned[1] && (warned[1] = field_count(member->answer, "gpu_count") <
                                   counted(headcount->gpus_of_host, host, "")))
        log_warning(
            "rank %u on %s cannot see its neighbours' GPUs. Such device isolation prevents IPC, so "
            "its messages may be staged through the host; let every rank see all GPUs",
            number, host);
}

bool rounds_place_ranks(struct roster *roster, const struct spec *spec, bool nearest_nic,
                        struct error *error)
{
    unsigned size = roster->cluster->rank_count;
    struct headcount headcount = {json_array(), json_object(), json_object(), json_object(),
                                  json_object()};
    char token[33];
    bool warned[2] = {false, false};
    machine_random_text(token, sizeof token);
    json_t *common =
        json_pack("{sosssb}", "spec", spec_to_json(spec), "token", token, "nic", nearest_nic);

    for (unsigned rank = 0; rank < size; rank++)
        roster_order(roster, rank, "hello", NULL);
    bool placed = roster_await(roster, error);
    for (unsigned rank = 0; placed && rank < size; rank++)
        order_site(roster, &headcount, rank, common);
    placed = placed && roster_await(roster, error);
    for (unsigned rank = 0; placed && rank < size; rank++)
        take_site(roster, &headcount, rank);
    for (unsigned rank = 0; placed && rank < size; rank++)
        if (roster_is_fit(roster, rank))
            settle_rank(roster, &headcount, rank, warned);

    json_t *owned[] = {common,
                       headcount.machines,
                       headcount.ranks_on_host,
                       headcount.ranks_on_cpus,
                       headcount.ranks_on_gpu,
                       headcount.gpus_of_host};
    for (size_t i = 0; i < COUNT_OF(owned); i++)
        json_decref(owned[i]);
    return placed;
}

static json_t *task_for(const struct roster *roster, unsigned rank)
{
    const struct member *member = &roster->members[rank];
    return json_pack("{sIsisisb}", "task", (json_int_t)roster->tasks, "share", member->share,
                     "shares", member->shares, "crowded", roster->cluster->ranks[rank].crowded);
}

/* Devices differ from rank to rank by design, so only the transports' names are compared. */
static void strip_devices(const char *transports, char *names, size_t size)
{
    char last[64] = "", name[64];
    *names = '\0';
    for (const char *at = transports; *at; at += *at == ',') {
        TEXT_FORMAT(name, "%.*s", (int)strcspn(at, "/,"), at);
        if (!text_equal(name, last))
            text_join(names, size, ",", name);
        TEXT_COPY(last, name);
        at += strcspn(at, ",");
    }
}

static void take_figures(struct roster *roster, struct link *link)
{
    const json_t *answer = roster->members[link->from].answer;
    struct error outcome;
    char names[256];
    if (!field_outcome(answer, &outcome)) {
        link->state = outcome.status == STATUS_CHECK_FAILED ? LINK_CORRUPT : LINK_FAILED;
        link->text = cluster_intern(roster->cluster, outcome.text);
        return;
    }
    strip_devices(field_text(answer, "transports"), names, sizeof names);
    link->state = LINK_MEASURED;
    link->text = cluster_intern(roster->cluster, names);
    link->speed = (struct speed){(float)field_number(answer, "bytes_per_second"),
                                 (float)field_number(answer, "latency")};
}

static bool ends_are_fit(const struct roster *roster, const struct link *link)
{
    return roster_is_fit(roster, link->from) && roster_is_fit(roster, link->to);
}

bool rounds_measure(struct roster *roster, struct link *links, size_t count, size_t step,
                    bool with_latency, struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        const struct link *link = &links[i * step];
        if (!ends_are_fit(roster, link))
            continue;
        roster->tasks++;
        json_t *order = task_for(roster, link->from);
        field_set_text(order, "host", roster->members[link->to].host);
        field_set_count(order, "port", roster->members[link->to].port);
        field_set_flag(order, "latency", with_latency);
        roster_order(roster, link->to, "serve", task_for(roster, link->to));
        roster_order(roster, link->from, "measure", order);
    }
    if (!roster_await(roster, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        struct link *link = &links[i * step];
        if (ends_are_fit(roster, link))
            take_figures(roster, link);
        else
            link->text = cluster_intern(roster->cluster, "one of its ranks could not take part");
    }
    return true;
}
