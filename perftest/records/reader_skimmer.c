/* Jansson's parser takes a byte at a time, which is too slow for the millions of links of a large
 * cluster. Here it gets only the values that changed and are not plain numbers or ASCII. */
#include "records/reader_skimmer.h"

#include "base/alloc.h"
#include "base/text.h"
#include "records/reader_extent.h"

#include <stdlib.h>
#include <string.h>

#define SHARED_MAX 20000
#define INTEGER_DIGITS_MAX 18

/* Its text is a lead, which runs from the value before it to its own, and then the value. */
struct skimmed_member {
    json_t *key, *value;
    size_t start, lead_size, size; /* in the record's text */
    void *place;                   /* in the record */
    bool is_histogram;
};

static const char *skip_space(const char *at)
{
    return (unsigned char)*at > ' ' ? at : at + strspn(at, READER_SPACE);
}

static const char *skip_digits(const char *at)
{
    while (*at >= '0' && *at <= '9')
        at++;
    return at;
}

/* Within an array, so that the value lies as deep as in its record: Jansson limits the depth. */
static json_t *load_value(const char *start, const char *end)
{
    size_t size = (size_t)(end - start);
    char *text = alloc_bytes(size + 2);
    *text = '[';
    *(char *)mempcpy(text + 1, start, size) = ']';
    json_t *array = json_loadb(text, size + 2, JSON_REJECT_DUPLICATES, NULL);
    json_t *value = json_array_size(array) == 1 ? json_incref(json_array_get(array, 0)) : NULL;
    json_decref(array);
    free(text);
    return value;
}

static json_t *load_shared(struct skimmer *skimmer, const char *start, const char *end)
{
    size_t size = (size_t)(end - start);
    char *text = memcpy(alloc_zeroed(size + 1, 1), start, size);
    if (!skimmer->shared)
        skimmer->shared = json_object();
    json_t *object = json_incref(json_object_get(skimmer->shared, text));
    if (!object && (object = json_loadb(text, size, JSON_REJECT_DUPLICATES, NULL))) {
        if (json_object_size(skimmer->shared) == SHARED_MAX)
            json_object_clear(skimmer->shared);
        json_object_set_nocheck(skimmer->shared, text, object);
    }
    free(text);
    return object;
}

/* These read the value at `*at`, and move past it. They return NULL if it is not valid. */

static json_t *read_string(const char **at)
{
    const char *start = *at, *end = start + 1;
    while (*end >= ' ' && *end <= '~' && *end != '"' && *end != '\\')
        end++;
    if (*end != '"')
        return load_value(start, *at = reader_extent(start).end);
    *at = end + 1;
    return json_stringn_nocheck(start + 1, (size_t)(end - start - 1));
}

/* A number, true, false or null. */
static json_t *read_word(const char **at)
{
    const char *start = *at, *end = *start == '0' ? start + 1 : skip_digits(start);
    bool is_plain = end > start && end - start <= INTEGER_DIGITS_MAX;
    bool is_real = is_plain && *end == '.' && skip_digits(end + 1) > end + 1;
    if (is_real)
        end = skip_digits(end + 1);
    *at = end;
    if (!is_plain || (*end != ',' && *end != '}'))
        return load_value(start, *at += strcspn(end, ",}" READER_SPACE));
    if (!is_real)
        return json_integer(strtoll(start, NULL, 10));
    char *read;
    double number = strtod(start, &read);
    return read == end ? json_real(number) : load_value(start, end);
}

static json_t *read_value(struct skimmer *skimmer, const struct skimmed_member *member,
                          const char **at)
{
    /* These recur from record to record, though not always in neighbours. */
    static const char *const shared_keys[] = {"spec", "path", "client", "server"};
    const char *start = *at;
    if (*start == '"')
        return read_string(at);
    if (*start != '{' && *start != '[')
        return read_word(at);
    struct extent extent = reader_extent(start);
    if (!extent.complete)
        return NULL;
    *at = extent.end;
    if (*start == '{' && extent.end[-1] == '}' && member->is_histogram)
        return json_object();
    for (size_t i = 0; *start == '{' && i < COUNT_OF(shared_keys); i++)
        if (text_equal(json_string_value(member->key), shared_keys[i]))
            return load_shared(skimmer, start, extent.end);
    return load_value(start, extent.end);
}

/* Reads `opening`, a key and a colon. */
static json_t *read_lead(const char **at, char opening)
{
    if (*(*at = skip_space(*at)) != opening || *(*at = skip_space(*at + 1)) != '"')
        return NULL;
    json_t *key = read_string(at);
    if (*(*at = skip_space(*at)) != ':') {
        json_decref(key);
        return NULL;
    }
    *at = skip_space(*at + 1);
    return key;
}

static void drop_record(struct skimmer *skimmer)
{
    json_decref(skimmer->record);
    skimmer->record = NULL;
}

static void keep_members(struct skimmer *skimmer, size_t count)
{
    for (; skimmer->member_count > count; drop_record(skimmer)) {
        struct skimmed_member *member = &skimmer->members[--skimmer->member_count];
        json_decref(member->key);
        json_decref(member->value);
    }
}

static bool starts_as(const char *at, const char *limit, const char *known, size_t size)
{
    return (size_t)(limit - at) >= size && memcmp(at, known, size) == 0;
}

/* Makes member `number` what the text at `*at` says. */
static bool read_member(struct skimmer *skimmer, size_t number, const char **at, const char *limit)
{
    const char *start = *at;
    if (number == skimmer->member_count) {
        if (number == skimmer->member_room)
            skimmer->members =
                alloc_grow(skimmer->members, skimmer->member_room++, sizeof *skimmer->members);
        skimmer->members[skimmer->member_count++] = (struct skimmed_member){0};
    }
    struct skimmed_member *member = &skimmer->members[number];
    const char *known = member->key ? skimmer->text + member->start : NULL;
    /* With the byte after it, or 12 would match the start of 123. */
    if (known && starts_as(start, limit, known, member->size + 1)) {
        *at += member->size;
        return true;
    }
    if (known && starts_as(start, limit, known, member->lead_size)) {
        *at = skip_space(start + member->lead_size);
    } else {
        drop_record(skimmer);
        json_decref(member->key);
        if (!(member->key = read_lead(at, number ? ',' : '{')))
            return false;
        member->is_histogram = text_starts_with(strchr(start, '"'), "\"histogram\"");
    }
    member->lead_size = (size_t)(*at - start);
    json_decref(member->value);
    if (!(member->value = read_value(skimmer, member, at)))
        return false;
    member->size = (size_t)(*at - start);
    if (skimmer->record)
        json_object_iter_set(skimmer->record, member->place, member->value);
    return true;
}

/* Not if a visitor kept it, or set or deleted a member. */
static bool can_reuse_record(const struct skimmer *skimmer)
{
    json_t *record = skimmer->record;
    if (!record || record->refcount != 1 || json_object_size(record) != skimmer->member_count)
        return false;
    void *place = json_object_iter(record);
    for (size_t i = 0; i < skimmer->member_count; i++) {
        const struct skimmed_member *member = &skimmer->members[i];
        if (place != member->place || json_object_iter_value(place) != member->value ||
            !text_equal(json_object_iter_key(place), json_string_value(member->key)))
            return false;
        place = json_object_iter_next(record, place);
    }
    return true;
}

/* Fails if two members have one name. */
static bool make_record(struct skimmer *skimmer)
{
    skimmer->record = json_object();
    for (size_t i = 0; i < skimmer->member_count; i++) {
        struct skimmed_member *member = &skimmer->members[i];
        json_object_set_nocheck(skimmer->record, json_string_value(member->key), member->value);
        member->place = json_object_iter_at(skimmer->record, json_string_value(member->key));
    }
    return json_object_size(skimmer->record) == skimmer->member_count;
}

json_t *skimmer_read(struct skimmer *skimmer, const char *text, const char *limit, const char **end)
{
    if (!can_reuse_record(skimmer))
        drop_record(skimmer);
    const char *at = text;
    size_t count = 0;
    bool good = true;
    for (; good && *skip_space(at) != '}'; count++) {
        size_t start = (size_t)(at - text);
        good = read_member(skimmer, count, &at, limit);
        skimmer->members[count].start = start;
    }
    keep_members(skimmer, count);
    if (!good || (!skimmer->record && !make_record(skimmer))) {
        keep_members(skimmer, 0);
        return NULL;
    }
    *end = skip_space(at) + 1;
    size_t size = (size_t)(*end - text);
    if (size > skimmer->text_room)
        skimmer->text = alloc_resize(skimmer->text, skimmer->text_room = size, 1);
    memcpy(skimmer->text, text, size);
    return json_incref(skimmer->record);
}

void skimmer_release(struct skimmer *skimmer)
{
    keep_members(skimmer, 0);
    json_decref(skimmer->shared);
    free(skimmer->members);
    free(skimmer->text);
    *skimmer = (struct skimmer){0};
}
