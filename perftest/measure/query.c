/* Finds out what this machine can run. */
#include "measure/query.h"

#include "backend/ucx/configuration.h"
#include "backend/ucx/resources.h"
#include "base/alloc.h"
#include "base/fields.h"
#include "base/ports.h"
#include "base/text.h"
#include "engine/engine.h"
#include "measure/placement.h"
#include "memory/loader.h"
#include "place/binding.h"

#include <stdlib.h>

const char *query_ucx_version(void)
{
    return ucx_version();
}

bool query_check_type_name(const char *type, struct error *error)
{
    return loader_check_type_name(type, error);
}

json_t *query_module_names(void)
{
    return loader_module_names();
}

static bool try_memory(const char *type, unsigned gpu, bool with_ucp, struct error *error)
{
    struct memory memory;
    if (!memory_find(type, &memory, error) || !memory_open_device(&memory, gpu, error))
        return false;
    /* Starting UCX is slow, and could tell nothing new about plain host memory. */
    return !with_ucp || text_equal(type, HOST_MEMORY) || engine_try_memory(&memory, error);
}

static json_t *list_devices(const struct perftest_module *module)
{
    const struct memory memory = {.module = module, .kind = module->kinds};
    json_t *devices = json_array();
    struct perftest_device_info info;
    struct error ignored;
    unsigned count = 0;
    if (!memory_has_device(&memory) || module->kind_count == 0 ||
        !memory_count_devices(&memory, &count, &ignored))
        return devices;
    for (unsigned i = 0; i < count && memory_describe_device(&memory, i, &info, &ignored); i++) {
        json_t *device = json_object();
        field_set_text(device, "name", info.name);
        field_set_text(device, "pci", info.pci);
        json_array_append_new(devices, device);
    }
    return devices;
}

static bool describe_module(const char *name, json_t *data, struct error *error)
{
    const struct perftest_module *module;
    if (!loader_load(name, &module, error))
        return false;
    json_t *types = json_array();
    for (size_t i = 0; i < module->kind_count; i++) {
        json_t *type = json_object();
        field_set_text(type, "name", module->kinds[i].name);
        field_set_text(type, "description", module->kinds[i].description);
        if (!try_memory(module->kinds[i].name, 0, true, error))
            field_set_text(type, "missing", error->text);
        json_array_append_new(types, type);
    }
    json_object_set_new(data, "types", types);
    json_object_set_new(data, "devices", list_devices(module));
    return true;
}

/* Fills in those of `memory` that are on a GPU, and `gpus` with the addresses of all GPUs. */
static bool open_gpu(const struct spec *spec, unsigned local_rank, struct memory memory[2],
                     json_t *gpus, json_t *data, struct error *error)
{
    for (int direction = SEND; direction <= RECEIVE; direction++) {
        struct memory *own = &memory[direction];
        if (direction == RECEIVE && text_equal(spec->memory[SEND], spec->memory[RECEIVE]))
            break;
        if (!memory_find(spec->memory[direction], own, error))
            return false;
        if (!memory_has_device(own))
            continue;
        json_array_clear(gpus);
        if (!placement_list_gpus(own, gpus, error) ||
            !memory_open_device(own, placement_rank_gpu(gpus, local_rank), error))
            return false;
        field_set_count(data, "gpu", own->device_index);
        field_set_count(data, "gpu_count", json_array_size(gpus));
        field_set_text(data, "pci", own->device_info.pci);
    }
    return true;
}

static void choose_cpus(struct topology *topology, json_t *data)
{
    struct cpu_claim claim = {.fixed = false};
    struct cpu_set cpus;
    const char *pci = field_text(data, "pci");
    binding_get_cpus(&claim.allowed);
    if (*pci)
        topology_near_gpu(topology, pci, &claim.near);
    placement_rank_cpus(topology, &claim, &cpus);
    field_set_text(data, "cpus", cpus.text);
    field_set_count(data, "cpu_count", cpu_set_count_union(&cpus, NULL));
}

static bool choose_nic(struct topology *topology, const json_t *gpus, unsigned local_rank,
                       json_t *data, struct error *error)
{
    const char **by_rank = alloc_zeroed(local_rank + (size_t)1, sizeof *by_rank);
    char nic[PORT_NAME_MAX];
    for (size_t rank = 0; rank <= local_rank; rank++)
        by_rank[rank] =
            json_array_size(gpus)
                ? json_string_value(json_array_get(gpus, placement_rank_gpu(gpus, (unsigned)rank)))
                : "";
    bool found = topology_nearest_nic(topology, by_rank, local_rank, configuration_devices(), nic,
                                      sizeof nic, error);
    free(by_rank);
    if (!found)
        return false;
    field_set_text(data, "nic", nic);
    /* The memory is tried next, and a NIC that this rank will not use must not fail it. */
    setenv("UCX_NET_DEVICES", nic, 1);
    return true;
}

static bool find_site(const json_t *request, json_t *data, struct error *error)
{
    unsigned local_rank = (unsigned)field_count(request, "local_rank");
    struct spec spec;
    struct memory memory[2] = {0};
    struct topology *topology = NULL;
    json_t *gpus = json_array();
    bool found =
        spec_from_json(json_object_get(request, "spec"), &spec, error) &&
        open_gpu(&spec, local_rank, memory, gpus, data, error) && topology_load(&topology, error) &&
        (!field_flag(request, "nic") || choose_nic(topology, gpus, local_rank, data, error));
    if (found)
        choose_cpus(topology, data);
    for (int direction = SEND; found && direction <= RECEIVE; direction++)
        if (memory_has_device(&memory[direction]))
            found = memory_bind_thread(&memory[direction], error) &&
                    engine_try_memory(&memory[direction], error);
    topology_free(topology);
    json_decref(gpus);
    return found;
}

bool query_answer(const json_t *request, json_t *data, struct error *error)
{
    const char *question = field_text(request, "phase");
    if (text_equal(question, "module"))
        return describe_module(field_text(request, "module"), data, error);
    if (text_equal(question, "site"))
        return find_site(request, data, error);
    if (text_equal(question, "memory"))
        return try_memory(field_text(request, "type"), (unsigned)field_count(request, "gpu"),
                          field_flag(request, "ucp"), error);
    json_object_set_new(data, "transports", resources_transports());
    return true;
}
