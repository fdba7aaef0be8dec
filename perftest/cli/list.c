/* perftest list: what this machine can run, and why not the rest. */
#include "base/alloc.h"
#include "base/log.h"
#include "base/machine.h"
#include "base/ports.h"
#include "base/text.h"
#include "cli/command.h"
#include "memory/loader.h"
#include "options/settings.h"
#include "output/stdout.h"
#include "supervisor/ask.h"

#include <stdlib.h>
#include <string.h>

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

/* The caller frees the answer, which has the module's devices. */
static struct query *list_module(const char *module)
{
    struct query *query = ask_new_query(QUERY_MODULE, spec_defaults());
    struct error reason;
    TEXT_COPY(query->name, module);
    if (!ask(query, NULL, &reason))
        print_missing_module(module, &reason);
    for (size_t i = 0; i < query->type_count; i++)
        print_type(query->types[i].name, query->types[i].description, query->types[i].missing);
    return query;
}

static size_t print_devices(const struct query *module)
{
    for (size_t i = 0; i < module->device_count; i++) {
        const struct gpu_description *device = &module->devices[i];
        char node[16] = "unknown";
        int number = machine_pci_numa_node(device->pci);
        if (number >= 0)
            TEXT_FORMAT(node, "%d", number);
        fprintf(output_stream(), "  %s %-3zu %s  PCI %s  NUMA node %s\n", module->name, i,
                device->name, device->pci, node);
    }
    return module->device_count;
}

static void list_modules(void)
{
    struct names names = {0};
    size_t devices = 0;
    loader_module_names(&names);
    struct query **modules = alloc_zeroed(names.count, sizeof(struct query *));
    fputs("Memory types:\n", output_stream());
    for (size_t i = 0; i < names.count; i++)
        modules[i] = list_module(names.items[i]->text);
    fputs("\nDevices:\n", output_stream());
    for (size_t i = 0; i < names.count; i++) {
        devices += print_devices(modules[i]);
        free(modules[i]);
    }
    fputs(devices ? "" : "  none\n", output_stream());
    free(modules);
    names_release(&names);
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
    struct query *query = ask_new_query(QUERY_TRANSPORTS, spec_defaults());
    bool listed = ask(query, NULL, error);
    if (listed)
        fprintf(output_stream(), "\nTransports of UCX %s, and their devices:\n",
                query->ucx_version);
    for (size_t i = 0; i < query->resources.count; i++) {
        const struct resource *resource = &query->resources.items[i];
        fprintf(output_stream(), "  %-20s  %s%s\n", resource->transport,
                *resource->missing ? "missing: " : resource->device, resource->missing);
    }
    free(query);
    return listed;
}

static enum status run_list(void *settings, const struct arguments *arguments)
{
    struct error error;
    (void)settings;
    if (arguments->operand_count > 0) {
        error_set(&error, STATUS_USAGE, "list takes no arguments");
        return log_failure(&error);
    }
    list_modules();
    print_ports();
    return list_transports(&error) ? STATUS_OK : log_failure(&error);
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
