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

void placement_init(struct placement *placement, const struct child_options *options)
{
    placement->options = options;
    binding_get_cpus(&placement->inherited);
}

void placement_release(struct placement *placement)
{
    topology_free(placement->topology);
    json_decref(placement->discovery);
}

static const struct memory *gpu_memory(const struct engine_case *run)
{
    for (int direction = SEND; direction <= RECEIVE; direction++)
        if (memory_has_device(&run->memory[direction]))
            return &run->memory[direction];
    return NULL;
}

bool placement_list_gpus(const struct memory *memory, json_t *addresses, struct error *error)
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
static bool check_named_ports(struct placement *placement, bool same_machine, struct error *error)
{
    const char *devices = configuration_devices();
    const struct spec *spec = &placement->run->spec;
    bool is_local = same_machine || spec->loopback;
    char down[ERROR_TEXT_MAX];
    if (test_is(spec->test, ALL_UCT) || !ports_list_is_explicit(devices) ||
        (is_local && placement->checked_ports))
        return true;
    placement->checked_ports = true;
    if (!ports_explain_down(devices, down, sizeof down))
        return true;
    if (is_local)
        log_warning("%s, though UCX_NET_DEVICES names it", down);
    return is_local || fail(error, STATUS_UNAVAILABLE,
                            "%s. Bring it up, or leave it out of UCX_NET_DEVICES", down);
}

bool placement_discover(struct placement *placement, struct engine_case *run, bool same_machine,
                        json_t *data, struct error *error)
{
    placement->run = run;
    placement->shares_machine = same_machine && !run->spec.loopback;
    json_decref(placement->discovery);
    placement->discovery = json_incref(data);
    if (!check_named_ports(placement, same_machine, error))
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
    return !gpu_memory(run) || placement_list_gpus(gpu_memory(run), gpus, error);
}

void placement_find_gpu_buffers(const json_t *discovery, const json_t *other_discovery,
                                bool on_gpu[2])
{
    for (int direction = SEND; direction <= RECEIVE; direction++)
        on_gpu[direction] = field_flag(discovery, on_gpu_keys[direction]) ||
                            field_flag(other_discovery, on_gpu_keys[direction]);
}

static const char *address_of(const json_t *gpus, size_t index)
{
    const char *address = json_string_value(json_array_get(gpus, index));
    return address ? address : "";
}

/* By PCI address, since each side may see its own selection of GPUs under the same numbers. Another
 * partition of the same package is second best: between those, no link between GPUs is measured. */
static unsigned first_gpu_but(const json_t *discovery, const json_t *other_discovery)
{
    const json_t *gpus = json_object_get(discovery, "gpus");
    const char *taken =
        address_of(json_object_get(other_discovery, "gpus"), field_count(other_discovery, "gpu"));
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

unsigned placement_rank_gpu(const json_t *gpus, unsigned local_rank)
{
    unsigned count = (unsigned)json_array_size(gpus), skip = local_rank % count;
    for (unsigned partition = 0;; partition++)
        for (unsigned gpu = 0; gpu < count; gpu++)
            if (partition_of(gpus, gpu) == partition && skip-- == 0)
                return gpu;
}

/* A side that was told nothing gives way; if neither was, the server does. */
static unsigned choose_gpu(const struct placement *placement, const json_t *peer)
{
    bool gives_way = placement->run->role == ROLE_SERVER || json_object_get(peer, "gpu");
    if (!json_object_get(placement->discovery, "gpu") && placement->shares_machine && gives_way)
        return first_gpu_but(placement->discovery, peer);
    return (unsigned)field_count(placement->discovery, "gpu");
}

static void find_near_cpus(struct placement *placement)
{
    const struct spec *spec = &placement->run->spec;
    const struct memory *gpu = gpu_memory(placement->run);
    const char *nics = test_is(spec->test, ALL_UCT) ? spec->device : configuration_devices();
    struct cpu_set *near = &placement->claim.near;
    *near->text = '\0';
    if (gpu)
        topology_near_gpu(placement->topology, gpu->device_info.pci, near);
    if (!*near->text && placement->options->shares == 0 &&
        (nics || (!placement->shares_machine && !spec->loopback)))
        topology_near_nics(placement->topology, nics ? nics : "all", near);
}

static void claim_cpus(struct placement *placement, json_t *data)
{
    const struct cpu_list *own = placement->options->cpus;
    struct cpu_claim *claim = &placement->claim;
    claim->fixed = own->unbound || own->count > 0;
    claim->allowed = placement->inherited;
    find_near_cpus(placement);
    topology_node_of_cpu(placement->topology, (unsigned)sched_getcpu(), &claim->home);
    field_set_text(data, "allowed", claim->allowed.text);
    field_set_text(data, "near", claim->near.text);
    field_set_text(data, "home", claim->home.text);
    field_set_flag(data, "fixed", claim->fixed);
}

static uint64_t to_bytes(double bytes)
{
    return bytes < 0x1p62 ? (uint64_t)bytes : (uint64_t)1 << 62;
}

static bool claim_memory(struct placement *placement, json_t *data, struct error *error)
{
    const struct engine_case *run = placement->run;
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
    placement->host_bytes = to_bytes(host);
    placement->available_bytes = machine_available_memory() + placement->held_bytes;
    field_set_count(data, "host_bytes", placement->host_bytes);
    uint64_t all = to_bytes(host + device), limit = placement->options->max_memory;
    return all <= limit ||
           fail(error, STATUS_BROKEN, "this case needs %s of memory, and --max-memory allows %s",
                units_size(all).text, units_size(limit).text);
}

bool placement_claim(struct placement *placement, const json_t *peer, json_t *data,
                     struct error *error)
{
    struct engine_case *run = placement->run;
    unsigned gpu = choose_gpu(placement, peer);
    placement_find_gpu_buffers(placement->discovery, peer, run->on_gpu);
    if (!memory_open_device(&run->memory[SEND], gpu, error) ||
        !memory_open_device(&run->memory[RECEIVE], gpu, error) ||
        (!placement->topology && !topology_load(&placement->topology, error)))
        return false;

    claim_cpus(placement, data);
    return claim_memory(placement, data, error);
}

static bool check_host_memory(struct placement *placement, const json_t *peer, struct error *error)
{
    uint64_t needed = placement->host_bytes;
    if (placement->shares_machine)
        needed = to_bytes((double)needed + (double)field_count(peer, "host_bytes"));
    if (needed > placement->available_bytes)
        return fail(error, STATUS_BROKEN,
                    "this case needs %s of host memory%s, and %s is available",
                    units_size(needed).text, placement->shares_machine ? " for both sides" : "",
                    units_size(placement->available_bytes).text);
    placement->held_bytes = needed;
    return true;
}

static void describe(const struct placement *placement, json_t *data)
{
    const struct engine_case *run = placement->run;
    const struct memory *gpu = gpu_memory(run);
    json_t *side = json_object();
    field_set_text(side, "cpus", placement->cpus.text);
    if (gpu) {
        field_set_count(side, "gpu", gpu->device_index);
        field_set_text(side, "device", gpu->device_info.name);
        field_set_text(side, "pci", gpu->device_info.pci);
    }

    json_object_set_new(data, "side", side);
}

void placement_rank_cpus(const struct topology *topology, const struct cpu_claim *claim,
                         struct cpu_set *cpus)
{
    /* Where a rank happens to run says nothing, and would differ between those that must agree. */
    struct cpu_claim homeless = *claim;
    *homeless.home.text = '\0';
    topology_choose(topology, &homeless, NULL, ROLE_CLIENT, 1, cpus);
}

bool placement_bind(struct placement *placement, const json_t *peer, json_t *data,
                    struct error *error)
{
    struct cpu_claim other = {.fixed = field_flag(peer, "fixed")};
    TEXT_COPY(other.allowed.text, field_text(peer, "allowed"));
    TEXT_COPY(other.near.text, field_text(peer, "near"));
    TEXT_COPY(other.home.text, field_text(peer, "home"));
    topology_choose(placement->topology, &placement->claim,
                    placement->shares_machine ? &other : NULL, placement->run->role,
                    (unsigned)placement->run->spec.threads, &placement->cpus);
    if (placement->options->shares > 0) {
        struct cpu_set near;
        placement_rank_cpus(placement->topology, &placement->claim, &near);
        topology_share(placement->topology, &near, placement->options->share,
                       placement->options->shares, &placement->cpus);
    }
    describe(placement, data);
    return check_host_memory(placement, peer, error) &&
           (placement->claim.fixed || binding_set_cpus(&placement->cpus, error));
}

bool placement_place_thread(void *context, unsigned thread, struct error *error)
{
    const struct placement *placement = context;
    const struct spec *spec = &placement->run->spec;
    const struct cpu_list *own = placement->options->cpus;
    struct cpu_set cpus;
    if (own->count > 0) {
        struct cpu_list share;
        binding_share_list(own, thread, (unsigned)spec->threads, &share);
        binding_list_to_set(&share, &cpus);
    } else {
        topology_share(placement->topology, &placement->cpus, thread, (unsigned)spec->threads,
                       &cpus);
    }
    if (!own->unbound && !binding_set_cpus(&cpus, error))
        return false;

    uint64_t node = spec->numa_node[placement->run->role];
    if (node != OPTION_UNSET)
        return binding_require_node((unsigned)node, error);
    binding_prefer_node(own->unbound ? -1 : topology_numa_node(placement->topology, &cpus));
    return true;
}

bool placement_is_oversubscribed(const struct placement *placement, const json_t *peer)
{
    uint64_t threads = placement->run->spec.threads;
    struct cpu_set other;
    TEXT_COPY(other.text, field_text(json_object_get(peer, "side"), "cpus"));
    return placement->options->oversubscribed ||
           cpu_set_count_union(&placement->cpus, NULL) < threads ||
           (placement->shares_machine &&
            cpu_set_count_union(&placement->cpus, &other) < 2 * threads);
}

void placement_describe_end(const struct placement *placement, const struct engine_location *site,
                            json_t *data)
{
    struct cpu_set cpu;
    json_t *side = json_object();
    TEXT_FORMAT(cpu.text, "%d", site->cpu);
    int node = site->host_buffer ? binding_node_of(site->host_buffer) : -1;
    if (node < 0)
        node = topology_numa_node(placement->topology, &cpu);
    if (site->cpu >= 0)
        field_set_count(side, "cpu", (uint64_t)site->cpu);
    if (node >= 0)
        field_set_count(side, "numa_node", (uint64_t)node);
    json_object_set_new(data, "side", side);
    if (*placement->claim.near.text && !cpu_set_overlaps(&cpu, &placement->claim.near))
        field_set_text(data, "nearer_cpus", placement->claim.near.text);
}
