/* Builds records. */
#include "records/record.h"

#include "base/clock.h"
#include "base/fields.h"
#include "base/machine.h"
#include "base/units.h"
#include "config.h"
#include "options/settings.h"

json_t *record_create(const char *kind)
{
    static char run[17];
    char stamp[CLOCK_STAMP_SIZE];
    if (!*run)
        machine_random_text(run, sizeof run);
    clock_stamp(stamp);
    return json_pack("{sissssssss}", "format", RECORD_FORMAT, "kind", kind, "run", run, "time",
                     stamp, "version", PACKAGE_VERSION);
}

static void set_status(json_t *record, const struct error *outcome)
{
    field_set_text(record, "status",
                   outcome->status == STATUS_OK      ? "ok"
                   : status_is_skip(outcome->status) ? "skipped"
                                                     : "failed");
    if (outcome->status != STATUS_OK)
        field_set_text(record, "reason", outcome->text);
}

/* The options as they took effect, so that `-O 32` and its default are the same case. */
static json_t *describe_spec(const struct spec *given)
{
    struct spec spec = *given;
    spec_drop_idle_options(&spec);
    spec.window = spec_window(given);
    spec.header = spec_header_size(given);
    json_t *object = spec_to_json(&spec);
    if (spec.size.piece_count > 1)
        json_object_set(object, "pieces", json_object_get(object, "size"));
    field_set_count(object, "size", spec.size.total);
    if (!json_object_get(object, "layout"))
        json_object_set_new(object, "layout",
                            test_is(spec.test, ALL_UCT)
                                ? json_string(uct_layout_names[LAYOUT_SHORT])
                                : json_pack("[ss]", "contig", "contig"));
    /* These change how a case is watched or shown, not what it is. */
    json_object_del(object, "timeout");
    json_object_del(object, "setup_timeout");
    json_object_del(object, "percentile");
    return object;
}

static json_t *describe_limits(const struct spec *spec)
{
    json_t *limits = json_object();
    for (size_t i = 0; i < settings_options.count; i++) {
        const struct option_row *row = &settings_options.rows[i];
        json_t *value = row->scope == SCOPE_LIMIT ? option_to_json(row, spec) : NULL;
        if (value && !json_is_false(value))
            json_object_set_new(limits, spec_key(row).text, value);
    }
    return limits;
}

static void set_rates(json_t *object, const struct figures *figures)
{
    field_set_number(object, "seconds", figures->seconds);
    field_set_number(object, "bytes_per_second", figures->bytes_per_second);
    field_set_number(object, "messages_per_second", figures->messages_per_second);
}

static json_t *describe_latency(const struct result *result)
{
    static const struct {
        const char *key;
        double percent;
    } ranks[] = {{"min", 0}, {"p50", 50}, {"p90", 90}, {"p99", 99}, {"p99.9", 99.9}, {"max", 100}};
    json_t *latency = json_object();
    field_set_number(latency, "mean", result->row.overall.latency * MICROSECONDS);
    for (size_t i = 0; i < COUNT_OF(ranks); i++)
        field_set_number(latency, ranks[i].key,
                         result_percentile(result, ranks[i].percent) * MICROSECONDS);
    return latency;
}

static json_t *describe_histogram(const struct result *result)
{
    json_t *values = json_array(), *counts = json_array();
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++) {
        if (result->histogram.counts[i] == 0)
            continue;
        double ticks = histogram_bucket_value(&result->histogram, i);
        json_array_append_new(values, json_real(ticks * result->latency_per_tick * MICROSECONDS));
        json_array_append_new(counts, json_integer((json_int_t)result->histogram.counts[i]));
    }
    return json_pack("{sIsoso}", "batch", (json_int_t)result->batch, "latency_us", values, "counts",
                     counts);
}

static void add_figures(json_t *record, const struct result *result)
{
    static const char *const direction_keys[] = {"client_to_server", "server_to_client"};
    field_set_count(record, "iterations", result->row.overall.iterations);
    set_rates(record, &result->row.overall);
    json_object_set_new(record, "latency_us", describe_latency(result));
    if (result->spec->bidirectional && !result->interrupted) {
        json_t *directions = json_object();
        for (int role = ROLE_CLIENT; role <= ROLE_SERVER; role++) {
            json_t *direction = json_object();
            set_rates(direction, &result->directions[role]);
            json_object_set_new(directions, direction_keys[role], direction);
        }
        json_object_set_new(record, "directions", directions);
    }
}

static json_t *describe_path(const struct path *path)
{
    json_t *object = json_object();
    for (int role = ROLE_CLIENT; role <= ROLE_SERVER; role++) {
        json_t *names = json_array();
        for (size_t i = 0; i < path->transports[role].count; i++)
            json_array_append_new(names, fields_string(path->transports[role].names[i]));
        json_object_set_new(object, role == ROLE_CLIENT ? "transports" : "server_transports",
                            names);
    }
    field_set_text(object, "protocol", *path->protocol ? path->protocol : "unknown");
    json_object_set_new(object, "staged", staging_to_json(path->staging));
    return object;
}

json_t *record_of_result(const struct result *result, uint64_t repeat)
{
    json_t *record = record_create("result"), *warnings = json_array();
    field_set_text(record, "name", *result->name ? result->name : result->spec->test->name);
    field_set_count(record, "repeat", repeat);
    set_status(record, &result->outcome);
    if (result->interrupted)
        field_set_flag(record, "interrupted", true);
    json_object_set_new(record, "spec", describe_spec(result->spec));
    json_object_set_new(record, "limits", describe_limits(result->spec));
    if (result->measured)
        add_figures(record, result);
    if (result->has_path)
        json_object_set_new(record, "path", describe_path(&result->path));
    field_set_flag(record, "verified", result->verified);
    for (size_t i = 0; i < result->warning_count; i++)
        json_array_append_new(warnings, fields_string(result->warnings[i].text));
    json_object_set_new(record, "warnings", warnings);
    for (int role = ROLE_CLIENT; role <= ROLE_SERVER; role++)
        json_object_set(record, role_names[role], result->sides[role]);
    if (result->measured)
        json_object_set_new(record, "histogram", describe_histogram(result));
    return record;
}
