/* What the fuzz targets share. */
#ifndef PERFTEST_TEST_FUZZ_H
#define PERFTEST_TEST_FUZZ_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Unlike assert(), this stays whatever the flags are. */
#define REQUIRE(condition) ((condition) ? (void)0 : abort())

/* The input as a string for the caller to free, with no spare byte for a parser to stray into. */
static inline char *fuzz_text(const uint8_t *data, size_t size)
{
    char *text = strndup(size ? (const char *)data : "", size);
    REQUIRE(text);
    return text;
}

#endif
