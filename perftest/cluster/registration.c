/* Counts the ranks on each host, set of CPUs and GPU. */
#include "cluster/registration.h"

#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"
#include "options/settings.h"

#include <stdlib.h>

/* What a rank shares with others. Each name's `uses` is the number of ranks that have it. */
struct shared_parts {
    text_id machine; /* which several hosts share if they are containers */
    const struct name *cpus, *package;
    uint64_t cpu_count, gpu_count;
};

struct registration {
    struct members *members;
    struct shared_parts *parts; /* by rank */
    struct names hosts, cpus, gpus, packages;
    struct names gpu_hosts; /* a host is added once for each of its GPUs */
    bool warned_of_sharing, warned_of_isolation;
};

static const struct name *add_pair(struct names *names, const char *owner, const char *part)
{
    char key[MACHINE_NAME_MAX + CPU_SET_TEXT_MAX];
    TEXT_FORMAT(key, "%s %s", owner, part);
    return names_add(names, key);
}

static void request_place(struct registration *registration, unsigned number,
                          struct request *request)
{
    struct cluster *cluster = registration->members->cluster;
    struct answer hello;
    struct error outcome;
    if (!members_answer(registration->members, number, &hello, &outcome)) {
        members_set_fault(registration->members, number, outcome.text);
        return;
    }
    registration->parts[number].machine = cluster_intern(cluster, hello.machine);
    cluster->ranks[number].host = cluster_intern(cluster, *hello.host ? hello.host : "(nameless)");
    request->local_rank = (unsigned)names_add(&registration->hosts, hello.host)->uses - 1;
    cluster->ranks[number].place = request->local_rank;
    members_request(registration->members, number, request);
}

static void take_place(struct registration *registration, unsigned number)
{
    struct members *members = registration->members;
    struct cluster *cluster = members->cluster;
    struct shared_parts *parts = &registration->parts[number];
    struct rank *rank = &cluster->ranks[number];
    struct answer answer;
    struct error outcome;
    if (!members_answer(members, number, &answer, &outcome)) {
        members_set_fault(members, number, outcome.text);
        return;
    }
    const struct rank_place *place = &answer.place;
    parts->cpus =
        add_pair(&registration->cpus, cluster_text(cluster, parts->machine), place->cpus.text);
    parts->cpu_count = place->cpu_count;
    parts->gpu_count = place->gpu_count;
    members->items[number].port = (uint16_t)answer.port;
    members->items[number].share = (unsigned)parts->cpus->uses - 1;
    rank->pci = cluster_intern(cluster, place->pci);
    rank->nic = cluster_intern(cluster, place->nic);
    if (!*place->pci)
        return;
    const char *host = cluster_text(cluster, rank->host);
    char package[PCI_ADDRESS_SIZE];
    machine_package_address(place->pci, package, sizeof package);
    parts->package = add_pair(&registration->packages, host, package);
    if (add_pair(&registration->gpus, host, place->pci)->uses == 1)
        names_add(&registration->gpu_hosts, host);
}

static void note_sharing(struct registration *registration, unsigned number, uint64_t threads)
{
    struct cluster *cluster = registration->members->cluster;
    const struct shared_parts *parts = &registration->parts[number];
    struct rank *rank = &cluster->ranks[number];
    const char *host = cluster_text(cluster, rank->host);
    registration->members->items[number].shares = (unsigned)parts->cpus->uses;
    rank->oversubscribed = parts->cpus->uses * threads > parts->cpu_count;
    if (!parts->package)
        return;
    bool shares = parts->package->uses > 1;
    bool isolated = parts->gpu_count < names_find(&registration->gpu_hosts, host)->uses;
    if (shares && !registration->warned_of_sharing)
        log_warning("ranks share a GPU or its package, such as %s on %s; the link between them is "
                    "no link between GPUs",
                    cluster_text(cluster, rank->pci), host);
    if (isolated && !registration->warned_of_isolation)
        log_warning(
            "rank %u on %s cannot see its neighbours' GPUs. Such device isolation prevents IPC, so "
            "its messages may be staged through the host; let every rank see all GPUs",
            number, host);
    registration->warned_of_sharing |= shares;
    registration->warned_of_isolation |= isolated;
}

bool registration_run(struct members *members, const struct spec *spec, bool nearest_nic,
                      struct error *error)
{
    unsigned size = members->cluster->rank_count;
    struct registration registration = {members,
                                        .parts = alloc_zeroed(size, sizeof(struct shared_parts))};
    struct request request = {REQUEST_PLACE, .spec = spec_to_json(spec),
                              .nearest_nic = nearest_nic};
    machine_random_text(request.token, 33);

    for (unsigned rank = 0; rank < size; rank++)
        members_request(members, rank, &(struct request){.kind = REQUEST_HELLO});
    bool placed = members_wait(members, error);
    for (unsigned rank = 0; placed && rank < size; rank++)
        request_place(&registration, rank, &request);
    placed = placed && members_wait(members, error);
    for (unsigned rank = 0; placed && rank < size; rank++)
        if (members_is_fit(members, rank))
            take_place(&registration, rank);
    for (unsigned rank = 0; placed && rank < size; rank++)
        if (members_is_fit(members, rank))
            note_sharing(&registration, rank, spec->threads);

    struct names *owned[] = {&registration.hosts, &registration.cpus, &registration.gpus,
                             &registration.packages, &registration.gpu_hosts};
    for (size_t i = 0; i < COUNT_OF(owned); i++)
        names_release(owned[i]);
    json_decref(request.spec);
    free(registration.parts);
    return placed;
}
