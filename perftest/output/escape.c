/* Escapes text for XML, HTML and Markdown. */
#include "output/escape.h"

#include "base/text.h"

#include <string.h>

/* `escape` is offered each ASCII character, and returns whether it wrote something in its place. */
static void write_escaped(FILE *stream, const char *text, bool (*escape)(FILE *, const char *))
{
    for (size_t length; *text; text += length ? length : 1) {
        uint32_t character = 0;
        length = text_decode(text, &character);
        if (length == 1 && escape(stream, text))
            continue;
        /* XML forbids the last two. */
        if (!length || text_is_control(character) || character == 0xfffe || character == 0xffff)
            fputc('?', stream);
        else
            fwrite(text, 1, length, stream);
    }
}

static bool escape_xml(FILE *stream, const char *at)
{
    static const char special[] = "&<>\"'\n\t";
    static const char *const entities[] = {"&amp;", "&lt;",  "&gt;", "&quot;",
                                           "&#39;", "&#10;", "&#9;"};
    const char *found = strchr(special, *at);
    if (found)
        fputs(entities[found - special], stream);
    return found;
}

static bool escape_markdown(FILE *stream, const char *at)
{
    /* Mentions, references, emoji and bare links are made after escapes are resolved. An empty
     * comment breaks them up, and is not shown. */
    if (strchr("@#!", *at) || (*at == ':' && at[1] != ' ') || (*at == 'w' && at[1] == '.'))
        fprintf(stream, "%s%c<!---->", strchr("#!", *at) ? "\\" : "", *at);
    else if (strchr("\\`*_[]{}|~$", *at))
        fprintf(stream, "\\%c", *at);
    else
        return strchr("&<>", *at) && escape_xml(stream, at);
    return true;
}

void escape_write_xml(FILE *stream, const char *text)
{
    write_escaped(stream, text, escape_xml);
}

void escape_write_markdown(FILE *stream, const char *text)
{
    write_escaped(stream, text, escape_markdown);
}
