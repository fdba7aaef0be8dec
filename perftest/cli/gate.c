/* Opens, fills and closes the outputs of compare and ab. */
#include "cli/gate.h"

#include "base/log.h"
#include "cli/command.h"
#include "report/junit.h"
#include "report/output.h"
#include "report/rulings.h"
#include "report/wording.h"

bool gate_open(struct gate *gate, const struct gate_settings *settings,
               const char *const record_paths[ARM_COUNT], struct error *error)
{
    const char *taken[] = {record_paths[ARM_BASE], record_paths[ARM_NEW], settings->junit_path};
    *gate = (struct gate){0};
    log_set_quiet(settings->quiet);
    evidence_init(&gate->evidence, (enum metric)settings->metric);
    return document_open(&gate->junit, settings->junit_path, taken, ARM_COUNT, error) &&
           document_open(&gate->markdown, settings->markdown_path, taken, COUNT_OF(taken), error);
}

enum status gate_report(struct gate *gate, const struct comparison *comparison)
{
    json_t *warnings = wording_warnings(comparison);
    log_clear_status();
    for (size_t i = 0; i < json_array_size(warnings); i++)
        log_warning("%s", json_string_value(json_array_get(warnings, i)));
    json_decref(warnings);

    if (gate->junit.stream)
        rulings_write_junit(document_begin(&gate->junit), comparison);
    if (gate->markdown.stream)
        rulings_write_markdown(document_begin(&gate->markdown), comparison);
    if (!document_is_stdout(gate->junit.path) && !document_is_stdout(gate->markdown.path))
        rulings_write_table(output_stream(), comparison);
    return comparison_status(comparison);
}

enum status gate_report_error(struct gate *gate, const struct error *error)
{
    if (gate->junit.stream) {
        struct junit_suite suite = {.name = "perftest"};
        junit_add(&suite, "comparison", JUNIT_ERROR, error->text);
        junit_write(document_begin(&gate->junit), &suite);
        junit_release(&suite);
    }
    if (gate->markdown.stream) {
        FILE *stream = document_begin(&gate->markdown);
        fputs("### perftest ERROR\n\nNo verdict: ", stream);
        markup_write_markdown(stream, error->text);
        fputc('\n', stream);
    }
    return command_failed(error);
}

enum status gate_close(struct gate *gate, enum status status)
{
    struct error error;
    if (!document_close(&gate->junit, &error))
        status = status_worst(status, command_failed(&error));
    if (!document_close(&gate->markdown, &error))
        status = status_worst(status, command_failed(&error));
    evidence_release(&gate->evidence);
    return status;
}
