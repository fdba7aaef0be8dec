/* An array for the order, and a search tree over the same entries. */
#include "base/names.h"

#include "base/alloc.h"
#include "base/text.h"

#include <search.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static int compare_names(const void *first, const void *second)
{
    return strcmp(((const struct name *)first)->text, ((const struct name *)second)->text);
}

const struct name *names_find(const struct names *names, const char *text)
{
    struct name **found = tfind(&(struct name){.text = text}, &names->tree, compare_names);
    return found ? *found : NULL;
}

const struct name *names_add(struct names *names, const char *text)
{
    const struct name *known = names_find(names, text);
    if (known) {
        names->items[known->number]->uses++;
        return known;
    }
    size_t size = strlen(text) + 1;
    struct name *name = alloc_zeroed(1, sizeof *name + size);
    *name = (struct name){memcpy(name + 1, text, size), names->count, 1};
    names->items = alloc_grow(names->items, names->count, sizeof(struct name *));
    names->items[names->count++] = name;
    if (!tsearch(name, &names->tree, compare_names))
        abort();
    return name;
}

const struct name *names_add_printable(struct names *names, const char *format, ...)
{
    char *text;
    size_t length;
    FILE *stream = alloc_stream(&text, &length);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stream, format, arguments);
    va_end(arguments);
    alloc_stream_close(stream);
    text_make_printable(text);
    const struct name *name = names_add(names, text);
    free(text);
    return name;
}

void names_join(const struct names *names, const char *separator, char *text, size_t size)
{
    *text = '\0';
    for (size_t i = 0; i < names->count; i++)
        text_join(text, size, separator, names->items[i]->text);
}

void names_release(struct names *names)
{
    tdestroy(names->tree, free);
    free(names->items);
    *names = (struct names){0};
}
