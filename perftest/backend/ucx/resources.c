/* Asks UCX about itself. */
#include "backend/ucx/resources.h"

#include "backend/ucx/memory_domains.h"
#include "base/text.h"

#include <ucp/api/ucp.h>

/* The components whose absence is reported, and the transports that they provide. */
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

static void add(struct resources *resources, const char *transport, const char *device,
                const char *missing)
{
    if (resources->count == COUNT_OF(resources->items))
        return;
    struct resource *resource = &resources->items[resources->count++];
    TEXT_COPY(resource->transport, transport);
    TEXT_COPY(resource->device, device);
    TEXT_COPY(resource->missing, missing);
}

static bool add_resources_of(const struct domain *domain, void *resources)
{
    for (unsigned i = 0; i < domain->resource_count; i++)
        add(resources, domain->resources[i].tl_name, domain->resources[i].dev_name, "");
    return false;
}

void resources_list(struct resources *resources)
{
    domains_search(add_resources_of, resources, NULL);
    for (size_t i = 0; i < COUNT_OF(notable); i++)
        if (!domains_have_device(notable[i].prefix))
            add(resources, notable[i].transports, "",
                domains_have_component(notable[i].component)
                    ? "UCX finds no device for it"
                    : "this UCX was built without it, or cannot load its library");
}
