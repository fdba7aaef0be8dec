/* Checks the form of a label. */
#include "options/labels.h"

#include "base/text.h"

#include <string.h>

static bool is_printable(const char *text)
{
    uint32_t character;
    for (size_t length; *text; text += length)
        if (!(length = text_decode(text, &character)) || text_is_control(character))
            return false;
    return true;
}

static bool parse_label(const struct option_row *row, const char *text, void *field,
                        struct error *error)
{
    const struct text_list *labels = field;
    size_t key_length = strcspn(text, "=");
    if (key_length == 0 || !text[key_length])
        return fail(error, STATUS_USAGE, "expected KEY=VALUE, as in commit=3f2a");
    if (!is_printable(text))
        return fail(error, STATUS_USAGE, "expected one line of UTF-8 text");
    for (size_t i = 0; i < labels->count; i++)
        if (strncmp(labels->items[i], text, key_length + 1) == 0)
            return fail(error, STATUS_USAGE, "that key has a value already");
    return value_file_list.parse(row, text, field, error);
}

const struct option_type value_labels = {parse_label, NULL, NULL};
