/* Opens, fills and closes the outputs of compare and ab. */
#include "cli/gate.h"

#include "base/log.h"
#include "gate/report.h"
#include "gate/summary.h"
#include "output/escape.h"
#include "output/junit.h"
#include "output/stdout.h"

bool gate_open(struct gate *gate, const struct gate_settings *settings,
               const char *const record_paths[VARIANT_COUNT], struct error *error)
{
    const char *taken[] = {record_paths[VARIANT_BASE], record_paths[VARIANT_NEW],
                           settings->junit_path};
    *gate = (struct gate){0};
    log_set_quiet(settings->quiet);
    samples_init(&gate->set, (enum metric)settings->metric);
    return file_open(&gate->junit, settings->junit_path, taken, VARIANT_COUNT, error) &&
           file_open(&gate->markdown, settings->markdown_path, taken, COUNT_OF(taken), error);
}

static bool commit_markdown_error(struct gate *gate, const char *message, struct error *error)
{
    FILE *stream = file_draft(&gate->markdown);
    fputs("### perftest ERROR\n\nNo verdict: ", stream);
    escape_write_markdown(stream, message);
    fputc('\n', stream);
    return file_commit(&gate->markdown, error);
}

bool gate_begin(struct gate *gate, struct error *error)
{
    return file_begin(&gate->markdown, error) && junit_begin(&gate->junit, "comparison", error) &&
           (!gate->markdown.is_replaceable || commit_markdown_error(gate, NO_VERDICT_YET, error));
}

static enum status write_report(struct output_file *file, const struct comparison *comparison,
                                void (*write)(FILE *, const struct comparison *))
{
    struct error error;
    if (!file->path)
        return STATUS_OK;
    write(file_draft(file), comparison);
    return file_commit(file, &error) ? STATUS_OK : log_failure(&error);
}

enum status gate_report(struct gate *gate, const struct comparison *comparison)
{
    struct names warnings = {0};
    summary_add_warnings(comparison, &warnings);
    log_clear_status();
    for (size_t i = 0; i < warnings.count; i++)
        log_warning("%s", warnings.items[i]->text);
    names_release(&warnings);

    enum status junit = write_report(&gate->junit, comparison, comparison_write_junit);
    enum status markdown = write_report(&gate->markdown, comparison, comparison_write_markdown);
    if (!gate->junit.is_stdout && !gate->markdown.is_stdout)
        comparison_write_table(output_stream(), comparison);
    return status_worst(comparison_status(comparison), status_worst(junit, markdown));
}

enum status gate_report_error(struct gate *gate, const struct error *error)
{
    struct error lost;
    enum status status = log_failure(error);
    if (!junit_commit_error(&gate->junit, "comparison", error->text, &lost))
        status = status_worst(status, log_failure(&lost));
    if (!commit_markdown_error(gate, error->text, &lost))
        status = status_worst(status, log_failure(&lost));
    return status;
}

enum status gate_close(struct gate *gate, enum status status)
{
    struct error error;
    if (!file_close(&gate->junit, &error))
        status = status_worst(status, log_failure(&error));
    if (!file_close(&gate->markdown, &error))
        status = status_worst(status, log_failure(&error));
    samples_release(&gate->set);
    return status;
}
