/* Readers for /proc and /sys. */
#include "base/machine.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

#include <inttypes.h>
#include <limits.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

const char *machine_root(void)
{
    const char *root = getenv("PERFTEST_FSROOT");
    return root ? root : "";
}

static FILE *open_file(const char *path)
{
    char rooted[PATH_MAX];
    TEXT_FORMAT(rooted, "%s%s", machine_root(), path);
    return fopen(rooted, "re");
}

bool machine_read_keyed_line(const char *path, const char *key, char *value, size_t size)
{
    *value = '\0';
    FILE *file = open_file(path);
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

bool machine_read_line(const char *folder, const char *file, char *line, size_t size)
{
    char path[PATH_MAX];
    TEXT_FORMAT(path, "%s/%s", folder, file);
    return machine_read_keyed_line(path, "", line, size);
}

void machine_host_name(char name[MACHINE_NAME_MAX])
{
    if (gethostname(name, MACHINE_NAME_MAX) != 0)
        *name = '\0';
    name[MACHINE_NAME_MAX - 1] = '\0';
}

void machine_identity(char identity[MACHINE_NAME_MAX])
{
    if (!machine_read_keyed_line("/proc/sys/kernel/random/boot_id", "", identity, MACHINE_NAME_MAX))
        machine_host_name(identity);
}

uint64_t machine_network_identity(void)
{
    struct stat status;
    return stat("/proc/self/ns/net", &status) == 0 ? status.st_ino : 0;
}

void machine_cpu_model(char model[MACHINE_NAME_MAX])
{
    /* Reading /proc/cpuinfo is slow on a large machine. */
    static char known[MACHINE_NAME_MAX];
    if (!*known && !machine_read_keyed_line("/proc/cpuinfo", "model name", known, sizeof known))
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
        if (machine_read_keyed_line(path, "", value, sizeof value) &&
            units_parse_index(value, &bytes, &ignored) && bytes < limit)
            limit = bytes;
        char *parent = strrchr(group, '/');
        if (!parent)
            return limit;
        *parent = '\0';
    }
}

/* A line of /proc/self/cgroup is "ID:CONTROLLERS:GROUP". Version 2 names no controllers. */
static uint64_t hierarchy_limit(char *line)
{
    strsep(&line, ":");
    char *controllers = strsep(&line, ":"), *group = strsep(&line, "\n");
    if (!group)
        return UINT64_MAX;
    if (!*controllers)
        return group_limit("/sys/fs/cgroup", group, "memory.max");
    while (controllers)
        if (text_equal(strsep(&controllers, ","), "memory"))
            return group_limit("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes");
    return UINT64_MAX;
}

uint64_t machine_total_memory(void)
{
    uint64_t total = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    FILE *groups = open_file("/proc/self/cgroup");
    if (!groups)
        return total;
    for (char line[PATH_MAX]; fgets(line, sizeof line, groups);) {
        uint64_t limit = hierarchy_limit(line);
        total = limit < total ? limit : total;
    }
    fclose(groups);
    return total;
}

uint64_t machine_available_memory(void)
{
    char value[64];
    uint64_t total = machine_total_memory();
    if (!machine_read_keyed_line("/proc/meminfo", "MemAvailable", value, sizeof value))
        return total;
    uint64_t available = strtoull(value, NULL, 10) * KIB;
    return available < total ? available : total;
}

/* CAP_IPC_LOCK lifts the limit, but only in the first user namespace, which maps every user. */
static bool may_lock_any_amount(void)
{
    char capabilities[32], users[64];
    machine_read_keyed_line("/proc/self/status", "CapEff", capabilities, sizeof capabilities);
    machine_read_keyed_line("/proc/self/uid_map", "", users, sizeof users);
    return strtoull(capabilities, NULL, 16) >> CAP_IPC_LOCK & 1 &&
           text_ends_with(users, " 4294967295");
}

uint64_t machine_memlock_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY ||
        may_lock_any_amount())
        return UINT64_MAX;
    return limit.rlim_cur;
}

void machine_explain_memlock(struct error *error)
{
    error_append(error,
                 "%sRDMA needs locked memory, and 'ulimit -l' allows only %" PRIu64
                 " KiB. Set it to "
                 "unlimited (limits.conf, systemd's LimitMEMLOCK, Docker's --ulimit memlock=-1)",
                 *error->text ? ". " : "", machine_memlock_limit() / KIB);
}

bool machine_same_package(const char *pci, const char *other_pci)
{
    size_t length = strcspn(pci, ".");
    return length > 0 && length == strcspn(other_pci, ".") && strncmp(pci, other_pci, length) == 0;
}

void machine_package_address(const char *pci, char *address, size_t size)
{
    text_format(address, size, "%.*s.0", (int)strcspn(pci, "."), pci);
}

int machine_pci_numa_node(const char *pci)
{
    char package[32], path[PATH_MAX], value[32];
    machine_package_address(pci, package, sizeof package);
    TEXT_FORMAT(path, "/sys/bus/pci/devices/%s/numa_node", package);
    return machine_read_keyed_line(path, "", value, sizeof value) ? (int)strtol(value, NULL, 10)
                                                                  : -1;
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
