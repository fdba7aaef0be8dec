/* Who allocates a buffer, and when an old one will do. */
#include "engine/buffers.h"

#include "base/text.h"

static void release(struct flow *flow, enum direction direction)
{
    struct region *region = &flow->regions[direction];
    if (!region->address)
        return;
    flow->backend->unmap(flow, direction);
    if (!region->from_ucx)
        memory_release(&region->memory, region->address);
    region->address = NULL;
}

void regions_release(struct flow *flow)
{
    release(flow, RECEIVE);
    release(flow, SEND);
}

static bool is_plain_host(const struct memory *memory)
{
    return text_equal(memory->kind->name, HOST_MEMORY);
}

/* UCX must not quietly give us another kind of memory, or another GPU's. */
static bool check_ucx_can_allocate(struct flow *flow, const struct memory *memory)
{
    const char *name = memory->kind->name;
    uint32_t memory_class = memory->kind->memory_class;
    if (is_plain_host(memory))
        return true;
    if (memory_class == PERFTEST_CLASS_HOST || memory_class == PERFTEST_CLASS_ROCM_MANAGED)
        return flow_fail(flow, STATUS_UNAVAILABLE,
                         "UCX cannot allocate %s memory; use --alloc module", name);
    if (memory_class == PERFTEST_CLASS_ROCM && memory->device_index != 0)
        return flow_fail(
            flow, STATUS_UNAVAILABLE,
            "UCX allocates %s memory on GPU 0 only, not on GPU %u; use --alloc module, "
            "or --gpu 0",
            name, memory->device_index);
    if (memory_class == PERFTEST_CLASS_ROCM && test_is(flow->spec->test, ALL_ONE_SIDED))
        return flow_fail(
            flow, STATUS_UNAVAILABLE,
            "UCX cannot make a key for %s memory that it allocated; use --alloc module", name);
    return true;
}

static bool fits(const struct region *region, const struct region *wanted)
{
    return region->address && region->size >= wanted->size &&
           region->memory.kind == wanted->memory.kind &&
           region->memory.device_index == wanted->memory.device_index &&
           region->numa_node == wanted->numa_node && region->from_ucx == wanted->from_ucx &&
           region->nonblocking == wanted->nonblocking;
}

static struct region wanted_region(const struct flow *flow, enum direction direction)
{
    const struct spec *spec = flow->spec;
    const struct memory *memory = &flow->run->memory[direction];
    return (struct region){
        .memory = *memory,
        .size = shape_buffer_size(spec, direction),
        .numa_node = spec->numa_node[flow->run->role],
        .from_ucx = spec->allocator == ALLOCATOR_UCX ||
                    (spec->allocator == ALLOCATOR_AUTO && is_plain_host(memory)),
        .nonblocking = spec->nonblocking_map,
    };
}

/* Pages that were never written all map to one page of zeroes, and flatter every figure. */
static bool fill(struct flow *flow, const struct region *region)
{
    struct shape whole = {.pieces = &region->size, .piece_count = 1};
    struct payload payload = {&region->memory, region->address, &whole, region->size, flow->meter};
    return flow_adopt(flow, payload_write(&payload, 0, &flow->error));
}

static bool provide(struct flow *flow, enum direction direction)
{
    struct region *region = &flow->regions[direction];
    void *address = NULL;
    *region = wanted_region(flow, direction);
    if (region->from_ucx ? !check_ucx_can_allocate(flow, &region->memory)
                         : !flow_adopt(flow, memory_allocate(&region->memory, region->size,
                                                             &address, &flow->error)))
        return false;
    region->address = address;
    if (flow->backend->map(flow, direction) && fill(flow, region))
        return true;
    release(flow, direction);
    return false;
}

bool regions_provide(struct flow *flow)
{
    /* Everything old goes before anything new comes, so that two cases' memory never adds up. */
    for (int direction = SEND; direction <= RECEIVE; direction++) {
        if (flow->run->memory[direction].module) {
            struct region wanted = wanted_region(flow, direction);
            if (fits(&flow->regions[direction], &wanted))
                continue;
        }
        release(flow, direction);
    }
    for (int direction = SEND; direction <= RECEIVE; direction++)
        if (flow->run->memory[direction].module && !flow->regions[direction].address &&
            !provide(flow, direction))
            return false;
    return true;
}
