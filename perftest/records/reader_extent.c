/* Counts brackets outside strings. */
#include "records/reader_extent.h"

#include <string.h>

/* Returns the closing quote, or else the end of the line. */
static const char *string_end(const char *opening)
{
    const char *at = opening + 1;
    for (; *at && *at != '"' && *at != '\n'; at++)
        at += at[0] == '\\' && at[1] && at[1] != '\n';
    return at;
}

struct extent reader_extent(const char *start)
{
    const char *at = start;
    for (size_t depth = 0; *at; at += 1 + strcspn(at + 1, "\"{}[]")) {
        if (*at == '{' || *at == '[')
            depth++;
        else if (*at != '"')
            depth--;
        else if (*(at = string_end(at)) != '"')
            break;
        if (depth == 0)
            return (struct extent){true, at + 1};
    }
    return (struct extent){false, at};
}
