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
    const char *commands[ARM_COUNT], *save_paths[ARM_COUNT];
    double budget;
};

struct trial {
    const struct ab_settings *settings;
    struct gate gate;
    struct output_file saved[ARM_COUNT];
    struct comparison comparison; /* of the latest look */
    enum arm arm;                 /* that is running */
    size_t pair_count;            /* of complete pairs */
    double started, longest_pair;
};

static const char *const option_names[ARM_COUNT] = {"--base", "--new"};

static bool take_record(void *context, json_t *record, size_t line, struct error *error)
{
    struct trial *trial = context;
    char pair[24];
    (void)line;
    /* A command may hold several runs of perftest, and is one piece of evidence all the same. */
    TEXT_FORMAT(pair, "%zu", trial->pair_count);
    return samples_add(&trial->gate.set, trial->arm, pair, record, error);
}

static bool take_output(struct trial *trial, const struct capture *out, struct error *error)
{
    const struct sample_set *set = &trial->gate.set;
    size_t count_before = set->count;
    if (!reader_skim_text("stdout", out->bytes, take_record, trial, error))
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

/* A candidate whose records say what failed has lost the comparison; it has not broken it. */
static bool take_result(struct trial *trial, const struct subprocess_result *result,
                        struct error *error)
{
    const size_t *counts = trial->gate.set.state_counts[trial->arm];
    size_t measured_before = counts[SAMPLE_MEASURED];
    bool taken = take_output(trial, &result->out, error);
    if (taken && !save_output(&trial->saved[trial->arm], &result->out, error))
        return false;
    bool is_explained = taken && trial->arm == ARM_NEW &&
                        (counts[SAMPLE_FAILED] > 0 || counts[SAMPLE_SKIPPED] > 0 ||
                         counts[SAMPLE_MEASURED] == measured_before);
    if (result->exit_code != 0 && !is_explained)
        return fail(error, STATUS_BROKEN, "exited with status %d", result->exit_code);
    if (!taken) {
        error->status = trial->pair_count ? STATUS_BROKEN : STATUS_USAGE;
        error_prefix(error, "must print records, as with --json -, but: ");
        return false;
    }
    return trial->arm == ARM_NEW || counts[SAMPLE_MEASURED] > measured_before ||
           fail(error, STATUS_BROKEN, "measured nothing");
}

static bool run_arm(struct trial *trial, enum arm arm, struct error *error)
{
    const struct ab_settings *settings = trial->settings;
    double deadline = trial->started + settings->budget + GRACE_SECONDS + 3 * trial->longest_pair;
    const char *words[] = {"/bin/sh", "-c", settings->commands[arm], NULL};
    struct subprocess_result result;
    trial->arm = arm;
    bool ran =
        subprocess_run(words, "", deadline, &result, error) && take_result(trial, &result, error);
    if (!ran && !process_interruption()) {
        show_last_lines(option_names[arm], result.err.bytes);
        error_prefix(error, "in pair %zu, the %s command ", trial->pair_count + 1,
                     option_names[arm]);
        if (clock_seconds() > deadline)
            error_append(error, "; if it is only slow, raise --budget");
    }
    subprocess_release(&result);
    return ran;
}

static enum arm draw_arm(void)
{
    char digit[2];
    machine_random_text(digit, sizeof digit);
    return strtol(digit, NULL, 16) % 2 ? ARM_NEW : ARM_BASE;
}

static bool run_pair(struct trial *trial, struct error *error)
{
    double started = clock_seconds();
    size_t sample_count = trial->gate.set.count;
    enum arm first = draw_arm();
    log_status("pair %zu, at most %s left", trial->pair_count + 1,
               units_seconds(trial->started + trial->settings->budget - started).text);
    if (!run_arm(trial, first, error) ||
        !run_arm(trial, first == ARM_BASE ? ARM_NEW : ARM_BASE, error)) {
        /* Half a pair would read as missing cases. */
        trial->gate.set.count = sample_count;
        return false;
    }
    trial->longest_pair = fmax(trial->longest_pair, clock_seconds() - started);
    trial->pair_count++;
    return true;
}

static enum status analyse(struct trial *trial, double share)
{
    const struct gate_settings *settings = &trial->settings->gate;
    struct criteria criteria = {settings->threshold, settings->confidence, true, share};
    comparison_release(&trial->comparison);
    comparison_make(&trial->gate.set, &criteria, &trial->comparison);
    return comparison_status(&trial->comparison);
}

static bool another_pair_fits(const struct trial *trial)
{
    double spent = clock_seconds() - trial->started;
    return spent + spent / (double)trial->pair_count <= trial->settings->budget;
}

/* Leaves the deciding look in the trial. */
static bool run_pairs(struct trial *trial, struct error *error)
{
    const size_t *candidate_counts = trial->gate.set.state_counts[ARM_NEW];
    if (!run_pair(trial, error))
        return false;
    /* One pair gives no interval, so this spends nothing. It counts the cases, and finds those
     * that are missing. */
    if (analyse(trial, ALPHA_SPENDING_LAST_SHARE) == STATUS_CHECK_FAILED)
        return true;
    struct alpha_spending sequence = alpha_spending_start(trial->comparison.tail);
    while (another_pair_fits(trial) && candidate_counts[SAMPLE_FAILED] == 0) {
        if (!run_pair(trial, error)) {
            if (process_interruption())
                break;
            return false;
        }
        double share = alpha_spending_share(&sequence, trial->pair_count);
        if (share > 0 && analyse(trial, share) != STATUS_UNDECIDED)
            return true;
    }
    analyse(trial, ALPHA_SPENDING_LAST_SHARE);
    return true;
}

static enum status run_trial(struct trial *trial)
{
    struct error error;
    trial->started = clock_seconds();
    if (!run_pairs(trial, &error))
        return gate_report_error(&trial->gate, &error);
    log_note("ran %zu pair%s in %s", trial->pair_count, trial->pair_count == 1 ? "" : "s",
             units_seconds(clock_seconds() - trial->started).text);
    return gate_report(&trial->gate, &trial->comparison);
}

static bool open_outputs(struct trial *trial, struct error *error)
{
    const char *const *paths = trial->settings->save_paths;
    struct output_file *saved = trial->saved;
    if (!gate_open(&trial->gate, &trial->settings->gate, paths, error) ||
        !file_open(&saved[ARM_BASE], paths[ARM_BASE], NULL, 0, error) ||
        !file_open(&saved[ARM_NEW], paths[ARM_NEW], &paths[ARM_BASE], 1, error))
        return false;
    if (saved[ARM_BASE].is_stdout || saved[ARM_NEW].is_stdout)
        return fail(error, STATUS_USAGE, "stdout is for the verdict; save the records in a file");
    return file_begin(&saved[ARM_BASE], error) && file_begin(&saved[ARM_NEW], error) &&
           gate_begin(&trial->gate, error);
}

static enum status run_ab(void *options, const struct arguments *arguments)
{
    const struct ab_settings *settings = options;
    struct error error;
    if (arguments->operand_count || !settings->commands[ARM_BASE] || !settings->commands[ARM_NEW]) {
        error_set(&error, STATUS_USAGE,
                  "ab takes --base COMMAND and --new COMMAND, each in quotes, as in "
                  "--new 'perftest --local -t tag_lat --json -'");
        return log_failure(&error);
    }
    struct trial trial = {.settings = settings};
    enum status status = open_outputs(&trial, &error) ? run_trial(&trial) : log_failure(&error);
    for (int arm = 0; arm < ARM_COUNT; arm++)
        if (!file_close(&trial.saved[arm], &error))
            status = status_worst(status, log_failure(&error));
    comparison_release(&trial.comparison);
    return gate_close(&trial.gate, status);
}

#define FIELD(field) offsetof(struct ab_settings, field), SCOPE_PROCESS

/* clang-format off */
static const struct option_row rows[] = {
    {"base", 0, "COMMAND", &value_text, FIELD(commands[ARM_BASE]), .group = "What to run",
     .help = "a shell command that prints the baseline's records, as with --json -"},
    {"new", 0, "COMMAND", &value_text, FIELD(commands[ARM_NEW]),
     .help = "the same for what is to be judged"},
    {"budget", 0, "TIME", &value_duration, FIELD(budget), "60s", .min = 0.01, .max = 7 * 24 * 3600,
     .help = "start no pair that would end after this long"},
    {"save-base", 0, "FILE", &value_file, FIELD(save_paths[ARM_BASE]),
     .help = "keep the records of --base in FILE, for compare and report"},
    {"save-new", 0, "FILE", &value_file, FIELD(save_paths[ARM_NEW]),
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
