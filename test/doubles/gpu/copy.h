/* The pretend copy engine. Addresses may be device memory or ordinary host memory. */
#ifndef FAKEGPU_COPY_H
#define FAKEGPU_COPY_H

#include <stddef.h>

/* Both finish before they return, and abort on a range that overruns its block. */
void vram_copy(void *to, const void *from, size_t size);
void vram_fill(void *to, const void *element, size_t element_size, size_t count);

#endif
