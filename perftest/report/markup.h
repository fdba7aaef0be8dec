/* Documents for people: text that stays text in them, and the files that they go to. */
#ifndef PERFTEST_REPORT_MARKUP_H
#define PERFTEST_REPORT_MARKUP_H

#include "base/error.h"

#include <stdio.h>

/* Both turn invalid UTF-8 and control characters into '?'. */

/* For XML and HTML, between tags or in a quoted attribute. Keeps line ends and tabs. */
void markup_write_xml(FILE *stream, const char *text);
/* For a paragraph or a table cell of GitHub's or GitLab's Markdown. */
void markup_write_markdown(FILE *stream, const char *text);

struct document {
    const char *path; /* NULL: none was asked for; "-": stdout */
    FILE *stream;
    bool created, begun;
};

/* Finds out whether the file can be written, and leaves what is in it. Refuses one that is also
 * among `others` (inputs, or other outputs; NULL entries are skipped), under any name.
 * `path` may be NULL. Call document_close() even after a failure. */
bool document_open(struct document *document, const char *path, const char *const *others,
                   size_t other_count, struct error *error);
/* Empties the file and returns its stream, or NULL if none was asked for. */
FILE *document_begin(struct document *document);
/* Fails if anything written was lost. A file that was created but never begun is removed. */
bool document_close(struct document *document, struct error *error);

bool document_is_stdout(const char *path);
/* Whether writing to `path` would overwrite `other`. */
bool document_is_same_file(const char *path, const char *other);

#endif
