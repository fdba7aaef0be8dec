/* Puts the choices of place/ and memory/ to work for a case. */
#include "measure/placement.h"

#include "backend/ucx/configuration.h"
#include "base/fields.h"
#include "base/log.h"
#include "base/machine.h"
#include "base/ports.h"
#include "base/text.h"
#include "memory/payload.h"
#include "place/binding.h"

#include <sched.h>
#include <stdlib.h>

/* About what UCX takes for each further worker. */
#define BYTES_PER_THREAD (8 * MIB)
/* UCT's entry in a list of pieces; UCP's is smaller. */
#define BYTES_PER_PIECE 40

static const char *const on_gpu_keys[] = {[SEND] = "sends_from_gpu", [RECEIVE] = "receives_on_gpu"};

void siting_init(struct siting *siting, const struct worker_options *options)
{
    siting->options = options;
    binding_get_cpus(&siting->inherited);
}

void siting_release(struct siting *siting)
{
    topology_free(siting->topology);
    json_decref(siting->survey);
}

static const struct memory *gpu_memory(const struct engine_case *run)
{
    for (int direction = SEND; direction <= RECEIVE; direction++)
        if (memory_has_device(&run->memory[direction]))
            return &run->memory[direction];
    return NULL;
}

bool siting_list_gpus(const struct memory *memory, json_t *addresses, struct error *error)
{
    unsigned count;
    if (!memory_count_devices(memory, &count, error))
        return false;
    for (unsigned i = 0; i < count; i++) {
        struct perftest_device_info info;
        if (!memory_describe_device(memory, i, &info, error))
            return false;
        json_array_append_new(addresses, fields_string(info.pci));
    }
    return true;
}

/* UCX would carry on without the port, on fewer rails or over TCP. Within a machine the case may
 * not need the network at all. UCT tests name their device with -d, and fail when they open it. */
static bool check_named_ports(struct siting *siting, bool same_machine, struct error *error)
{
    const char *devices = configuration_devices();
    const struct spec *spec = &siting->run->spec;
    bool is_local = same_machine || spec->loopback;
    char down[ERROR_TEXT_MAX];
    if (test_is(spec->test, ALL_UCT) || !ports_list_is_explicit(devices) ||
        (is_local && siting->checked_ports))
        return true;
    siting->checked_ports = true;
    if (!ports_explain_down(devices, down, sizeof down))
        return true;
    if (is_local)
        log_warning("%s, though UCX_NET_DEVICES names it", down);
    return is_local || fail(error, STATUS_UNAVAILABLE,
                            "%s. Bring it up, or leave it out of UCX_NET_DEVICES", down);
}

bool siting_survey(struct siting *siting, struct engine_case *run, bool same_machine, json_t *data,
                   struct error *error)
{
    siting->run = run;
    siting->shares_machine = same_machine && !run->spec.loopback;
    json_decref(siting->survey);
    siting->survey = json_incref(data);
    if (!check_named_ports(siting, same_machine, error))
        return false;
    for (int direction = SEND; direction <= RECEIVE; direction++) {
        if (!spec_uses_buffer(&run->spec, run->role, direction))
            continue;
        if (!memory_find(run->spec.memory[direction], &run->memory[direction], error))
            return false;
        field_set_flag(data, on_gpu_keys[direction],
                       !memory_is_host_class(&run->memory[direction]));
    }

    json_t *gpus = json_array();
    json_object_set_new(data, "gpus", gpus);
    if (run->spec.gpu[run->role] != OPTION_UNSET)
        field_set_count(data, "gpu", run->spec.gpu[run->role]);
    return !gpu_memory(run) || siting_list_gpus(gpu_memory(run), gpus, error);
}

void siting_find_gpu_buffers(const json_t *survey, const json_t *other_survey, bool on_gpu[2])
{
    for (int direction = SEND; direction <= RECEIVE; direction++)
        on_gpu[direction] = field_flag(survey, on_gpu_keys[direction]) ||
                            field_flag(other_survey, on_gpu_keys[direction]);
}

static const char *address_of(const json_t *gpus, size_t index)
{
    const char *address = json_string_value(json_array_get(gpus, index));
    return address ? address : "";
}

/* By PCI address, since each side may see its own selection of GPUs under the same numbers. Another
 * partition of the same package is second best: between those, no link between GPUs is measured. */
static unsigned first_gpu_but(const json_t *survey, const json_t *other_survey)
{
    const json_t *gpus = json_object_get(survey, "gpus");
    const char *taken =
        address_of(json_object_get(other_survey, "gpus"), field_count(other_survey, "gpu"));
    for (unsigned i = 0; i < json_array_size(gpus); i++)
        if (!machine_same_package(address_of(gpus, i), taken) &&
            !text_equal(address_of(gpus, i), taken))
            return i;
    for (unsigned i = 0; i < json_array_size(gpus); i++)
        if (!text_equal(address_of(gpus, i), taken))
            return i;
    return 0;
}

/* How many of the GPUs before number `gpu` are in its package. */
static unsigned partition_of(const json_t *gpus, unsigned gpu)
{
    unsigned partition = 0;
    for (unsigned i = 0; i < gpu; i++)
        partition += machine_same_package(address_of(gpus, i), address_of(gpus, gpu));
    return partition;
}

unsigned siting_rank_gpu(const json_t *gpus, unsigned local_rank)
{
    unsigned count = (unsigned)json_array_size(gpus), skip = local_rank % count;
    for (unsigned partition = 0;; partition++)
        for (unsigned gpu = 0; gpu < count; gpu++)
            if (partition_of(gpus, gpu) == partition && skip-- == 0)
                return gpu;
}

/* A side that was told nothing gives way; if neither was, the server does. */
static unsigned choose_gpu(const struct siting *siting, const json_t *peer)
{
    bool gives_way = siting->run->role == ROLE_SERVER || json_object_get(peer, "gpu");
    if (!json_object_get(siting->survey, "gpu") && siting->shares_machine && gives_way)
        return first_gpu_but(siting->survey, peer);
    return (unsigned)field_count(siting->survey, "gpu");
}

static void find_near_cpus(struct siting *siting)
{
    const struct spec *spec = &siting->run->spec;
    const struct memory *gpu = gpu_memory(siting->run);
    const char *nics = test_is(spec->test, ALL_UCT) ? spec->device : configuration_devices();
    struct cpu_set *near = &siting->claim.near;
    *near->text = '\0';
    if (gpu)
        topology_near_gpu(siting->topology, gpu->device_info.pci, near);
    if (!*near->text && siting->options->shares == 0 &&
        (nics || (!siting->shares_machine && !spec->loopback)))
        topology_near_nics(siting->topology, nics ? nics : "all", near);
}

static void claim_cpus(struct siting *siting, json_t *data)
{
    const struct cpu_list *own = siting->options->cpus;
    struct cpu_claim *claim = &siting->claim;
    claim->fixed = own->unbound || own->count > 0;
    claim->allowed = siting->inherited;
    find_near_cpus(siting);
    topology_node_of_cpu(siting->topology, (unsigned)sched_getcpu(), &claim->home);
    field_set_text(data, "allowed", claim->allowed.text);
    field_set_text(data, "near", claim->near.text);
    field_set_text(data, "home", claim->home.text);
    field_set_flag(data, "fixed", claim->fixed);
}

static uint64_t to_bytes(double bytes)
{
    return bytes < 0x1p62 ? (uint64_t)bytes : (uint64_t)1 << 62;
}

static bool claim_memory(struct siting *siting, json_t *data, struct error *error)
{
    const struct engine_case *run = siting->run;
    const struct spec *spec = &run->spec;
    double threads = (double)spec->threads, host = (threads - 1) * BYTES_PER_THREAD, device = 0;
    for (int direction = SEND; direction <= RECEIVE; direction++) {
        if (!run->memory[direction].module)
            continue;
        *(memory_is_host_class(&run->memory[direction]) ? &host : &device) +=
            threads * (double)shape_buffer_size(spec, direction);
        if (spec_is_scattered(spec, direction))
            host += threads * (double)(spec->buffers * spec->size.piece_count * BYTES_PER_PIECE);
    }
    siting->host_bytes = to_bytes(host);
    siting->available_bytes = machine_available_memory() + siting->held_bytes;
    field_set_count(data, "host_bytes", siting->host_bytes);
    uint64_t all = to_bytes(host + device), limit = siting->options->max_memory;
    return all <= limit ||
           fail(error, STATUS_BROKEN, "this case needs %s of memory, and --max-memory allows %s",
                units_size(all).text, units_size(limit).text);
}

bool siting_locate(struct siting *siting, const json_t *peer, json_t *data, struct error *error)
{
    struct engine_case *run = siting->run;
    unsigned gpu = choose_gpu(siting, peer);
    siting_find_gpu_buffers(siting->survey, peer, run->on_gpu);
    if (!memory_open_device(&run->memory[SEND], gpu, error) ||
        !memory_open_device(&run->memory[RECEIVE], gpu, error) ||
        (!siting->topology && !topology_load(&siting->topology, error)))
        return false;

    claim_cpus(siting, data);
    return claim_memory(siting, data, error);
}

static bool check_host_memory(struct siting *siting, const json_t *peer, struct error *error)
{
    uint64_t needed = siting->host_bytes;
    if (siting->shares_machine)
        needed = to_bytes((double)needed + (double)field_count(peer, "host_bytes"));
    if (needed > siting->available_bytes)
        return fail(error, STATUS_BROKEN,
                    "this case needs %s of host memory%s, and %s is available",
                    units_size(needed).text, siting->shares_machine ? " for both sides" : "",
                    units_size(siting->available_bytes).text);
    siting->held_bytes = needed;
    return true;
}

static void describe(const struct siting *siting, json_t *data)
{
    const struct engine_case *run = siting->run;
    const struct memory *gpu = gpu_memory(run);
    json_t *side = json_object();
    field_set_text(side, "cpus", siting->cpus.text);
    if (gpu) {
        field_set_count(side, "gpu", gpu->device_index);
        field_set_text(side, "device", gpu->device_info.name);
        field_set_text(side, "pci", gpu->device_info.pci);
    }

    json_object_set_new(data, "side", side);
}

void siting_rank_cpus(const struct topology *topology, const struct cpu_claim *claim,
                      struct cpu_set *cpus)
{
    /* Where a rank happens to run says nothing, and would differ between those that must agree. */
    struct cpu_claim homeless = *claim;
    *homeless.home.text = '\0';
    topology_choose(topology, &homeless, NULL, ROLE_CLIENT, 1, cpus);
}

bool siting_settle(struct siting *siting, const json_t *peer, json_t *data, struct error *error)
{
    struct cpu_claim other = {.fixed = field_flag(peer, "fixed")};
    TEXT_COPY(other.allowed.text, field_text(peer, "allowed"));
    TEXT_COPY(other.near.text, field_text(peer, "near"));
    TEXT_COPY(other.home.text, field_text(peer, "home"));
    topology_choose(siting->topology, &siting->claim, siting->shares_machine ? &other : NULL,
                    siting->run->role, (unsigned)siting->run->spec.threads, &siting->cpus);
    if (siting->options->shares > 0) {
        struct cpu_set near;
        siting_rank_cpus(siting->topology, &siting->claim, &near);
        topology_share(siting->topology, &near, siting->options->share, siting->options->shares,
                       &siting->cpus);
    }
    describe(siting, data);
    return check_host_memory(siting, peer, error) &&
           (siting->claim.fixed || binding_set_cpus(&siting->cpus, error));
}

bool siting_place_thread(void *context, unsigned thread, struct error *error)
{
    const struct siting *siting = context;
    const struct spec *spec = &siting->run->spec;
    const struct cpu_list *own = siting->options->cpus;
    struct cpu_set cpus;
    if (own->count > 0) {
        struct cpu_list share;
        binding_share_list(own, thread, (unsigned)spec->threads, &share);
        binding_list_to_set(&share, &cpus);
    } else {
        topology_share(siting->topology, &siting->cpus, thread, (unsigned)spec->threads, &cpus);
    }
    if (!own->unbound && !binding_set_cpus(&cpus, error))
        return false;

    uint64_t node = spec->numa_node[siting->run->role];
    if (node != OPTION_UNSET)
        return binding_require_node((unsigned)node, error);
    binding_prefer_node(own->unbound ? -1 : topology_numa_node(siting->topology, &cpus));
    return true;
}

bool siting_is_crowded(const struct siting *siting, const json_t *peer)
{
    uint64_t threads = siting->run->spec.threads;
    struct cpu_set other;
    TEXT_COPY(other.text, field_text(json_object_get(peer, "side"), "cpus"));
    return siting->options->crowded || cpu_set_count_union(&siting->cpus, NULL) < threads ||
           (siting->shares_machine && cpu_set_count_union(&siting->cpus, &other) < 2 * threads);
}

void siting_describe_end(const struct siting *siting, const struct engine_site *site, json_t *data)
{
    struct cpu_set cpu;
    json_t *side = json_object();
    TEXT_FORMAT(cpu.text, "%d", site->cpu);
    int node = site->host_buffer ? binding_node_of(site->host_buffer) : -1;
    if (node < 0)
        node = topology_numa_node(siting->topology, &cpu);
    if (site->cpu >= 0)
        field_set_count(side, "cpu", (uint64_t)site->cpu);
    if (node >= 0)
        field_set_count(side, "numa_node", (uint64_t)node);
    json_object_set_new(data, "side", side);
    if (*siting->claim.near.text && !cpu_set_overlaps(&cpu, &siting->claim.near))
        field_set_text(data, "nearer_cpus", siting->claim.near.text);
}
