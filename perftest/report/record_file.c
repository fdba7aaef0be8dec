/* The file that records go to. */
#include "base/log.h"
#include "base/text.h"
#include "report/output.h"
#include "report/record.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Far more than any figure is good for. */
#define SIGNIFICANT_DIGITS 10

static bool cannot_write(const struct record_file *file, enum status status, struct error *error)
{
    return fail(error, status, "cannot write to %s: %s",
                record_file_is_stdout(file) ? "stdout" : file->path, strerror(errno));
}

bool record_file_is_stdout(const struct record_file *file)
{
    /* Opening /dev/stdout would give descriptor 1, which now is stderr. */
    return file->path && (text_equal(file->path, "-") || text_equal(file->path, "/dev/stdout"));
}

bool record_file_open(struct record_file *file, const char *path, struct error *error)
{
    *file = (struct record_file){.path = path, .descriptor = -1};
    if (!path)
        return true;
    if (record_file_is_stdout(file)) {
        file->descriptor = fileno(output_stream());
        file->begun = true;
        return true;
    }
    file->descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    file->created = file->descriptor >= 0;
    if (!file->created && errno == EEXIST)
        file->descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    return file->descriptor >= 0 || cannot_write(file, STATUS_USAGE, error);
}

bool record_file_begin(struct record_file *file, struct error *error)
{
    struct stat status;
    if (!file->path || file->begun)
        return true;
    file->begun = true;
    return fstat(file->descriptor, &status) != 0 || !S_ISREG(status.st_mode) ||
           ftruncate(file->descriptor, 0) == 0 || cannot_write(file, STATUS_BROKEN, error);
}

bool record_file_write(struct record_file *file, const json_t *record, struct error *error)
{
    if (!file->path)
        return true;
    if (!record_file_begin(file, error))
        return false;
    char *line = json_dumps(record, JSON_COMPACT | JSON_REAL_PRECISION(SIGNIFICANT_DIGITS));
    size_t size = strlen(line) + 1, written = 0;
    line[size - 1] = '\n';
    log_clear_status();
    for (ssize_t count; written < size; written += (size_t)count)
        if ((count = write(file->descriptor, line + written, size - written)) < 0)
            break;
    bool complete = written == size || cannot_write(file, STATUS_BROKEN, error);
    free(line);
    return complete;
}

bool record_file_close(struct record_file *file, struct error *error)
{
    if (file->descriptor < 0 || record_file_is_stdout(file))
        return true;
    if (file->created && !file->begun)
        unlink(file->path);
    /* Network file systems report a full disk only here. */
    bool closed = close(file->descriptor) == 0 || cannot_write(file, STATUS_BROKEN, error);
    file->descriptor = -1;
    return closed;
}
