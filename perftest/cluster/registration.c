/* Counts the ranks on each host, set of CPUs and GPU. */
#include "cluster/registration.h"

#include "base/fields.h"
#include "base/log.h"
#include "base/machine.h"
#include "options/settings.h"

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
    json_t *ranks_on_host, *ranks_on_cpus, *ranks_on_gpu, *ranks_on_package, *gpus_of_host;
    bool warned_of_sharing, warned_of_isolation;
};

static const char *machine_of(const struct headcount *headcount, unsigned rank)
{
    return json_string_value(json_array_get(headcount->machines, rank));
}

static void order_site(struct members *members, struct headcount *headcount, unsigned rank,
                       const json_t *common)
{
    struct cluster *cluster = members->cluster;
    const json_t *hello = members->items[rank].answer;
    const char *host = field_text(hello, "host");
    json_array_append_new(headcount->machines, fields_string(field_text(hello, "machine")));
    if (!hello)
        return;
    cluster->ranks[rank].host = cluster_intern(cluster, *host ? host : "(nameless)");
    cluster->ranks[rank].place = count_up(headcount->ranks_on_host, host, "");
    json_t *order = json_copy((json_t *)common);
    field_set_count(order, "local_rank", cluster->ranks[rank].place);
    members_request(members, rank, "site", order);
}

struct package {
    char text[32];
};

static struct package package_of(const char *pci)
{
    struct package package;
    machine_package_address(pci, package.text, sizeof package.text);
    return package;
}

static void take_site(struct members *members, struct headcount *headcount, unsigned number)
{
    struct cluster *cluster = members->cluster;
    struct member *member = &members->items[number];
    struct rank *rank = &cluster->ranks[number];
    const char *pci = field_text(member->answer, "pci"), *host = cluster_text(cluster, rank->host);
    struct error outcome;
    if (!field_outcome(member->answer, &outcome)) {
        members_set_fault(members, number, outcome.text);
        return;
    }
    member->port = (uint16_t)field_count(member->answer, "port");
    member->share = count_up(headcount->ranks_on_cpus, machine_of(headcount, number),
                             field_text(member->answer, "cpus"));
    rank->pci = cluster_intern(cluster, pci);
    rank->nic = cluster_intern(cluster, field_text(member->answer, "nic"));
    if (*pci && count_up(headcount->ranks_on_gpu, host, pci) == 0)
        count_up(headcount->gpus_of_host, host, "");
    if (*pci)
        count_up(headcount->ranks_on_package, host, package_of(pci).text);
}

static void settle_rank(struct members *members, struct headcount *headcount, unsigned number)
{
    struct cluster *cluster = members->cluster;
    struct member *member = &members->items[number];
    struct rank *rank = &cluster->ranks[number];
    const char *pci = cluster_text(cluster, rank->pci), *host = cluster_text(cluster, rank->host);
    member->shares = counted(headcount->ranks_on_cpus, machine_of(headcount, number),
                             field_text(member->answer, "cpus"));
    rank->oversubscribed = member->shares > field_count(member->answer, "cpu_count");
    if (!*pci)
        return;
    bool shares = counted(headcount->ranks_on_package, host, package_of(pci).text) > 1;
    bool isolated =
        field_count(member->answer, "gpu_count") < counted(headcount->gpus_of_host, host, "");
    if (shares && !headcount->warned_of_sharing)
        log_warning("ranks share a GPU or its package, such as %s on %s; the link between them is "
                    "no link between GPUs",
                    pci, host);
    if (isolated && !headcount->warned_of_isolation)
        log_warning(
            "rank %u on %s cannot see its neighbours' GPUs. Such device isolation prevents IPC, so "
            "its messages may be staged through the host; let every rank see all GPUs",
            number, host);
    headcount->warned_of_sharing |= shares;
    headcount->warned_of_isolation |= isolated;
}

bool registration_run(struct members *members, const struct spec *spec, bool nearest_nic,
                      struct error *error)
{
    unsigned size = members->cluster->rank_count;
    struct headcount headcount = {
        .machines = json_array(),
        .ranks_on_host = json_object(),
        .ranks_on_cpus = json_object(),
        .ranks_on_gpu = json_object(),
        .ranks_on_package = json_object(),
        .gpus_of_host = json_object(),
    };
    char token[33];
    machine_random_text(token, sizeof token);
    json_t *common =
        json_pack("{sosssb}", "spec", spec_to_json(spec), "token", token, "nic", nearest_nic);

    for (unsigned rank = 0; rank < size; rank++)
        members_request(members, rank, "hello", NULL);
    bool placed = members_wait(members, error);
    for (unsigned rank = 0; placed && rank < size; rank++)
        order_site(members, &headcount, rank, common);
    placed = placed && members_wait(members, error);
    for (unsigned rank = 0; placed && rank < size; rank++)
        take_site(members, &headcount, rank);
    for (unsigned rank = 0; placed && rank < size; rank++)
        if (members_is_fit(members, rank))
            settle_rank(members, &headcount, rank);

    json_t *owned[] = {common,
                       headcount.machines,
                       headcount.ranks_on_host,
                       headcount.ranks_on_cpus,
                       headcount.ranks_on_gpu,
                       headcount.ranks_on_package,
                       headcount.gpus_of_host};
    for (size_t i = 0; i < COUNT_OF(owned); i++)
        json_decref(owned[i]);
    return placed;
}
