/* Tells protocols apart by the words of their names. */
#include "model/thresholds.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

bool thresholds_is_rendezvous(const char *protocol)
{
    return strstr(protocol, "rndv") || strstr(protocol, "rendezvous");
}

static bool is_zero_copy(const char *protocol)
{
    return strstr(protocol, "zcopy") || strstr(protocol, "zero-copy");
}

/* A short message must fit a shared-memory queue's element, or a NIC's work request. */
static const char *find_transport_limit(const char *transport, const char *smaller,
                                        const char *larger)
{
    if (text_starts_with(transport, "tcp/"))
        return "TX_SEG_SIZE";
    if (!strstr(smaller, "short"))
        return strstr(larger, "multi") && !strstr(smaller, "multi") ? "SEG_SIZE" : NULL;
    if (text_starts_with(transport, "sysv/") || text_starts_with(transport, "posix/"))
        return "FIFO_ELEM_SIZE";
    return strstr(transport, "_verbs/") || strstr(transport, "_mlx5/") ? "TX_MIN_INLINE" : NULL;
}

struct variable_name thresholds_find(const struct path *smaller, const struct path *larger)
{
    const char *before = smaller->protocol, *after = larger->protocol;
    const struct transports *used = &smaller->transports[ROLE_CLIENT];
    const char *limit = used->count ? find_transport_limit(used->names[0], before, after) : NULL;
    struct variable_name name = {""};
    if (!*before || !*after || text_equal(before, after))
        return name;
    if (thresholds_is_rendezvous(before) != thresholds_is_rendezvous(after))
        TEXT_COPY(name.text, "UCX_RNDV_THRESH");
    else if (thresholds_is_rendezvous(before))
        TEXT_COPY(name.text, "UCX_RNDV_SCHEME");
    else if (is_zero_copy(before) != is_zero_copy(after))
        TEXT_COPY(name.text, "UCX_ZCOPY_THRESH");
    else if (limit)
        TEXT_FORMAT(name.text, "UCX_%.*s_%s", (int)strcspn(used->names[0], "/"), used->names[0],
                    limit);
    for (char *letter = name.text; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    return name;
}
