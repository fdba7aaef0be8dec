/* Allocation for bookkeeping, which ends the process with exit status 4 rather than return NULL.
 * Message buffers, whose size the user picks, do not come from here. */
#ifndef PERFTEST_BASE_ALLOC_H
#define PERFTEST_BASE_ALLOC_H

#include <stddef.h>
#include <stdio.h>

void *alloc_bytes(size_t size) __attribute__((returns_nonnull));
void *alloc_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
/* For a struct that is sized by limits far above common use: zeroed, but only the pages that get
 * written take up memory. */
void *alloc_sparse(size_t size) __attribute__((returns_nonnull));
/* The same, and shared with the children that are forked later. Release it with munmap(). */
void *alloc_shared(size_t size) __attribute__((returns_nonnull));
/* Zeroed, too. `size` must be a multiple of `alignment`. */
void *alloc_aligned(size_t alignment, size_t size) __attribute__((returns_nonnull));
void *alloc_resize(void *array, size_t count, size_t size) __attribute__((returns_nonnull));
char *alloc_string(const char *text) __attribute__((returns_nonnull));

/* Makes room for element number `count` in an array that has only ever been grown by this. */
void *alloc_grow(void *array, size_t count, size_t size) __attribute__((returns_nonnull));

/* A stream into memory. Closing it sets `*text`, which the caller frees, and `*length`. */
FILE *alloc_stream(char **text, size_t *length) __attribute__((returns_nonnull));
void alloc_stream_close(FILE *stream);

#endif
