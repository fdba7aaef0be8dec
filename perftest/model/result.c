/* The arithmetic of results. */
#include "model/result.h"

#include "base/fields.h"
#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void result_init(struct result *result, const char *name, const struct spec *spec)
{
    memset(result, 0, sizeof *result);
    result->name = name;
    result->spec = spec;
    result->transports = json_array();
    result->sides[ROLE_CLIENT] = json_object();
    result->sides[ROLE_SERVER] = json_object();
    histogram_clear(&result->histogram);
}

void result_release(struct result *result)
{
    json_decref(result->transports);
    json_decref(result->sides[ROLE_CLIENT]);
    json_decref(result->sides[ROLE_SERVER]);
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
    char transports[512];
    fields_to_text(result->transports, " and ", transports, sizeof transports);
    const char *version = field_text(result->sides[ROLE_CLIENT], "ucx_version");
    if (*result->protocol && *transports)
        text_format(text, size, "%s over %s", result->protocol, transports);
    else if (*transports)
        text_format(text, size, "over %s; UCX %s cannot tell the protocol", transports, version);
    else if (*result->protocol)
        text_format(text, size, "%s; UCX %s cannot tell the transport", result->protocol, version);
    else
        text_format(text, size, "UCX %s cannot tell the protocol or transport", version);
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
