/* Brings a file's bytes into one form. */
#include "base/textfile.h"

#include "base/alloc.h"
#include "base/units.h"

#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Without a mark, UTF-16 shows by the zero half of its first character. */
static const char *wide_encoding(const unsigned char *bytes, size_t size)
{
    if (size < 2)
        return NULL;
    if ((bytes[0] == 0xff && bytes[1] == 0xfe) || (bytes[0] != 0 && bytes[1] == 0))
        return "UTF-16LE";
    if ((bytes[0] == 0xfe && bytes[1] == 0xff) || (bytes[0] == 0 && bytes[1] != 0))
        return "UTF-16BE";
    return NULL;
}

static char *convert(const char *encoding, const void *bytes, size_t *size)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return NULL;
    size_t room = 2 * *size, left = *size;
    char *text = alloc_bytes(room + 1), *to = text, *from = (char *)bytes;
    /* A file that was cut off may end in half a character. */
    bool converted = iconv(converter, &from, &left, &to, &room) != (size_t)-1 || errno == EINVAL;
    iconv_close(converter);
    *size = (size_t)(to - text);
    if (converted)
        return text;
    free(text);
    return NULL;
}

/* Marks also turn up in the middle, where files were concatenated. */
static void normalise_lines(char *text)
{
    char *to = text;
    for (const char *from = text; *from; from++) {
        bool line_start = to == text || to[-1] == '\n';
        if (line_start && strncmp(from, UTF8_MARK, strlen(UTF8_MARK)) == 0)
            from += strlen(UTF8_MARK) - 1;
        else if (*from != '\r')
            *to++ = *from;
        else if (from[1] != '\n' && from[1] != '\r')
            *to++ = '\n';
    }
    *to = '\0';
}

/* Takes over `bytes`, which has room for one more. UTF-8 stays in place: files can be huge. */
static char *decode(const char *name, char *bytes, size_t size, struct error *error)
{
    const char *encoding = wide_encoding((unsigned char *)bytes, size);
    char *text = encoding ? convert(encoding, bytes, &size) : bytes;
    if (encoding)
        free(bytes);
    if (!text) {
        error_set(error, STATUS_USAGE, "%s: not valid %s text; save it as UTF-8", name, encoding);
        return NULL;
    }
    text[size] = '\0';
    if (strlen(text) != size) {
        size_t line = 1;
        for (const char *at = text; *at; at++)
            line += *at == '\n';
        error_set(error, STATUS_USAGE,
                  "%s:%zu: a zero byte, so this is not text in UTF-8 or UTF-16", name, line);
        free(text);
        return NULL;
    }
    normalise_lines(text);
    return text;
}

char *textfile_decode(const char *name, const void *bytes, size_t size, struct error *error)
{
    return decode(name, memcpy(alloc_bytes(size + 1), bytes, size), size, error);
}

char *textfile_read(const char *path, size_t limit, struct error *error)
{
    FILE *file = fopen(path, "rbe");
    if (!file) {
        error_set(error, STATUS_USAGE, "cannot read %s: %s", path, strerror(errno));
        return NULL;
    }
    char *bytes = NULL;
    size_t size = 0;
    for (size_t capacity = 64 * KIB;; capacity = capacity < limit / 2 ? 2 * capacity : limit + 1) {
        bytes = alloc_resize(bytes, capacity, 1);
        size += fread(bytes + size, 1, capacity - size, file);
        if (size < capacity || size > limit)
            break;
    }
    bool whole =
        (!ferror(file) || fail(error, STATUS_USAGE, "cannot read %s: %s", path, strerror(errno))) &&
        (size <= limit || fail(error, STATUS_USAGE, "%s: larger than the limit of %s", path,
                               units_size(limit).text));
    fclose(file);
    if (whole)
        return decode(path, bytes, size, error);
    free(bytes);
    return NULL;
}
