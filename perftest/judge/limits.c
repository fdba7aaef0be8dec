/* Limits on speed, and the required transport. */
#include "judge/limits.h"

#include "base/text.h"

#include <string.h>

/* "tcp" matches "tcp/eth0", and so does "tcp/eth0". */
static bool is_named(const char *transport, const char *name)
{
    return transport && text_starts_with(transport, name) &&
           (transport[strlen(name)] == '/' || transport[strlen(name)] == '\0');
}

static void judge_transport(const struct result *result, char *misses, size_t size)
{
    const char *required = result->spec->limits.transport;
    size_t count = json_array_size(result->transports), matching = 0;
    for (size_t i = 0; i < count; i++)
        matching += is_named(json_string_value(json_array_get(result->transports, i)), required);
    if (!*required || (count > 0 && matching == count))
        return;
    char path[800];
    result_describe_path(result, path, sizeof path);
    text_append(misses, size, "; the payload had to go over %s, but %s: %s", required,
                count ? "went another way" : "that cannot be established", path);
}

void limits_judge(struct result *result)
{
    const struct limits *limits = &result->spec->limits;
    const struct figures *figures = &result->row.overall;
    char misses[ERROR_TEXT_MAX] = "";
    bool has_limit = limits->bytes_per_second > 0 || limits->messages_per_second > 0 ||
                     limits->latency_seconds > 0 || *limits->transport;
    if (result->outcome.status == STATUS_UNSUPPORTED && has_limit) {
        result->outcome.status = STATUS_UNAVAILABLE;
        error_append(&result->outcome, "; so its limit cannot be checked");
    }
    if (result->outcome.status != STATUS_OK)
        return;

    /* The share is added, since the two figures can look alike in three digits. */
    if (figures->bytes_per_second < limits->bytes_per_second)
        TEXT_APPEND(misses, "; the bandwidth of %s is below --min-bw %s (%.4g%% of it)",
                    units_bandwidth(figures->bytes_per_second).text,
                    units_bandwidth(limits->bytes_per_second).text,
                    100 * figures->bytes_per_second / limits->bytes_per_second);
    if (figures->messages_per_second < limits->messages_per_second)
        TEXT_APPEND(misses, "; the rate of %s is below --min-rate %s (%.4g%% of it)",
                    units_rate(figures->messages_per_second).text,
                    units_rate(limits->messages_per_second).text,
                    100 * figures->messages_per_second / limits->messages_per_second);
    if (limits->latency_seconds > 0 && result->row.percentile > limits->latency_seconds)
        TEXT_APPEND(misses, "; the p%g latency of %s is above --max-lat %s (%.4g%% of it)",
                    result->spec->percentile, units_seconds(result->row.percentile).text,
                    units_seconds(limits->latency_seconds).text,
                    100 * result->row.percentile / limits->latency_seconds);
    judge_transport(result, misses, sizeof misses);
    if (*misses)
        error_set(&result->outcome, STATUS_CHECK_FAILED, "%s", misses + strlen("; "));
}
