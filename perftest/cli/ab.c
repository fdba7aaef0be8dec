/* perftest ab: runs two commands in pairs, in random order, until the verdict is clear. */
#include "base/clock.h"
#include "base/log.h"
#include "base/machine.h"
#include "base/process.h"
#include "base/subprocess.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/gate.h"
#include "gate/alpha_spending.h"
#include "records/reader.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A pair that has begun may outlast the budget by this, plus three times the longest pair. */
#define GRACE_SECONDS 5
#define STDERR_LINES_SHOWN 10

struct ab_settings {
    struct gate_settings gate;
    const char *commands[VARIANT_COUNT], *save_paths[VARIANT_COUNT];
    double budget;
};

struct ab_run {
    const struct ab_settings *settings;
    struct gate gate;
    struct output_file saved[VARIANT_COUNT];
    struct comparison comparison; /* of the latest analysis */
    enum variant variant;         /* that is running */
    size_t pair_count;            /* of complete pairs */
    double started, longest_pair;
};

static const char *const option_names[VARIANT_COUNT] = {"--base", "--new"};

static bool take_record(void *context, json_t *record, size_t line, struct error *error)
{
    struct ab_run *ab = context;
    char pair[24];
    (void)line;
    /* A command may run perftest several times, but all its output counts as one run. */
    TEXT_FORMAT(pair, "%zu", ab->pair_count);
    return samples_add(&ab->gate.set, ab->variant, pair, record, error);
}

static bool take_output(struct ab_run *ab, const struct capture *out, struct error *error)
{
    const struct sample_set *set = &ab->gate.set;
    size_t count_before = set->count;
    if (!reader_skim_text("stdout", out->bytes, take_record, ab, error))
        return false;
    return set->count > count_before || fail(error, STATUS_USAGE, "stdout holds no results");
}

static bool save_output(struct output_file *file, const struct capture *out, struct error *error)
{
    if (file_append(file, out->bytes, out->size, error) &&
        (text_ends_with(out->bytes, "\n") || file_append(file, "\n", 1, error)))
        return true;
    error_prefix(error, "printed its records, but perftest ");
    return false;
}

static void show_last_lines(const char *option_name, char *text)
{
    size_t left = 1;
    for (const char *at = text; (at = strchr(at, '\n')); at++)
        left++;
    for (const char *line; (line = value_next_part(&text, '\n'));)
        if (--left <= STDERR_LINES_SHOWN && *line)
            log_note("%s said: %s", option_name, line);
}

/* If --new exits with an error and its records say what failed, the verdict is "failed". Any other
 * bad exit status breaks off the comparison. */
static bool take_result(struct ab_run *ab, const struct subprocess_result *result,
                        struct error *error)
{
    const size_t *counts = ab->gate.set.state_counts[ab->variant];
    size_t measured_before = counts[SAMPLE_MEASURED];
    bool taken = take_output(ab, &result->out, error);
    if (taken && !save_output(&ab->saved[ab->variant], &result->out, error))
        return false;
    bool is_explained = taken && ab->variant == VARIANT_NEW &&
                        (counts[SAMPLE_FAILED] > 0 || counts[SAMPLE_SKIPPED] > 0 ||
                         counts[SAMPLE_MEASURED] == measured_before);
    if (result->exit_code != 0 && !is_explained)
        return fail(error, STATUS_BROKEN, "exited with status %d", result->exit_code);
    if (!taken) {
        error->status = ab->pair_count ? STATUS_BROKEN : STATUS_USAGE;
        error_prefix(error, "must print records, as with --json -, but: ");
        return false;
    }
    return ab->variant == VARIANT_NEW || counts[SAMPLE_MEASURED] > measured_before ||
           fail(error, STATUS_BROKEN, "measured nothing");
}

static bool run_variant(struct ab_run *ab, enum variant variant, struct error *error)
{
    const struct ab_settings *settings = ab->settings;
    double deadline = ab->started + settings->budget + GRACE_SECONDS + 3 * ab->longest_pair;
    const char *words[] = {"/bin/sh", "-c", settings->commands[variant], NULL};
    struct subprocess_result result;
    ab->variant = variant;
    bool ran =
        subprocess_run(words, "", deadline, &result, error) && take_result(ab, &result, error);
    if (!ran && !process_interruption()) {
        show_last_lines(option_names[variant], result.err.bytes);
        error_prefix(error, "in pair %zu, the %s command ", ab->pair_count + 1,
                     option_names[variant]);
        if (clock_seconds() > deadline)
            error_append(error, "; if it is only slow, raise --budget");
    }
    subprocess_release(&result);
    return ran;
}

static enum variant random_variant(void)
{
    char digit[2];
    machine_random_text(digit, sizeof digit);
    return strtol(digit, NULL, 16) % 2 ? VARIANT_NEW : VARIANT_BASE;
}

static bool run_pair(struct ab_run *ab, struct error *error)
{
    double started = clock_seconds();
    size_t sample_count = ab->gate.set.count;
    enum variant first = random_variant();
    log_status("pair %zu, at most %s left", ab->pair_count + 1,
               units_seconds(ab->started + ab->settings->budget - started).text);
    if (!run_variant(ab, first, error) ||
        !run_variant(ab, first == VARIANT_BASE ? VARIANT_NEW : VARIANT_BASE, error)) {
        /* Half a pair would read as missing cases. */
        ab->gate.set.count = sample_count;
        return false;
    }
    ab->longest_pair = fmax(ab->longest_pair, clock_seconds() - started);
    ab->pair_count++;
    return true;
}

static enum status analyse(struct ab_run *ab, double share)
{
    const struct gate_settings *settings = &ab->settings->gate;
    struct criteria criteria = {settings->threshold, settings->confidence, true, share};
    comparison_release(&ab->comparison);
    comparison_make(&ab->gate.set, &criteria, &ab->comparison);
    return comparison_status(&ab->comparison);
}

static bool another_pair_fits(const struct ab_run *ab)
{
    double spent = clock_seconds() - ab->started;
    return spent + spent / (double)ab->pair_count <= ab->settings->budget;
}

/* Leaves the deciding analysis in `ab->comparison`. */
static bool run_pairs(struct ab_run *ab, struct error *error)
{
    const size_t *candidate_counts = ab->gate.set.state_counts[VARIANT_NEW];
    if (!run_pair(ab, error))
        return false;
    /* One pair gives no interval, so this spends nothing. It counts the cases, and finds those
     * that are missing. */
    if (analyse(ab, ALPHA_SPENDING_LAST_SHARE) == STATUS_CHECK_FAILED)
        return true;
    struct alpha_spending spending = alpha_spending_start(ab->comparison.tail);
    while (another_pair_fits(ab) && candidate_counts[SAMPLE_FAILED] == 0) {
        if (!run_pair(ab, error)) {
            if (process_interruption())
                break;
            return false;
        }
        double share = alpha_spending_share(&spending, ab->pair_count);
        if (share > 0 && analyse(ab, share) != STATUS_UNDECIDED)
            return true;
    }
    analyse(ab, ALPHA_SPENDING_LAST_SHARE);
    return true;
}

static enum status run_and_report(struct ab_run *ab)
{
    struct error error;
    ab->started = clock_seconds();
    if (!run_pairs(ab, &error))
        return gate_report_error(&ab->gate, &error);
    log_note("ran %zu pair%s in %s", ab->pair_count, ab->pair_count == 1 ? "" : "s",
             units_seconds(clock_seconds() - ab->started).text);
    return gate_report(&ab->gate, &ab->comparison);
}

static bool open_outputs(struct ab_run *ab, struct error *error)
{
    const char *const *paths = ab->settings->save_paths;
    struct output_file *saved = ab->saved;
    if (!gate_open(&ab->gate, &ab->settings->gate, paths, error) ||
        !file_open(&saved[VARIANT_BASE], paths[VARIANT_BASE], NULL, 0, error) ||
        !file_open(&saved[VARIANT_NEW], paths[VARIANT_NEW], &paths[VARIANT_BASE], 1, error))
        return false;
    if (saved[VARIANT_BASE].is_stdout || saved[VARIANT_NEW].is_stdout)
        return fail(error, STATUS_USAGE, "stdout is for the verdict; save the records in a file");
    return file_begin(&saved[VARIANT_BASE], error) && file_begin(&saved[VARIANT_NEW], error) &&
           gate_begin(&ab->gate, error);
}

static enum status run_ab(void *options, const struct arguments *arguments)
{
    const struct ab_settings *settings = options;
    struct error error;
    if (arguments->operand_count || !settings->commands[VARIANT_BASE] ||
        !settings->commands[VARIANT_NEW]) {
        error_set(&error, STATUS_USAGE,
                  "ab takes --base COMMAND and --new COMMAND, each in quotes, as in "
                  "--new 'perftest --local -t tag_lat --json -'");
        return log_failure(&error);
    }
    struct ab_run ab = {.settings = settings};
    enum status status = open_outputs(&ab, &error) ? run_and_report(&ab) : log_failure(&error);
    for (int variant = 0; variant < VARIANT_COUNT; variant++)
        if (!file_close(&ab.saved[variant], &error))
            status = status_worst(status, log_failure(&error));
    comparison_release(&ab.comparison);
    return gate_close(&ab.gate, status);
}

#define FIELD(field) offsetof(struct ab_settings, field), SCOPE_PROCESS

/* clang-format off */
static const struct option_row rows[] = {
    {"base", 0, "COMMAND", &value_text, FIELD(commands[VARIANT_BASE]), .group = "What to run",
     .help = "a shell command that prints the baseline's records, as with --json -"},
    {"new", 0, "COMMAND", &value_text, FIELD(commands[VARIANT_NEW]),
     .help = "the same for what is to be judged"},
    {"budget", 0, "TIME", &value_duration, FIELD(budget), "60s", .min = 0.01, .max = 7 * 24 * 3600,
     .help = "start no pair that would end after this long"},
    {"save-base", 0, "FILE", &value_file, FIELD(save_paths[VARIANT_BASE]),
     .help = "keep the records of --base in FILE, for compare and report"},
    {"save-new", 0, "FILE", &value_file, FIELD(save_paths[VARIANT_NEW]),
     .help = "keep the records of --new in FILE"},
    GATE_ROWS,
};
/* clang-format on */

const struct command ab_command = {
    .name = "ab",
    .synopses = (const char *const[]){"--base COMMAND --new COMMAND [options]", NULL},
    .summary = "Runs two commands in pairs, in random order so that drift cancels, until it is "
               "clear whether the second is slower. Exits as compare does.",
    .options = &(const struct option_table){rows, COUNT_OF(rows)},
    .settings_size = sizeof(struct ab_settings),
    .examples =
        (const struct example[]){
            {"perftest ab --base \"$run\" --new \"UCX_TLS=tcp $run\"",
             "judge a setting, where run='perftest --local -t tag_lat --duration 50ms --json -'"},
            {NULL, NULL},
        },
    .run = run_ab,
};
