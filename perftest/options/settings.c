/* Defaults, and a spec's way into JSON and back. */
#include "options/settings.h"

#include "base/fields.h"
#include "base/text.h"

#include <string.h>

const char *const arm_roles[] = {"none", "alone", "client", "server", NULL};

const struct spec *spec_defaults(void)
{
    static struct settings defaults;
    if (defaults.spec.threads == 0)
        option_set_defaults(&settings_options, &defaults);
    return &defaults.spec;
}

struct option_label spec_key(const struct option_row *row)
{
    struct option_label key;
    TEXT_COPY(key.text, row->name);
    for (char *dash; (dash = strchr(key.text, '-'));)
        *dash = '_';
    return key;
}

bool spec_heeds(const struct spec *spec, const struct option_row *row)
{
    const struct test *test = spec->test;
    return !test || ((!row->backends || row->backends & 1U << test->backend) &&
                     (!row->operations || test_is(test, row->operations)));
}

bool spec_has_option(const struct option_row *row)
{
    return (row->scope == SCOPE_CASE || row->scope == SCOPE_SIDE) && !row->shorthand;
}

bool spec_can_share_context(const struct spec *spec, const struct spec *other)
{
    for (size_t i = 0; i < settings_options.count; i++) {
        const struct option_row *row = &settings_options.rows[i];
        if (spec_has_option(row) && !(row->flags & OPTION_KEEPS_CONTEXT) &&
            option_differs(row, spec, other))
            return false;
    }
    return true;
}

json_t *spec_to_json(const struct spec *spec)
{
    struct spec relevant = *spec;
    if (spec->test && test_backend(spec->test)->has_uct_layouts)
        relevant.layout = (struct layout){.uct = spec->layout.uct};
    else
        relevant.layout.uct = LAYOUT_SHORT;

    json_t *object = json_object();
    for (size_t i = 0; i < settings_options.count; i++) {
        const struct option_row *row = &settings_options.rows[i];
        json_t *value =
            spec_has_option(row) && spec_heeds(spec, row) ? option_to_json(row, &relevant) : NULL;
        if (value)
            json_object_set_new(object, spec_key(row).text, value);
    }
    return object;
}

static const struct option_row *find_by_key(const char *key)
{
    char name[sizeof(struct option_label)];
    TEXT_COPY(name, key);
    for (char *underscore; (underscore = strchr(name, '_'));)
        *underscore = '-';
    const struct option_row *row = option_find(&settings_options, name);
    return row && spec_has_option(row) ? row : NULL;
}

bool spec_from_json(const json_t *object, struct spec *spec, struct error *error)
{
    *spec = *spec_defaults();
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)object, key, value) {
        char text[OPTION_TEXT_MAX];
        const struct option_row *row = find_by_key(key);
        if (!row)
            return fail(error, STATUS_USAGE, "'%.40s' is not an option that a client can set here",
                        key);
        if (!fields_to_text(value, ",", text, sizeof text))
            return fail(error, STATUS_USAGE, "the value of %s is malformed",
                        option_label(row).text);
        if (!option_assign(&(struct assignment){row, text}, spec, error))
            return false;
    }
    return spec_validate(spec, error);
}
