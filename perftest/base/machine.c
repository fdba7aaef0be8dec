/* Readers for /proc and /sys. */
#include "base/machine.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

/* Finds the first line that starts with `key`, and gives the rest of it. */
static bool read_value(const char *path, const char *key, char *value, size_t size)
{
    *value = '\0';
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    char line[PATH_MAX];
    bool found = false;
    while (!found && fgets(line, sizeof line, file))
        found = text_starts_with(line, key);
    fclose(file);
    if (found) {
        line[strcspn(line, "\n")] = '\0';
        const char *rest = line + strlen(key);
        text_copy(value, size, rest + strspn(rest, " \t:"));
    }
    return found;
}

void machine_host_name(char name[MACHINE_NAME_MAX])
{
    if (gethostname(name, MACHINE_NAME_MAX) != 0)
        *name = '\0';
    name[MACHINE_NAME_MAX - 1] = '\0';
}

void machine_identity(char identity[MACHINE_NAME_MAX])
{
    if (!read_value("/proc/sys/kernel/random/boot_id", "", identity, MACHINE_NAME_MAX))
        machine_host_name(identity);
}

void machine_cpu_model(char model[MACHINE_NAME_MAX])
{
    /* Reading /proc/cpuinfo is slow on a large machine. */
    static char known[MACHINE_NAME_MAX];
    if (!*known && !read_value("/proc/cpuinfo", "model name", known, sizeof known))
        TEXT_COPY(known, "unknown");
    text_copy(model, MACHINE_NAME_MAX, known);
}

/* The tightest limit in `file` from our own group up to the root. */
static uint64_t group_limit(const char *root, char *group, const char *file)
{
    uint64_t limit = UINT64_MAX;
    for (;;) {
        char path[2 * PATH_MAX], value[32];
        uint64_t bytes;
        struct error ignored;
        TEXT_FORMAT(path, "%s%s/%s", root, group, file);
        if (read_value(path, "", value, sizeof value) &&
            units_parse_index(value, &bytes, &ignored) && bytes < limit)
            limit = bytes;
        char *parent = strrchr(group, '/');
        if (!parent)
            return limit;
        *parent = '\0';
    }
}

uint64_t machine_total_memory(void)
{
    uint64_t total = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    char group[PATH_MAX];
    read_value("/proc/self/cgroup", "0::", group, sizeof group);
    uint64_t limit = group_limit("/sys/fs/cgroup", group, "memory.max");
    return limit < total ? limit : total;
}

uint64_t machine_available_memory(void)
{
    char value[64];
    uint64_t total = machine_total_memory();
    if (!read_value("/proc/meminfo", "MemAvailable", value, sizeof value))
        return total;
    uint64_t available = strtoull(value, NULL, 10) * KIB;
    return available < total ? available : total;
}

int machine_pci_numa_node(const char *pci)
{
    char path[PATH_MAX], value[32];
    TEXT_FORMAT(path, "/sys/bus/pci/devices/%s/numa_node", pci);
    return read_value(path, "", value, sizeof value) ? (int)strtol(value, NULL, 10) : -1;
}

void machine_random_text(char *text, size_t size)
{
    for (size_t i = 0; i + 1 < size; i++) {
        unsigned char byte;
        if (getrandom(&byte, 1, 0) != 1)
            byte = (unsigned char)(clock_nanoseconds() >> 4);
        text[i] = "0123456789abcdef"[byte & 15];
    }
    text[size - 1] = '\0';
}
