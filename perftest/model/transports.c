/* Sets of transports, and the aliases that UCX_TLS has for them. */
#include "model/transports.h"

#include "base/text.h"

#include <string.h>

/* Each transport of UCX 1.13 to 1.22, and then its aliases. "rc" also lets UCX use ud to connect,
 * but never for the payload. */
static const char *const known[][5] = {
    {"self"},
    {"tcp"},
    {"posix", "sm", "shm", "mm"},
    {"sysv", "sm", "shm", "mm"},
    {"xpmem", "sm", "shm", "mm"},
    {"cma", "sm", "shm"},
    {"knem", "sm", "shm"},
    {"rc_verbs", "ib", "rc", "rc_v"},
    {"rc_mlx5", "ib", "rc", "rc_x"},
    {"ud_verbs", "ib", "ud", "ud_v"},
    {"ud_mlx5", "ib", "ud", "ud_x"},
    {"dc_mlx5", "ib", "dc", "dc_x"},
    {"gga_mlx5", "ib", "gga"},
    {"srd", "ib"},
    {"ugni_smsg", "ugni"},
    {"ugni_rdma", "ugni"},
    {"cuda_copy", "cuda"},
    {"cuda_ipc", "cuda"},
    {"gdr_copy", "cuda"},
    {"rocm_copy", "rocm"},
    {"rocm_ipc", "rocm"},
    {"rocm_gdr", "rocm"},
    {"ze_copy", "ze"},
    {"ze_ipc", "ze"},
};

struct split_name {
    char transport[TRANSPORT_NAME_MAX], device[TRANSPORT_NAME_MAX];
};

const char *transport_device(const char *name)
{
    const char *slash = strchr(name, '/');
    return slash ? slash + 1 : "";
}

static struct split_name split(const char *name)
{
    struct split_name parts;
    size_t length = strcspn(name, "/");
    TEXT_FORMAT(parts.transport, "%.*s", (int)length, name);
    TEXT_COPY(parts.device, transport_device(name));
    return parts;
}

void transports_add(struct transports *set, const char *name)
{
    for (size_t i = 0; i < set->count; i++)
        if (text_equal(set->names[i], name))
            return;
    if (*name && set->count < TRANSPORTS_MAX)
        text_copy(set->names[set->count++], TRANSPORT_NAME_MAX, name);
}

void transports_add_list(struct transports *set, const char *list)
{
    for (; *list; list += *list == ',') {
        char name[TRANSPORT_NAME_MAX];
        size_t length = strcspn(list, ",");
        TEXT_FORMAT(name, "%.*s", (int)length, list);
        transports_add(set, name);
        list += length;
    }
}

void transports_join(const struct transports *set, enum name_part part, const char *separator,
                     char *text, size_t size)
{
    struct transports parts = {0};
    for (size_t i = 0; i < set->count; i++) {
        struct split_name name = split(set->names[i]);
        transports_add(&parts, part == NAME_WHOLE       ? set->names[i]
                               : part == NAME_TRANSPORT ? name.transport
                                                        : name.device);
    }
    *text = '\0';
    for (size_t i = 0; i < parts.count; i++)
        text_join(text, size, separator, parts.names[i]);
}

/* `transport` may be NULL, for any. */
static bool goes_by(const char *transport, const char *alias)
{
    for (size_t i = 0; i < COUNT_OF(known); i++)
        for (const char *const *name = known[i]; *name; name++)
            if (text_equal(*name, alias) && (!transport || text_equal(known[i][0], transport)))
                return true;
    return transport && text_equal(transport, alias);
}

bool transport_is_among(const char *name, const char *list)
{
    struct split_name used = split(name);
    struct transports listed = {0};
    transports_add_list(&listed, list);
    for (size_t i = 0; i < listed.count; i++) {
        struct split_name wanted = split(listed.names[i]);
        if (goes_by(used.transport, wanted.transport) &&
            (!*wanted.device || text_equal(wanted.device, used.device)))
            return true;
    }
    return false;
}

size_t transports_count_among(const struct transports *set, const char *list)
{
    size_t count = 0;
    for (size_t i = 0; i < set->count; i++)
        count += transport_is_among(set->names[i], list);
    return count;
}

bool transport_is_known(const char *name)
{
    return goes_by(NULL, split(name).transport);
}

const char *transport_suggestion(const char *name)
{
    struct split_name typed = split(name);
    struct suggestion suggestion = {.typed = typed.transport};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        for (const char *const *candidate = known[i]; *candidate; candidate++)
            suggestion_offer(&suggestion, *candidate);
    return suggestion.best;
}
