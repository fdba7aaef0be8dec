/* A pair of ab without --: two whole commands, one after the other. */
#include "base/clock.h"
#include "base/machine.h"
#include "base/subprocess.h"
#include "base/text.h"
#include "cli/ab.h"
#include "records/reader.h"

#include <stdlib.h>

/* A pair that has begun may outlast the budget by this, plus three times the longest pair. */
#define GRACE_SECONDS 5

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
        ab_show_last_lines(variant, result.err.bytes);
        error_prefix(error, "in pair %zu, the %s command ", ab->pair_count + 1,
                     ab_option_names[variant]);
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

bool ab_run_commands(struct ab_run *ab, struct error *error)
{
    enum variant first = random_variant();
    return run_variant(ab, first, error) &&
           run_variant(ab, first == VARIANT_BASE ? VARIANT_NEW : VARIANT_BASE, error);
}
