/* Picks the facets of a set-up out of records, and compares them. */
#include "gate/setup.h"

#include "base/fields.h"
#include "base/text.h"

#define FACET_TEXT_MAX 1024
#define VALUES_SHOWN 3
#define ABSENT "(none)"

static void add_facet(json_t *setup, const char *facet, const char *text)
{
    if (*text)
        field_set_text(setup, facet, text);
}

static void add_value(json_t *setup, const char *facet, const json_t *value)
{
    char text[FACET_TEXT_MAX];
    fields_to_text(value, ",", text, sizeof text);
    add_facet(setup, facet, text);
}

static void add_sides(json_t *setup, const char *facet, const json_t *client, const json_t *server,
                      const char *key)
{
    char ours[FACET_TEXT_MAX], theirs[FACET_TEXT_MAX], both[3 * FACET_TEXT_MAX];
    fields_to_text(json_object_get(client, key), ",", ours, sizeof ours);
    fields_to_text(json_object_get(server, key), ",", theirs, sizeof theirs);
    if (text_equal(ours, theirs) || !json_object_size(server)) {
        add_facet(setup, facet, ours);
        return;
    }
    TEXT_FORMAT(both, "client %s, server %s", *ours ? ours : ABSENT, *theirs ? theirs : ABSENT);
    add_facet(setup, facet, both);
}

static void add_environment(json_t *setup, json_t *client, json_t *server)
{
    json_t *sides[] = {json_object_get(client, "ucx_env"), json_object_get(server, "ucx_env")};
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        const char *name;
        json_t *value;
        json_object_foreach (sides[i], name, value)
            if (!json_object_get(setup, name))
                add_sides(setup, name, sides[0], sides[1], name);
    }
}

static json_t *describe(const json_t *record, const char *conditions)
{
    static const char *const facets[][2] = {
        {"UCX version", "ucx_version"},
        {"host", "host"},
        {"CPU", "cpu_model"},
        {"NUMA node", "numa_node"},
        {"GPU", "gpu"},
        {"device", "device"},
        {"PCI address", "pci"},
        {"memory handle", "memory_handle"},
    };
    json_t *setup = json_object(), *path = json_object_get(record, "path");
    json_t *client = json_object_get(record, "client"), *server = json_object_get(record, "server");
    add_value(setup, "transports", json_object_get(path, "transports"));
    add_facet(setup, "protocol", field_text(path, "protocol"));
    add_facet(setup, "options", conditions);
    add_facet(setup, "perftest version", field_text(record, "version"));
    for (size_t i = 0; i < COUNT_OF(facets); i++)
        add_sides(setup, facets[i][0], client, server, facets[i][1]);
    add_environment(setup, client, server);
    return setup;
}

json_t *setup_of_record(json_t *known, const json_t *record, const char *conditions)
{
    json_t *setup = describe(record, conditions);
    char key[FACET_TEXT_MAX];
    size_t length = json_dumpb(setup, key, sizeof key - 1, JSON_COMPACT);
    /* One that is too long to be a key is kept under a number, and not shared. */
    if (length == 0 || length >= sizeof key)
        TEXT_FORMAT(key, "%zu", json_object_size(known));
    else
        key[length] = '\0';
    if (!json_object_get(known, key))
        json_object_set_nocheck(known, key, setup);
    json_decref(setup);
    return json_object_get(known, key);
}

void setup_summarise(json_t *summary, json_t *setup)
{
    const char *facet;
    json_t *value;
    json_object_foreach (setup, facet, value) {
        if (!json_object_get(summary, facet))
            json_object_set_new(summary, facet, json_object());
        json_object_set_new(json_object_get(summary, facet), json_string_value(value), json_null());
    }
}

static void append_values(char *line, size_t size, json_t *values)
{
    const char *text;
    json_t *unused;
    size_t shown = 0;
    json_object_foreach (values, text, unused) {
        if (shown == VALUES_SHOWN) {
            text_append(line, size, " or %zu more", json_object_size(values) - shown);
            return;
        }
        text_append(line, size, "%s%s", shown++ ? " or " : "", text);
    }
    if (!shown)
        text_append(line, size, ABSENT);
}

static void add_difference(struct names *lines, const char *facet, json_t *base, json_t *candidate)
{
    char line[2 * FACET_TEXT_MAX];
    if (json_equal(base, candidate))
        return;
    TEXT_FORMAT(line, "%s: ", facet);
    append_values(line, sizeof line, base);
    TEXT_APPEND(line, " -> ");
    append_values(line, sizeof line, candidate);
    names_add_printable(lines, "%s", line);
}

void setup_add_differences(json_t *base_summary, json_t *candidate_summary, struct names *lines)
{
    json_t *values;
    const char *facet;
    json_object_foreach (base_summary, facet, values)
        add_difference(lines, facet, values, json_object_get(candidate_summary, facet));
    json_object_foreach (candidate_summary, facet, values)
        if (!json_object_get(base_summary, facet))
            add_difference(lines, facet, NULL, values);
}
