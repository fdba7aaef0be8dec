/* Escapes text, and opens and closes the files of documents. */
#include "report/markup.h"

#include "base/text.h"
#include "report/output.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

void markup_write_xml(FILE *stream, const char *text)
{
    write_escaped(stream, text, escape_xml);
}

void markup_write_markdown(FILE *stream, const char *text)
{
    write_escaped(stream, text, escape_markdown);
}

bool document_is_stdout(const char *path)
{
    /* Opening /dev/stdout would give descriptor 1, which now is stderr. */
    return path && (text_equal(path, "-") || text_equal(path, "/dev/stdout"));
}

static bool cannot_write(const char *path, enum status status, struct error *error)
{
    return fail(error, status, "cannot write to %s: %s", path, strerror(errno ? errno : EIO));
}

bool document_is_same_file(const char *path, const char *other)
{
    struct stat ours, theirs;
    if (document_is_stdout(path) && document_is_stdout(other))
        return true;
    return (document_is_stdout(path) ? fstat(fileno(output_stream()), &ours) : stat(path, &ours)) ==
               0 &&
           S_ISREG(ours.st_mode) && stat(other, &theirs) == 0 && ours.st_dev == theirs.st_dev &&
           ours.st_ino == theirs.st_ino;
}

static FILE *open_stream(struct document *document)
{
    int descriptor = open(document->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    document->created = descriptor >= 0;
    if (!document->created && errno == EEXIST)
        descriptor = open(document->path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    return descriptor < 0 ? NULL : fdopen(descriptor, "w");
}

bool document_open(struct document *document, const char *path, const char *const *others,
                   size_t other_count, struct error *error)
{
    *document = (struct document){.path = path};
    if (!path)
        return true;
    document->stream = document_is_stdout(path) ? output_stream() : open_stream(document);
    if (!document->stream)
        return cannot_write(path, STATUS_USAGE, error);
    for (size_t i = 0; i < other_count; i++)
        if (others[i] && document_is_same_file(path, others[i]))
            return fail(error, STATUS_USAGE,
                        "writing to %s would overwrite %s, which is in use; name another file",
                        path, others[i]);
    return true;
}

FILE *document_begin(struct document *document)
{
    if (document->stream && !document->begun && !document_is_stdout(document->path)) {
        /* Pipes and devices refuse, and have nothing to empty. */
        int emptied = ftruncate(fileno(document->stream), 0);
        (void)emptied;
    }
    document->begun = true;
    return document->stream;
}

bool document_close(struct document *document, struct error *error)
{
    FILE *stream = document->stream;
    document->stream = NULL;
    if (!stream || document_is_stdout(document->path))
        return true;
    if (document->created && !document->begun)
        unlink(document->path);
    errno = 0;
    bool intact = !ferror(stream);
    return (fclose(stream) == 0 && intact) || cannot_write(document->path, STATUS_BROKEN, error);
}
