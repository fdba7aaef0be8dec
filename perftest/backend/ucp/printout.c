/* Small parsers for UCX's printouts. */
#include "backend/ucp/printout.h"

#include "base/text.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define LINE_MAX_BYTES 1024

/* Copies the line at `*text`, and moves on to the next. */
static bool next_line(const char **text, char line[LINE_MAX_BYTES])
{
    size_t length = strcspn(*text, "\n");
    bool more = **text != '\0';
    text_format(line, LINE_MAX_BYTES, "%.*s", (int)length, *text);
    *text += length + ((*text)[length] == '\n');
    return more;
}

static bool has_role(char *roles, const char *role)
{
    for (const char *word; (word = strsep(&roles, " "));)
        if (strcspn(word, "#") == strlen(role) && text_starts_with(word, role))
            return true;
    return false;
}

static unsigned domain_after(const char *text, const char *mark)
{
    const char *at = strstr(text, mark);
    return at ? (unsigned)strtoul(at + strlen(mark), NULL, 10) : UINT_MAX;
}

/* "#   lane[0]:  2:sysv/memory.0 md[2]  -> md[2]/sysv/sysdev[255] amo#0 am am_bw#0" */
void printout_lanes(const char *endpoint, const char *role, struct lanes *lanes)
{
    for (char line[LINE_MAX_BYTES]; next_line(&endpoint, line) && lanes->count < TRANSPORTS_MAX;) {
        char *start = strstr(line, "lane["), *number = start ? strchr(start, ':') : NULL;
        char *rest = number ? strchr(number + 1, ':') : NULL;
        if (!rest)
            continue;
        struct lane *lane = &lanes->items[lanes->count];
        lane->domain = domain_after(++rest, " md[");
        lane->remote_domain = domain_after(rest, "-> md[");
        char *name = strsep(&rest, " "), *path_index = strrchr(name, '.');
        if (path_index)
            *path_index = '\0';
        TEXT_COPY(lane->transport, name);
        lanes->count += strchr(name, '/') && (!role || has_role(rest, role));
    }
}

/* "#   tag_send: 0..<egr/short>..93..<egr/bcopy>..8256..<rndv>..(inf)" */
bool printout_range(const char *endpoint, const char *label, uint64_t size,
                    char protocol[PROTOCOL_TEXT_MAX])
{
    char heading[64];
    TEXT_FORMAT(heading, " %s: ", label);
    const char *at = strstr(endpoint, heading);
    if (!at)
        return false;
    bool found = false;
    for (at += strlen(heading); isdigit((unsigned char)*at);) {
        char *end;
        if (strtoull(at, &end, 10) > size || !text_starts_with(end, "..<"))
            break;
        const char *name = end + strlen("..<");
        size_t length = strcspn(name, ">\n");
        if (!text_starts_with(name + length, ">.."))
            break;
        text_format(protocol, PROTOCOL_TEXT_MAX, "%.*s", (int)length, name);
        found = true;
        at = name + length + strlen(">..");
    }
    return found;
}

static bool is_transport(const char *word)
{
    return islower((unsigned char)*word) && strchr(word, '/');
}

/* Several lanes read "50% on rc_mlx5/mlx5_0:1/path0 and 50% on ...". */
static void add_transport(char *word, struct transports *transports)
{
    word[strcspn(word, ",")] = '\0';
    char *path_index = strstr(word, "/path");
    if (path_index)
        *path_index = '\0';
    transports_add(transports, word);
}

/* "{proto} put(multi) from host memory length 8 short sysv/memory 688.0 MB/s 0.01 us" */
bool printout_request(const char *info, struct path_report *report)
{
    const char *length = strstr(info, " length ");
    if (!length || !strstr(length, " MB/s"))
        return false;
    char line[LINE_MAX_BYTES], *rest = line, protocol[PROTOCOL_TEXT_MAX] = "";
    struct transports transports = {0};
    TEXT_COPY(line, length + strlen(" length "));
    strsep(&rest, " ");

    bool describing = true;
    for (char *word; (word = strsep(&rest, " ")) && rest && !text_starts_with(rest, "MB/s");) {
        describing &= !is_transport(word) && !text_ends_with(word, "%");
        if (describing && *word)
            TEXT_JOIN(protocol, " ", word);
        else if (is_transport(word))
            add_transport(word, &transports);
    }
    if (text_ends_with(protocol, ","))
        protocol[strlen(protocol) - 1] = '\0';
    if (!*protocol)
        return false;
    /* After "rndv_send" comes the protocol that really moved the data, so it is no forecast. */
    TEXT_FORMAT(report->protocol, "%s%s", strstr(info, " rndv_send") ? "rendezvous " : "",
                protocol);
    report->described = transports;
    report->is_forecast = text_starts_with(protocol, "rendezvous");
    return true;
}
