/* Writes the dataset as HTML tables. */
#include "plot/tables.h"

#include "base/fields.h"
#include "base/text.h"
#include "base/units.h"
#include "model/spec.h"
#include "output/escape.h"

#include <inttypes.h>
#include <math.h>

#define END_OF_TABLE "</tbody></table>\n"

static void write_element(FILE *stream, const char *tag, const char *style, const char *text)
{
    fprintf(stream, *style ? "<%s class=\"%s\">" : "<%s%s>", tag, style);
    escape_write_xml(stream, text);
    fprintf(stream, "</%s>", tag);
}

static void write_cell(FILE *stream, const char *text)
{
    write_element(stream, "td", "", text);
}

static void write_count(FILE *stream, uint64_t count)
{
    fprintf(stream, "<td class=\"number\">%" PRIu64 "</td>", count);
}

/* The headings end with NULL. One that starts with '#' is over numbers. */
static void begin_table(FILE *stream, const char *const *headings)
{
    fputs("<table><thead><tr>", stream);
    for (; *headings; headings++) {
        bool is_number = **headings == '#';
        write_element(stream, "th", is_number ? "number" : "", *headings + is_number);
    }
    fputs("</tr></thead><tbody>\n", stream);
}
#define BEGIN_TABLE(stream, ...) begin_table(stream, (const char *const[]){__VA_ARGS__, NULL})

void tables_write_sources(FILE *stream, const struct dataset *dataset)
{
    fputs("<div class=\"card\">", stream);
    BEGIN_TABLE(stream, "File", "First result", "perftest", "#Runs", "#Results", "#Not plotted");
    for (size_t i = 0; i < dataset->source_count; i++) {
        const struct source *source = &dataset->sources[i];
        char versions[LABEL_SIZE];
        uint64_t omitted = 0;
        names_join(&source->versions, ", ", versions, sizeof versions);
        for (size_t k = 0; k < source->omission_count; k++)
            omitted += source->omissions[k].count;
        fputs("<tr>", stream);
        write_cell(stream, source->path);
        write_cell(stream, source->first_time);
        write_cell(stream, versions);
        write_count(stream, source->runs.count);
        write_count(stream, source->result_count);
        fprintf(stream, "<td class=\"number%s\">%" PRIu64 "</td></tr>\n", omitted ? " failed" : "",
                omitted);
    }
    fputs(END_OF_TABLE "</div>\n", stream);
}

static void write_finding(FILE *stream, const char *part, const char *text)
{
    fputs("<tr>", stream);
    write_cell(stream, part);
    write_cell(stream, text ? text : "");
    fputs("</tr>\n", stream);
}

static void write_verdict(FILE *stream, const struct source *source, const struct accepted_run *run)
{
    const json_t *findings = json_object_get(run->verdict, "findings");
    const json_t *remarks = json_object_get(run->verdict, "remarks");
    char heading[2 * LABEL_SIZE];
    TEXT_FORMAT(heading, "%s: %s", source->label, accepted_run_summary(run).text);
    fputs("<div class=\"card\">", stream);
    write_element(stream, "h3", accepted_run_passed(run) ? "" : "failed", heading);
    if (!run->verdict || json_array_size(findings) + json_array_size(remarks) > 0) {
        BEGIN_TABLE(stream, "Part", "Finding");
        for (size_t i = 0; i < json_array_size(findings); i++)
            write_finding(stream, accepted_run_part(json_array_get(findings, i)).text,
                          field_text(json_array_get(findings, i), "text"));
        for (size_t i = 0; i < json_array_size(remarks); i++)
            write_finding(stream, "", json_string_value(json_array_get(remarks, i)));
        if (!run->verdict)
            write_finding(stream, "",
                          "the run's records end early; perftest accept --from judges them");
        fputs(END_OF_TABLE, stream);
    }
    fputs("</div>\n", stream);
}

void tables_write_verdicts(FILE *stream, const struct dataset *dataset)
{
    bool begun = false;
    for (size_t i = 0; i < dataset->source_count; i++) {
        const struct source *source = &dataset->sources[i];
        for (size_t run = 0; run < source->acceptances.count; run++) {
            fputs(begun ? "" : "<h2>Acceptance</h2>\n<div class=\"stack\">\n", stream);
            begun = true;
            write_verdict(stream, source, &source->acceptances.runs[run]);
        }
    }
    fputs(begun ? "</div>\n" : "", stream);
}

void tables_write_omissions(FILE *stream, const struct dataset *dataset)
{
    if (dataset_omission_count(dataset) == 0)
        return;
    fputs("<h2>Not plotted</h2>\n<div class=\"card\">", stream);
    BEGIN_TABLE(stream, "File", "Name", "Case", "Status", "#Results", "Reason");
    for (size_t i = 0; i < dataset->source_count; i++) {
        for (size_t k = 0; k < dataset->sources[i].omission_count; k++) {
            const struct omission *omission = &dataset->sources[i].omissions[k];
            fputs("<tr>", stream);
            write_cell(stream, dataset->sources[i].label);
            write_cell(stream, omission->name);
            write_cell(stream, omission->identity);
            write_element(stream, "td", text_equal(omission->status, "skipped") ? "" : "failed",
                          omission->status);
            write_count(stream, omission->count);
            fputs("<td>", stream);
            for (size_t reason = 0; reason < omission->reasons.count; reason++)
                write_element(stream, "div", "", omission->reasons.items[reason]->text);
            fputs("</td></tr>\n", stream);
        }
    }
    fputs(END_OF_TABLE "</div>\n", stream);
}

void tables_write_warnings(FILE *stream, const struct dataset *dataset)
{
    bool begun = false;
    for (size_t i = 0; i < dataset->source_count; i++) {
        const struct names *warnings = &dataset->sources[i].warnings;
        for (size_t k = 0; k < warnings->count; k++) {
            if (!begun) {
                fputs("<h2>Warnings</h2>\n<div class=\"card\">", stream);
                BEGIN_TABLE(stream, "File", "#Results", "Warning");
                begun = true;
            }
            fputs("<tr>", stream);
            write_cell(stream, dataset->sources[i].label);
            write_count(stream, warnings->items[k]->uses);
            write_cell(stream, warnings->items[k]->text);
            fputs("</tr>\n", stream);
        }
    }
    fputs(begun ? END_OF_TABLE "</div>\n" : "", stream);
}

static void write_figure(FILE *stream, const struct point *point, enum plotted_metric metric)
{
    double value = point->figures[metric].median;
    struct quantity (*show)(double) = metric == PLOTTED_BANDWIDTH ? units_bandwidth
                                      : metric == PLOTTED_RATE    ? units_rate
                                                                  : units_seconds;
    write_element(stream, "td", "number", isnan(value) ? "–" : show(value).text);
}

static void write_point(FILE *stream, const struct series *series, const struct point *point)
{
    const struct spread *judged = &point->figures[series->has_latency ? PLOTTED_P50 : PLOTTED_RATE];
    char spread[32] = "–";
    if (point->repeat_count > 1 && judged->median > 0)
        TEXT_FORMAT(spread, "%.1f%%", 100 * (judged->most - judged->least) / judged->median);
    write_element(stream, "td", "number", units_size_label(point->size).text);
    write_count(stream, point->repeat_count);
    for (int metric = PLOTTED_MIN; series->has_latency && metric <= PLOTTED_MAX; metric++)
        write_figure(stream, point, metric);
    write_figure(stream, point, PLOTTED_BANDWIDTH);
    write_figure(stream, point, PLOTTED_RATE);
    write_element(stream, "td", "number", spread);
    write_cell(stream, point_path(point).text);
}

static void write_series(FILE *stream, const struct series *series)
{
    struct path_text last = {""};
    fputs("<details class=\"card\" open=\"\">", stream);
    write_element(stream, "summary", "", series->label);
    if (series->has_latency)
        BEGIN_TABLE(stream, "#Size", "#Repeats", "#Min", "#p50", "#p90", "#p99", "#p99.9", "#Max",
                    "#Bandwidth", "#Rate", "#Spread", "Path");
    else
        BEGIN_TABLE(stream, "#Size", "#Repeats", "#Bandwidth", "#Rate", "#Spread", "Path");
    for (size_t i = 0; i < series->point_count; i++) {
        if (series->points[i].repeat_count == 0)
            continue;
        struct path_text path = point_path(&series->points[i]);
        bool changes = *last.text && *path.text && !text_equal(path.text, last.text);
        fputs(changes ? "<tr class=\"change\">" : "<tr>", stream);
        write_point(stream, series, &series->points[i]);
        fputs("</tr>\n", stream);
        last = path;
    }
    fputs(END_OF_TABLE "</details>\n", stream);
}

void tables_write_figures(FILE *stream, const struct dataset *dataset)
{
    bool begun = false;
    for (size_t i = 0; i < dataset->series_count; i++) {
        if (dataset->series[i].measured_count == 0)
            continue;
        if (!begun)
            fputs("<h2>Figures</h2>\n<p class=\"note\">Each is the median of the repeats. The "
                  "spread is their range over their median: of p50 in latency tests, else of the "
                  "rate. A dashed rule marks a change of path.</p>\n<div class=\"stack\">\n",
                  stream);
        begun = true;
        write_series(stream, &dataset->series[i]);
    }
    fputs(begun ? "</div>\n" : "", stream);
}

/* Every member, so that what a later release records is shown too. UCX's settings come last. */
static json_t *flatten_side(json_t *side)
{
    json_t *flat = json_object();
    json_object_update(flat, side);
    json_object_del(flat, "ucx_env");
    json_object_update_missing(flat, json_object_get(side, "ucx_env"));
    return flat;
}

static const char *heading_of(const char *key)
{
    static const char *const headings[][2] = {
        {"host", "Host"},       {"cpu_model", "Processor"}, {"cpu", "CPU"},
        {"cpus", "Bound to"},   {"numa_node", "NUMA node"}, {"memory", "Memory"},
        {"gpu", "GPU"},         {"device", "Device"},       {"pci", "PCI address"},
        {"ucx_version", "UCX"},
    };
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        if (text_equal(key, headings[i][0]))
            return headings[i][1];
    return key;
}

static void write_setup(FILE *stream, const struct source *source, const json_t *setup)
{
    json_t *client = flatten_side(json_object_get(setup, role_names[ROLE_CLIENT]));
    json_t *server = flatten_side(json_object_get(setup, role_names[ROLE_SERVER]));
    json_t *both = json_copy(client), *value;
    const char *key;
    json_object_update_missing(both, server);
    fputs("<div class=\"card\">", stream);
    write_element(stream, "h3", "", source->label);
    BEGIN_TABLE(stream, "", "Client", "Server");
    json_object_foreach (both, key, value) {
        char texts[2][ERROR_TEXT_MAX];
        fields_to_text(json_object_get(client, key), ", ", texts[0], sizeof texts[0]);
        fields_to_text(json_object_get(server, key), ", ", texts[1], sizeof texts[1]);
        if (!*texts[0] && !*texts[1])
            continue;
        fputs(text_equal(texts[0], texts[1]) ? "<tr>" : "<tr class=\"differs\">", stream);
        write_element(stream, "th", "", heading_of(key));
        write_cell(stream, texts[0]);
        write_cell(stream, texts[1]);
        fputs("</tr>\n", stream);
    }
    fputs(END_OF_TABLE "</div>\n", stream);
    json_decref(both);
    json_decref(server);
    json_decref(client);
}

void tables_write_setups(FILE *stream, const struct dataset *dataset)
{
    bool begun = false;
    for (size_t i = 0; i < dataset->source_count; i++) {
        const char *key;
        json_t *setup;
        json_object_foreach (dataset->sources[i].setups, key, setup) {
            fputs(begun ? "" : "<h2>Set-up</h2>\n<div class=\"grid\">\n", stream);
            begun = true;
            write_setup(stream, &dataset->sources[i], setup);
        }
    }
    fputs(begun ? "</div>\n" : "", stream);
}
