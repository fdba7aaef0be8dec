/* Where a piece of JSON ends, by its quotes and brackets alone. The text must end in a zero. */
#ifndef PERFTEST_RECORDS_READER_EXTENT_H
#define PERFTEST_RECORDS_READER_EXTENT_H

#include <stdbool.h>

#define READER_SPACE " \t\r\n"

struct extent {
    bool complete;
    const char *end; /* after the value, or where it broke off */
};

/* Of the object, array or string that opens at `start`. A string breaks off with its line. */
struct extent reader_extent(const char *start);

#endif
