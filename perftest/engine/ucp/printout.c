/* Small parsers for UCX's printouts. */
#include "engine/ucp/printout.h"

#include "base/fields.h"
#include "base/text.h"

#include <ctype.h>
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

/* "#   lane[0]:  2:sysv/memory.0 md[2]  -> md[2]/sysv/sysdev[255] amo#0 am am_bw#0" */
void printout_lanes(const char *endpoint, const char *role, json_t *transports)
{
    for (char line[LINE_MAX_BYTES]; next_line(&endpoint, line);) {
        char *lane = strstr(line, "lane["), *number = lane ? strchr(lane, ':') : NULL;
        char *rest = number ? strchr(number + 1, ':') : NULL;
        if (!rest)
            continue;
        rest++;
        char *name = strsep(&rest, " "), *path_index = strrchr(name, '.');
        if (path_index)
            *path_index = '\0';
        if (strchr(name, '/') && (!role || has_role(rest, role)))
            fields_add_unique(transports, name);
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
static void add_transport(char *word, json_t *transports)
{
    word[strcspn(word, ",")] = '\0';
    char *path_index = strstr(word, "/path");
    if (path_index)
        *path_index = '\0';
    fields_add_unique(transports, word);
}

/* "{proto} put(multi) from host memory length 8 short sysv/memory 688.0 MB/s 0.01 us" */
bool printout_request(const char *info, char protocol[PROTOCOL_TEXT_MAX], json_t *transports)
{
    const char *length = strstr(info, " length ");
    if (*info != '{' || !length || !strstr(info, " MB/s"))
        return false;
    char line[LINE_MAX_BYTES], *rest = line;
    TEXT_COPY(line, length + strlen(" length "));
    strsep(&rest, " ");

    *protocol = '\0';
    bool describing = true;
    for (char *word; (word = strsep(&rest, " ")) && rest && !text_starts_with(rest, "MB/s");) {
        describing &= !is_transport(word) && !text_ends_with(word, "%");
        if (describing && *word)
            text_join(protocol, PROTOCOL_TEXT_MAX, " ", word);
        else if (is_transport(word))
            add_transport(word, transports);
    }
    return *protocol != '\0';
}
