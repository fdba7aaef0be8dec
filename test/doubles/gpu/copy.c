/* Moves bytes to and from pretend device memory, and counts them by route. */
#include "copy.h"

#include "settings.h"
#include "tally.h"
#include "vram.h"

#include <string.h>

/* FAKEGPU_CORRUPT spares copies up to this size, so that it hits payloads and not flags. */
enum {
    LARGEST_SPARED_COPY = 64
};

/* Where the CPU can reach the range. */
static char *reach(const struct vram_block *block, const void *address, size_t size)
{
    if (!block)
        return (char *)address;
    size_t offset = (size_t)((const char *)address - block->address);
    if (size > block->size - offset)
        fakegpu_die("%zu bytes at %p overrun the block", size, address);
    if (block->access && *block->access == 0)
        fakegpu_die("no GPU was given access to %p", address);
    return block->backing + offset;
}

static bool on_device(const struct vram_block *block)
{
    return block && block->kind != VRAM_PINNED;
}

static bool imported(const struct vram_block *block)
{
    return block && block->kind == VRAM_IMPORTED;
}

static bool is_closed_to(const struct vram_block *block, const struct vram_block *other)
{
    return block->access && !(*block->access & 1U << other->gpu);
}

void vram_copy(void *to, const void *from, size_t size)
{
    const struct vram_block *target = vram_find(to);
    const struct vram_block *source = vram_find(from);

    if (size == 0)
        return;
    char *bytes = reach(target, to, size);
    memmove(bytes, reach(source, from, size), size);

    if (imported(target) || imported(source)) {
        fakegpu_tally.ipc += size;
        if (fakegpu_settings()->corrupt && size > LARGEST_SPARED_COPY)
            bytes[size / 2] ^= 1;
    } else if (on_device(target) && on_device(source) &&
               (is_closed_to(target, source) || is_closed_to(source, target))) {
        /* Neither GPU is sure to reach both ends, so the bytes count as going through the host. */
        fakegpu_tally.d2h += size;
        fakegpu_tally.h2d += size;
    } else if (on_device(target) && on_device(source)) {
        fakegpu_tally.d2d += size;
    } else if (on_device(target)) {
        fakegpu_tally.h2d += size;
    } else if (on_device(source)) {
        fakegpu_tally.d2h += size;
    }
}

void vram_fill(void *to, const void *element, size_t element_size, size_t count)
{
    char *bytes = reach(vram_find(to), to, element_size * count);

    for (size_t i = 0; i < count; i++)
        memcpy(bytes + i * element_size, element, element_size);
}
