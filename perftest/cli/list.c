/* perftest list: what this machine can run, and why not the rest. */
#include "base/fields.h"
#include "base/machine.h"
#include "base/ports.h"
#include "base/text.h"
#include "cli/command.h"
#include "measure/query.h"
#include "options/case_values.h"
#include "options/values.h"
#include "output/stdout.h"
#include "supervisor/child.h"

#include <stdlib.h>
#include <string.h>

#define TIMEOUT_SECONDS 60

static void print_type(const char *name, const char *description, const char *missing)
{
    fprintf(output_stream(), "  %-14s%s%-11s%s\n", name, strlen(name) < 14 ? "" : "  ",
            *missing ? "missing" : "available", *missing ? missing : description);
}

static void print_missing_module(const char *module, struct error *reason)
{
    bool is_standard = false;
    text_make_printable(reason->text);
    for (const char *const *type = standard_memory_types; *type; type++) {
        if (strcspn(*type, "-") == strlen(module) && text_starts_with(*type, module)) {
            print_type(*type, "", reason->text);
            is_standard = true;
        }
    }
    if (!is_standard)
        print_type(module, "", reason->text);
}

/* Each module has a process to itself, so a driver that crashes costs only its own lines. */
static void list_module(const char *module, json_t *devices)
{
    struct error reason;
    json_t *answer, *entry;
    size_t i;
    if (!child_ask("module", json_pack("{ss}", "module", module), TIMEOUT_SECONDS, &answer,
                   &reason)) {
        print_missing_module(module, &reason);
        return;
    }
    json_array_foreach (json_object_get(answer, "types"), i, entry)
        print_type(field_text(entry, "name"), field_text(entry, "description"),
                   field_text(entry, "missing"));
    json_array_foreach (json_object_get(answer, "devices"), i, entry) {
        field_set_text(entry, "module", module);
        field_set_count(entry, "index", i);
        json_array_append(devices, entry);
    }
    json_decref(answer);
}

static void print_devices(const json_t *devices)
{
    FILE *stream = output_stream();
    fprintf(stream, "\nDevices:\n%s", json_array_size(devices) ? "" : "  none\n");
    for (size_t i = 0; i < json_array_size(devices); i++) {
        const json_t *device = json_array_get(devices, i);
        char node[16] = "unknown";
        int number = machine_pci_numa_node(field_text(device, "pci"));
        if (number >= 0)
            TEXT_FORMAT(node, "%d", number);
        fprintf(stream, "  %s %-3u %s  PCI %s  NUMA node %s\n", field_text(device, "module"),
                (unsigned)field_count(device, "index"), field_text(device, "name"),
                field_text(device, "pci"), node);
    }
}

/* UCX leaves a port that is down out of its transports, as if it did not exist. Interfaces that are
 * down are common, so only those that the user has named are shown. */
static void print_ports(void)
{
    FILE *stream = output_stream();
    const char *devices = getenv("UCX_NET_DEVICES");
    struct port *ports;
    size_t count = ports_read(&ports), shown = 0;
    for (size_t i = 0; i < count; i++) {
        const struct port *port = &ports[i];
        bool named = ports_list_is_explicit(devices) && ports_list_selects(devices, port->name);
        if (port->rdma || (named && port->down))
            fprintf(stream, "%s  %-20s  %s (%s)\n", shown++ ? "" : "\nPorts:\n", port->name,
                    port->down ? "down" : "up", port->state);
    }
    if (count > 0 && ports[0].rdma && machine_memlock_limit() != UINT64_MAX) {
        struct error note = {STATUS_OK, ""};
        machine_explain_memlock(&note);
        fprintf(stream, "  %s\n", note.text);
    }
    free(ports);
}

static bool list_transports(struct error *error)
{
    json_t *answer, *entry;
    size_t i;
    if (!child_ask("transports", NULL, TIMEOUT_SECONDS, &answer, error))
        return false;
    fprintf(output_stream(), "\nTransports of UCX %s, and their devices:\n", query_ucx_version());
    json_array_foreach (json_object_get(answer, "transports"), i, entry)
        fprintf(output_stream(), "  %-20s  %s%s\n", field_text(entry, "transport"),
                json_object_get(entry, "missing") ? "missing: " : field_text(entry, "device"),
                field_text(entry, "missing"));
    json_decref(answer);
    return true;
}

static enum status run_list(void *settings, const struct arguments *arguments)
{
    struct error error;
    (void)settings;
    if (arguments->operand_count > 0) {
        error_set(&error, STATUS_USAGE, "list takes no arguments");
        return command_failed(&error);
    }
    json_t *modules = query_module_names(), *devices = json_array();
    fputs("Memory types:\n", output_stream());
    for (size_t i = 0; i < json_array_size(modules); i++)
        list_module(json_string_value(json_array_get(modules, i)), devices);
    print_devices(devices);
    print_ports();
    json_decref(devices);
    json_decref(modules);
    return list_transports(&error) ? STATUS_OK : command_failed(&error);
}

static const struct option_row rows[] = {
    {"help", 'h', NULL, &value_flag, .help = "show this help"},
};

const struct command list_command = {
    .name = "list",
    .synopses = (const char *const[]){"", NULL},
    .summary =
        "Shows the memory types, GPUs, ports and UCX transports here, and why any is missing.",
    .options = &(const struct option_table){rows, COUNT_OF(rows)},
    .settings_size = sizeof(bool),
    .run = run_list,
};
