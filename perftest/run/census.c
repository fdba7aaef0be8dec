/* Finds out what this machine can run. */
#include "run/census.h"

#include "base/fields.h"
#include "base/text.h"
#include "engine/engine.h"
#include "engine/inventory.h"
#include "memory/loader.h"
#include "place/binding.h"
#include "run/siting.h"

const char *census_ucx_version(void)
{
    return inventory_ucx_version();
}

bool census_check_type_name(const char *type, struct error *error)
{
    return loader_check_type_name(type, error);
}

json_t *census_module_names(void)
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

static bool choose_gpu(const struct spec *spec, unsigned local_rank, json_t *data,
                       struct error *error)
{
    for (int direction = SEND; direction <= RECEIVE; direction++) {
        struct memory memory;
        unsigned count;
        if (direction == RECEIVE && text_equal(spec->memory[SEND], spec->memory[RECEIVE]))
            break;
        if (!memory_find(spec->memory[direction], &memory, error))
            return false;
        if (!memory_has_device(&memory))
            continue;
        if (!memory_count_devices(&memory, &count, error) ||
            !memory_open_device(&memory, local_rank % count, error) ||
            !engine_try_memory(&memory, error))
            return false;
        field_set_count(data, "gpu", memory.device_index);
        field_set_count(data, "gpu_count", count);
        field_set_text(data, "pci", memory.device_info.pci);
    }
    return true;
}

static bool find_site(const json_t *request, json_t *data, struct error *error)
{
    unsigned local_rank = (unsigned)field_count(request, "local_rank");
    struct spec spec;
    struct topology *topology;
    if (!spec_from_json(json_object_get(request, "spec"), &spec, error) ||
        !choose_gpu(&spec, local_rank, data, error) || !topology_load(&topology, error))
        return false;

    struct cpu_claim claim = {.fixed = false};
    struct cpu_set cpus;
    const char *pci = field_text(data, "pci");
    char nic[OPTION_WORD_SIZE] = "";
    binding_get_cpus(&claim.allowed);
    if (*pci)
        topology_near_gpu(topology, pci, &claim.near);
    siting_rank_cpus(topology, &claim, &cpus);
    field_set_text(data, "cpus", cpus.text);
    field_set_count(data, "cpu_count", cpu_set_count_union(&cpus, NULL));
    bool found = !field_flag(request, "nic") ||
                 topology_nearest_nic(topology, pci, local_rank, nic, sizeof nic);
    field_set_text(data, "nic", nic);
    topology_free(topology);
    return found || fail(error, STATUS_UNAVAILABLE, "--nic nearest finds no NIC on the PCI bus");
}

bool census_answer(const json_t *request, json_t *data, struct error *error)
{
    const char *question = field_text(request, "phase");
    if (text_equal(question, "module"))
        return describe_module(field_text(request, "module"), data, error);
    if (text_equal(question, "site"))
        return find_site(request, data, error);
    if (text_equal(question, "memory"))
        return try_memory(field_text(request, "type"), (unsigned)field_count(request, "gpu"),
                          field_flag(request, "ucp"), error);
    json_object_set_new(data, "transports", inventory_transports());
    return true;
}
