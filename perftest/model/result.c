/* The arithmetic of results. */
#include "model/result.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void result_init(struct result *result, const char *name, const struct spec *spec)
{
    memset(result, 0, sizeof *result);
    result->name = name;
    result->spec = spec;
    histogram_clear(&result->histogram);
}

void result_warn(struct result *result, const char *topic, const char *format, ...)
{
    if (result->warning_count == WARNINGS_MAX)
        return;
    struct warning *warning = &result->warnings[result->warning_count++];
    TEXT_COPY(warning->topic, topic);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(warning->text, sizeof warning->text, format, arguments);
    va_end(arguments);
}

double result_percentile(const struct result *result, double percent)
{
    return histogram_percentile(&result->histogram, percent) * result->latency_per_tick;
}

void result_describe_path(const struct result *result, char *text, size_t size)
{
    path_describe(&result->path, result->sides[ROLE_CLIENT]->ucx_version, text, size);
}

struct figures figures_of(const struct spec *spec, unsigned threads, double iterations,
                          double seconds)
{
    struct figures figures = {.iterations = (uint64_t)iterations, .seconds = seconds};
    double messages = iterations * spec_crossings(spec);
    if (messages > 0 && seconds > 0) {
        figures.latency = seconds / messages;
        figures.messages_per_second = threads * messages / seconds;
        figures.bytes_per_second = figures.messages_per_second * (double)spec->size.total;
    }
    return figures;
}
