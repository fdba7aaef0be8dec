/* Finds where each record of a text starts and ends, and has Jansson parse one at a time. */
#include "records/reader.h"

#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"
#include "base/textfile.h"
#include "base/units.h"
#include "records/record.h"

#include <stdlib.h>
#include <string.h>

#define RECORD_SIZE_MAX (256 * MIB)
#define QUOTE_MAX 40
#define UTF8_MARK "\xef\xbb\xbf"
#define SPACE " \t\r\n"
#define SHARED_MAX 20000

/* The objects that skimming takes out before a record is parsed. The first is dropped. The others
 * recur from record to record, and parsing each text once halves the time. */
static const char *const bulky_keys[] = {"histogram", "spec", "path", "client", "server"};
#define BULKY_COUNT COUNT_OF(bulky_keys)

struct record_reader {
    struct textfile file;
    bool skims;
    reader_visitor *visit;
    void *context;
    const char *at; /* in the file's text */
    size_t line;    /* of `at` */
    size_t record_count;
    json_t *shared; /* parsed objects, by their text */
};

/* A bulky object, with its braces. */
struct gap {
    const char *key, *start, *end;
};

struct record_extent {
    bool complete;
    const char *end; /* after the record, or where it broke off */
    struct gap gaps[BULKY_COUNT];
    size_t gap_count;
};

static void advance(struct record_reader *reader, const char *to)
{
    for (const char *at = reader->at; (at = memchr(at, '\n', (size_t)(to - at))); at++)
        reader->line++;
    reader->at = to;
}

/* Returns the closing quote, or else the end of the line. */
static const char *string_end(const char *opening)
{
    const char *at = opening + 1;
    for (; *at && *at != '"' && *at != '\n'; at++)
        at += at[0] == '\\' && at[1] && at[1] != '\n';
    return at;
}

/* The bulky key whose value is the object that opens at `brace`, or NULL. */
static const char *bulky_key(const char *last_string, const char *brace)
{
    for (size_t i = 0; i < BULKY_COUNT; i++) {
        if (!text_starts_with(last_string + 1, bulky_keys[i]))
            continue;
        const char *quote = last_string + 1 + strlen(bulky_keys[i]);
        if (*quote == '"' && quote + 1 + strspn(quote + 1, SPACE ":") == brace)
            return bulky_keys[i];
    }
    return NULL;
}

static struct record_extent find_extent(const char *start)
{
    struct record_extent extent = {0};
    struct gap gap = {0};
    const char *at = start, *last_string = NULL;
    for (size_t depth = 0; *(at += strcspn(at, "\"{}[]")); at++) {
        if (*at == '"') {
            last_string = at;
            if (*(at = string_end(at)) != '"')
                break;
        } else if (*at == '{' || *at == '[') {
            if (++depth == 2)
                gap = (struct gap){last_string && *at == '{' ? bulky_key(last_string, at) : NULL,
                                   at, NULL};
        } else if (--depth == 0) {
            extent.complete = true;
            at++;
            break;
        } else if (depth == 1 && gap.key && extent.gap_count < BULKY_COUNT) {
            gap.end = at + 1;
            extent.gaps[extent.gap_count++] = gap;
        }
    }
    extent.end = at;
    return extent;
}

/* Two members with one name are what is left of two records that ran into each other. */
static json_t *load(const char *text, size_t size, json_error_t *problem)
{
    return json_loadb(text, size, JSON_REJECT_DUPLICATES, problem);
}

/* Borrowed; NULL if it is not valid. */
static json_t *load_shared(const struct record_reader *reader, const struct gap *gap)
{
    size_t size = (size_t)(gap->end - gap->start);
    char *text = memcpy(alloc_bytes(size + 1), gap->start, size);
    text[size] = '\0';
    json_t *object = json_object_get(reader->shared, text);
    if (!object && (object = load(text, size, NULL))) {
        if (json_object_size(reader->shared) == SHARED_MAX)
            json_object_clear(reader->shared);
        json_object_set_new_nocheck(reader->shared, text, object);
    }
    free(text);
    return object;
}

static json_t *load_without_gaps(const char *from, const struct record_extent *extent)
{
    char *spliced = alloc_bytes((size_t)(extent->end - from)), *to = spliced;
    for (size_t i = 0; i < extent->gap_count; i++) {
        to = mempcpy(to, from, (size_t)(extent->gaps[i].start + 1 - from));
        from = extent->gaps[i].end - 1;
    }
    to = mempcpy(to, from, (size_t)(extent->end - from));
    json_t *record = load(spliced, (size_t)(to - spliced), NULL);
    free(spliced);
    return record;
}

static json_t *skim(const struct record_reader *reader, const struct record_extent *extent)
{
    json_t *record = load_without_gaps(reader->at, extent);
    for (size_t i = 0; record && i < extent->gap_count; i++) {
        const struct gap *gap = &extent->gaps[i];
        if (gap->key != bulky_keys[0] &&
            json_object_set_nocheck(record, gap->key, load_shared(reader, gap)) != 0) {
            json_decref(record);
            return NULL;
        }
    }
    return record;
}

static json_t *parse(const struct record_reader *reader, const struct record_extent *extent,
                     json_error_t *problem)
{
    json_t *record = reader->skims ? skim(reader, extent) : NULL;
    /* After a failure too, so that the message has the right line. */
    return record ? record : load(reader->at, (size_t)(extent->end - reader->at), problem);
}

static bool check_format(const json_t *record, struct error *error)
{
    double format = json_number_value(json_object_get(record, "format"));
    if (format > RECORD_FORMAT)
        return fail(error, STATUS_USAGE,
                    "format %g is newer than this perftest, which reads format %d; upgrade it",
                    format, RECORD_FORMAT);
    return format >= 1 ||
           fail(error, STATUS_USAGE, "not a record of perftest --json: it has no format number");
}

static bool read_record(struct record_reader *reader, const struct record_extent *extent,
                        struct error *error)
{
    json_error_t problem;
    json_t *record = parse(reader, extent, &problem);
    if (!record)
        return fail(error, STATUS_USAGE, "%s:%zu: not valid JSON: %s", reader->file.name,
                    reader->line + (size_t)(problem.line > 1 ? problem.line - 1 : 0), problem.text);
    bool taken =
        check_format(record, error) && reader->visit(reader->context, record, reader->line, error);
    json_decref(record);
    if (!taken)
        error_prefix(error, "%s:%zu: ", reader->file.name, reader->line);
    reader->record_count++;
    return taken;
}

/* Warns of a cut-off last record. One with more records after it also lacks its closing brace, and
 * is an error. */
static bool check_cut_off(const struct record_reader *reader, const struct record_extent *extent,
                          struct error *error)
{
    const char *rest = extent->end + strspn(extent->end, SPACE);
    const char *format = strstr(reader->at, "\"format\"");
    if (*rest || strstr(reader->at, "\n{") || (format && strstr(format + 1, "\"format\"")))
        return fail(error, STATUS_USAGE,
                    "%s:%zu: this record is cut off, and more follows; mend or delete it",
                    reader->file.name, reader->line);
    log_warning("%s:%zu: the last record is cut off, and is left out", reader->file.name,
                reader->line);
    return true;
}

/* Keeps the text from `at` on, and adds more of the file to it. */
static bool read_more(struct record_reader *reader, struct error *error)
{
    struct textfile *file = &reader->file;
    size_t used = (size_t)(reader->at - file->text);
    if (file->length - used >= RECORD_SIZE_MAX)
        return fail(error, STATUS_USAGE,
                    "%s:%zu: this record does not end within %s; mend or delete it", file->name,
                    reader->line, units_size(RECORD_SIZE_MAX).text);
    bool read = textfile_read_more(file, used, error);
    reader->at = file->text;
    return read;
}

/* Skips `separators`, and reads enough of what follows to recognise it or quote it in an error. */
static bool skip(struct record_reader *reader, const char *separators, struct error *error)
{
    for (;;) {
        advance(reader, reader->at + strspn(reader->at, separators));
        if (reader->file.ended || strnlen(reader->at, QUOTE_MAX) == QUOTE_MAX)
            return true;
        if (!read_more(reader, error))
            return false;
    }
}

/* Reads on for as long as the rest of the file may yet complete the record at `at`. */
static bool gather_record(struct record_reader *reader, struct record_extent *extent,
                          struct error *error)
{
    for (;;) {
        *extent = find_extent(reader->at);
        if (extent->complete || reader->file.ended || extent->end[strspn(extent->end, SPACE)])
            return true;
        if (!read_more(reader, error))
            return false;
    }
}

static bool read_records(struct record_reader *reader, struct error *error)
{
    for (bool in_array = false; skip(reader, in_array ? SPACE "," : SPACE, error);) {
        if (!*reader->at) {
            if (in_array)
                log_warning("%s:%zu: the array of records is cut off", reader->file.name,
                            reader->line);
            return true;
        }
        if (text_starts_with(reader->at, UTF8_MARK)) {
            reader->at += strlen(UTF8_MARK);
        } else if (*reader->at == (in_array ? ']' : '[')) {
            in_array = !in_array;
            reader->at++;
        } else if (*reader->at != '{') {
            size_t length = strcspn(reader->at, "\n");
            return fail(error, STATUS_USAGE, "%s:%zu: not a record of perftest --json: '%.*s'",
                        reader->file.name, reader->line,
                        length < QUOTE_MAX ? (int)length : QUOTE_MAX, reader->at);
        } else {
            struct record_extent extent;
            if (!gather_record(reader, &extent, error))
                return false;
            if (!extent.complete)
                return check_cut_off(reader, &extent, error);
            if (!read_record(reader, &extent, error))
                return false;
            advance(reader, extent.end);
        }
    }
    return false;
}

/* Reads `text`, or if that is NULL, the file `name`. */
static bool read_all(const char *name, const char *text, bool skims, reader_visitor *visit,
                     void *context, struct error *error)
{
    struct record_reader reader = {
        .skims = skims, .visit = visit, .context = context, .line = 1, .shared = json_object()};
    bool read = text ? textfile_open_bytes(&reader.file, name, text, strlen(text), error)
                     : textfile_open(&reader.file, name, error);
    reader.at = reader.file.text;
    read = read && read_records(&reader, error);
    textfile_close(&reader.file);
    json_decref(reader.shared);
    return read &&
           (reader.record_count > 0 || fail(error, STATUS_USAGE, "%s holds no records", name));
}

bool reader_each(const char *path, reader_visitor *visit, void *context, struct error *error)
{
    return read_all(path, NULL, false, visit, context, error);
}

bool reader_each_in_text(const char *name, const char *text, reader_visitor *visit, void *context,
                         struct error *error)
{
    return read_all(name, text, false, visit, context, error);
}

bool reader_skim(const char *path, reader_visitor *visit, void *context, struct error *error)
{
    return read_all(path, NULL, true, visit, context, error);
}

bool reader_skim_text(const char *name, const char *text, reader_visitor *visit, void *context,
                      struct error *error)
{
    return read_all(name, text, true, visit, context, error);
}
