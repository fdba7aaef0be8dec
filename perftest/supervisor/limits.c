/* Limits on speed, and demands on the path. */
#include "supervisor/limits.h"

#include "base/text.h"

#include <string.h>

static void judge_path(const struct result *result, char *misses, size_t size)
{
    char path[800];
    size_t before = strlen(misses);
    path_check(&result->path.transports[ROLE_CLIENT], result->path.staging,
               &result->spec->limits.path, misses, size);
    result_describe_path(result, path, sizeof path);
    if (strlen(misses) > before)
        text_append(misses, size, ": %s", path);
}

void limits_judge(struct result *result)
{
    const struct limits *limits = &result->spec->limits;
    const struct figures *figures = &result->row.overall;
    char misses[ERROR_TEXT_MAX] = "";
    bool has_limit = limits->bytes_per_second > 0 || limits->messages_per_second > 0 ||
                     limits->latency_seconds > 0 || *limits->path.transport || limits->path.direct;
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
    judge_path(result, misses, sizeof misses);
    if (*misses)
        error_set(&result->outcome, STATUS_CHECK_FAILED, "%s", misses + strlen("; "));
}
