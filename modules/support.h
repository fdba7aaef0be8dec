/* Helpers that the bundled GPU modules share. They are not part of the module ABI. */
#ifndef PERFTEST_MODULES_SUPPORT_H
#define PERFTEST_MODULES_SUPPORT_H

#include "module.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* Fills in `error` and returns -1. */
__attribute__((format(printf, 2, 3))) static inline int
module_fail(struct perftest_module_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    return -1;
}

/* Stores a vendor's "domain:bus:device.function" as sysfs spells it; vendors use capitals, and up
 * to eight digits of domain. Any other text leaves the device without an address. */
static inline void module_set_pci(struct perftest_device_info *info, const char *bus_id)
{
    static const char terminators[] = {':', ':', '.', '\0'};
    unsigned fields[sizeof terminators];

    info->pci[0] = '\0';
    for (size_t i = 0; i < sizeof terminators; i++) {
        char *end;
        fields[i] = (unsigned)strtoul(bus_id, &end, 16);
        if (end == bus_id || *end != terminators[i])
            return;
        bus_id = end + 1;
    }
    snprintf(info->pci, sizeof info->pci, "%04x:%02x:%02x.%x", fields[0], fields[1] & 0xff,
             fields[2] & 0x1f, fields[3] & 0x7);
}

/* Which of a stream's `depth` events belongs to the next copy that starts, and that ends. */
struct module_window {
    size_t depth, newest, oldest;
};

static inline size_t module_window_take(const struct module_window *window, size_t *position)
{
    size_t taken = *position;
    *position = taken + 1 == window->depth ? 0 : taken + 1;
    return taken;
}

#endif
