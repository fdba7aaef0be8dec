/* Reads the variables to tune, and numbers their combinations. */
#include "tune/variables.h"

#include "base/alloc.h"
#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define ARMS_MAX 65536

static bool add_values(struct variable *variable, const char *values, struct error *error)
{
    size_t start = strlen(variable->name) + 1, size = start + strlen(values) + 1;
    char *setting = alloc_bytes(size);
    bool is_sound = true;
    text_format(setting, size, "%s=", variable->name);
    do {
        size_t end = start;
        values += strspn(values, " ");
        for (; *values && *values != ','; values++) {
            values += text_starts_with(values, "\\,");
            setting[end++] = *values;
        }
        while (end > start && setting[end - 1] == ' ')
            end--;
        setting[end] = '\0';
        const struct name *kept = names_add_printable(&variable->settings, "%s", setting);
        is_sound = end > start && text_equal(kept->text, setting);
    } while (is_sound && *values++);
    free(setting);
    return is_sound ||
           fail(error, STATUS_USAGE, "each value must be one line of text, and none may be empty");
}

bool variables_add(struct variables *variables, const char *text, struct error *error)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    if (length == 0 || isdigit((unsigned char)*text) || text[length] != '=')
        return fail(error, STATUS_USAGE, "expected NAME=A,B,C, as in UCX_RNDV_THRESH=8K,64K,auto");
    for (size_t i = 0; i < variables->count; i++)
        if (strncmp(variables->items[i].settings.items[0]->text, text, length + 1) == 0)
            return fail(error, STATUS_USAGE, "that variable has its values already");
    if (variables->count == COUNT_OF(variables->items))
        return fail(error, STATUS_USAGE, "there can be at most %zu", COUNT_OF(variables->items));
    struct variable *variable = &variables->items[variables->count++];
    variable->name = alloc_string(text);
    variable->name[length] = '\0';
    return add_values(variable, text + length + 1, error);
}

static size_t place_value(const struct variables *variables, size_t variable)
{
    size_t value = 1;
    for (size_t i = 0; i < variable; i++)
        value *= variables->items[i].settings.count + 1;
    return value;
}

size_t variables_digit(const struct variables *variables, size_t arm, size_t variable)
{
    return arm / place_value(variables, variable) % (variables->items[variable].settings.count + 1);
}

size_t variables_change(const struct variables *variables, size_t arm, size_t variable,
                        size_t digit)
{
    size_t place = place_value(variables, variable);
    return arm - variables_digit(variables, arm, variable) * place + digit * place;
}

bool variables_make_arms(struct variables *variables, struct error *error)
{
    for (size_t i = 1; i <= variables->count; i++)
        if (place_value(variables, i) > ARMS_MAX)
            return fail(error, STATUS_USAGE,
                        "the values make over %d combinations; tune fewer variables at a time",
                        ARMS_MAX);
    variables->arm_count = place_value(variables, variables->count);
    variables->arms = alloc_zeroed(variables->arm_count, sizeof(struct arm));
    for (size_t arm = 0; arm < variables->arm_count; arm++) {
        const char **settings = alloc_zeroed(variables->count + 1, sizeof(char *));
        variables->arms[arm].settings = settings;
        for (size_t i = 0; i < variables->count; i++) {
            size_t digit = variables_digit(variables, arm, i);
            if (digit)
                *settings++ = variables->items[i].settings.items[digit - 1]->text;
        }
    }
    return true;
}

void variables_release(struct variables *variables)
{
    for (size_t arm = 0; arm < variables->arm_count; arm++)
        free((void *)variables->arms[arm].settings);
    free(variables->arms);
    for (size_t i = 0; i < variables->count; i++) {
        free(variables->items[i].name);
        names_release(&variables->items[i].settings);
    }
}
