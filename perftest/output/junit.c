/* Collects cases and writes them as JUnit XML. */
#include "output/junit.h"

#include "base/fields.h"
#include "output/escape.h"

static void append(json_t **array, json_t *entry)
{
    if (!*array)
        *array = json_array();
    json_array_append_new(*array, entry);
}

void junit_add(struct junit_suite *suite, const char *name, enum junit_outcome outcome,
               const char *message)
{
    suite->counts[outcome]++;
    append(&suite->cases, json_pack("{sosiso}", "name", fields_string(name), "outcome",
                                    (int)outcome, "message", fields_string(message)));
}

void junit_note(struct junit_suite *suite, const char *text)
{
    append(&suite->notes, fields_string(text));
}

static void write_attribute(FILE *stream, const char *name, const char *value)
{
    fprintf(stream, " %s=\"", name);
    escape_write_xml(stream, value);
    fputc('"', stream);
}

static void write_case(FILE *stream, const struct junit_suite *suite, const json_t *entry)
{
    static const char *const elements[] = {"system-out", "failure", "error", "skipped"};
    uint64_t outcome = field_count(entry, "outcome");
    fputs("    <testcase", stream);
    write_attribute(stream, "classname", suite->name);
    write_attribute(stream, "name", field_text(entry, "name"));
    /* Some servers show the attribute, others the text. */
    fprintf(stream, ">\n      <%s", elements[outcome]);
    if (outcome != JUNIT_PASSED)
        write_attribute(stream, "message", field_text(entry, "message"));
    fputc('>', stream);
    escape_write_xml(stream, field_text(entry, "message"));
    fprintf(stream, "</%s>\n    </testcase>\n", elements[outcome]);
}

void junit_write(FILE *stream, const struct junit_suite *suite)
{
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite", stream);
    write_attribute(stream, "name", suite->name);
    fprintf(stream,
            " tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" skipped=\"%zu\" time=\"%.3f\">\n",
            json_array_size(suite->cases), suite->counts[JUNIT_FAILED], suite->counts[JUNIT_ERROR],
            suite->counts[JUNIT_SKIPPED], suite->seconds);
    for (size_t i = 0; i < json_array_size(suite->cases); i++)
        write_case(stream, suite, json_array_get(suite->cases, i));
    if (suite->notes) {
        fputs("    <system-out>", stream);
        for (size_t i = 0; i < json_array_size(suite->notes); i++) {
            escape_write_xml(stream, json_string_value(json_array_get(suite->notes, i)));
            fputc('\n', stream);
        }
        fputs("</system-out>\n", stream);
    }
    fputs("  </testsuite>\n</testsuites>\n", stream);
}

void junit_release(struct junit_suite *suite)
{
    json_decref(suite->cases);
    json_decref(suite->notes);
    suite->cases = suite->notes = NULL;
}

bool junit_commit_error(struct output_file *file, const char *name, const char *message,
                        struct error *error)
{
    struct junit_suite suite = {.name = "perftest"};
    junit_add(&suite, name, JUNIT_ERROR, message);
    junit_write(file_draft(file), &suite);
    junit_release(&suite);
    return file_commit(file, error);
}

bool junit_begin(struct output_file *file, const char *name, struct error *error)
{
    /* Emptying works even on a full disk. */
    return file_begin(file, error) &&
           (!file->is_replaceable || junit_commit_error(file, name, NO_VERDICT_YET, error));
}
