/* Asks UCX about itself. */
#include "backend/ucx/resources.h"

#include "backend/ucx/memory_domains.h"
#include "base/fields.h"
#include "base/text.h"

#include <string.h>
#include <ucp/api/ucp.h>
#include <unistd.h>

/* The components that someone would miss, and the transports that they bring. */
static const struct {
    const char *component, *prefix, *transports;
} notable[] = {
    {"rocm", "rocm", "rocm_copy, rocm_ipc"},
    {"cuda", "cuda", "cuda_copy, cuda_ipc"},
    {"ib", "ud", "rc, dc, ud (RDMA)"},
    {"cma", "cma", "cma"},
};

const char *ucx_version(void)
{
    return ucp_get_version_string();
}

bool ucx_is_at_least(unsigned major, unsigned minor)
{
    unsigned own_major, own_minor, release;
    ucp_get_version(&own_major, &own_minor, &release);
    return own_major > major || (own_major == major && own_minor >= minor);
}

json_t *resources_ucx_environment(void)
{
    json_t *settings = json_object();
    for (char **variable = environ; *variable; variable++) {
        const char *equals = strchr(*variable, '=');
        if (!equals || !text_starts_with(*variable, "UCX_"))
            continue;
        char name[128];
        TEXT_FORMAT(name, "%.*s", (int)(equals - *variable), *variable);
        text_make_printable(name);
        field_set_text(settings, name, equals + 1);
    }
    return settings;
}

static bool list_resources(const struct domain *domain, void *list)
{
    for (unsigned i = 0; i < domain->resource_count; i++) {
        json_t *entry = json_object();
        field_set_text(entry, "transport", domain->resources[i].tl_name);
        field_set_text(entry, "device", domain->resources[i].dev_name);
        json_array_append_new(list, entry);
    }
    return false;
}

json_t *resources_transports(void)
{
    json_t *list = json_array();
    domains_search(list_resources, list, NULL);
    for (size_t i = 0; i < COUNT_OF(notable); i++) {
        if (domains_have_device(notable[i].prefix))
            continue;
        json_array_append_new(
            list, json_pack("{ssss}", "transport", notable[i].transports, "missing",
                            domains_have_component(notable[i].component)
                                ? "UCX finds no device for it"
                                : "this UCX was built without it, or cannot load its library"));
    }
    return list;
}
