/* Reads a text file as editors save it: UTF-8 or UTF-16, with or without a byte-order mark, and
 * with any kind of line end. */
#ifndef PERFTEST_BASE_TEXTFILE_H
#define PERFTEST_BASE_TEXTFILE_H

#include "base/error.h"

#include <stddef.h>

#define UTF8_MARK "\xef\xbb\xbf"

/* Returns the text, for the caller to free, as UTF-8 with '\n' line ends; or NULL. Bytes that are
 * not valid UTF-8 are kept, since they may be in a comment. Files above `limit` bytes are refused.
 * Errors name the file. */
char *textfile_read(const char *path, size_t limit, struct error *error);

/* The same for bytes that are already in memory. */
char *textfile_decode(const char *name, const void *bytes, size_t size, struct error *error);

#endif
