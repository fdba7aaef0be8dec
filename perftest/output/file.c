/* Opens output files, appends to them, and replaces them. */
#include "output/file.h"

#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"
#include "output/stdout.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Far more than any figure is good for. */
#define SIGNIFICANT_DIGITS 10

static bool cannot_write(const struct output_file *file, enum status status, struct error *error)
{
    return fail(error, status, "cannot write to %s: %s", file->is_stdout ? "stdout" : file->path,
                strerror(errno));
}

static bool is_same_regular_file(const struct stat *one, const struct stat *other)
{
    return S_ISREG(one->st_mode) && one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

static bool is_open_on(int descriptor, const char *path)
{
    struct stat opened, named;
    return fstat(descriptor, &opened) == 0 && stat(path, &named) == 0 &&
           is_same_regular_file(&opened, &named);
}

/* Follows links up to the descriptor that a name such as /dev/stdout stands for; else gives -1.
 * Opening that name would start the file from its top, and descriptor 1 is stderr by now. */
static int descriptor_named(const char *path)
{
    const int link_max = 8;
    char name[PATH_MAX], target[PATH_MAX];
    TEXT_COPY(name, text_equal(path, "-") ? "/dev/stdout" : path);
    for (int i = 0; i < link_max; i++) {
        const char *slash = strrchr(name, '/');
        if (text_equal(name, "/dev/stdout"))
            return STDOUT_FILENO;
        if (text_starts_with(name, "/dev/fd/") || text_starts_with(name, "/proc/self/fd/"))
            return fnmatch("/[0-9]*", slash, 0) == 0 ? (int)strtol(slash + 1, NULL, 10) : -1;
        ssize_t length = readlink(name, target, sizeof target - 1);
        if (length <= 0)
            break;
        size_t folder = slash && *target != '/' ? (size_t)(slash + 1 - name) : 0;
        text_format(name + folder, sizeof name - folder, "%.*s", (int)length, target);
    }
    return -1;
}

/* The descriptor that we already have for the file, or -1. */
static int inherited_descriptor(const char *path)
{
    int named = descriptor_named(path), real_stdout = fileno(output_stream());
    /* One that we opened ourselves is not what the user meant, so it counts as closed. */
    if (named > STDERR_FILENO && fcntl(named, F_GETFD) != 0)
        return INT_MAX;
    if (named >= 0)
        return named == STDOUT_FILENO ? real_stdout : named;
    if (is_open_on(real_stdout, path))
        return real_stdout;
    return is_open_on(STDERR_FILENO, path) ? STDERR_FILENO : -1;
}

bool file_is_same(const char *path, const char *other)
{
    struct stat ours, theirs;
    int descriptor = inherited_descriptor(path);
    if (descriptor == fileno(output_stream()) && descriptor == inherited_descriptor(other))
        return true;
    return (descriptor >= 0 ? fstat(descriptor, &ours) : stat(path, &ours)) == 0 &&
           descriptor_named(other) != STDOUT_FILENO && stat(other, &theirs) == 0 &&
           is_same_regular_file(&ours, &theirs);
}

bool file_open(struct output_file *file, const char *path, const char *const *others,
               size_t other_count, struct error *error)
{
    *file = (struct output_file){.path = path};
    if (!path)
        return true;
    struct stat status;
    int inherited = inherited_descriptor(path);
    bool is_new = inherited < 0 && stat(path, &status) != 0;
    file->is_stdout = inherited == fileno(output_stream());
    file->descriptor = inherited >= 0 ? fcntl(inherited, F_DUPFD_CLOEXEC, 0)
                                      : open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (file->descriptor < 0) {
        cannot_write(file, STATUS_USAGE, error);
        file->path = NULL;
        return false;
    }
    file->is_unused = is_new;
    file->is_replaceable = inherited < 0 && is_open_on(file->descriptor, path);
    for (size_t i = 0; i < other_count; i++)
        if (others[i] && file_is_same(path, others[i]))
            return fail(error, STATUS_USAGE,
                        "writing to %s would overwrite %s, which is in use; name another file",
                        path, others[i]);
    return true;
}

bool file_begin(struct output_file *file, struct error *error)
{
    bool must_empty = file->is_replaceable && !file->begun;
    file->begun = true;
    file->is_unused = false;
    return !must_empty || ftruncate(file->descriptor, 0) == 0 ||
           cannot_write(file, STATUS_BROKEN, error);
}

static bool write_all(int descriptor, const char *bytes, size_t size)
{
    for (ssize_t count; size > 0; bytes += count, size -= (size_t)count)
        if ((count = write(descriptor, bytes, size)) < 0)
            return false;
    return true;
}

bool file_append(struct output_file *file, const char *bytes, size_t size, struct error *error)
{
    if (!file->path)
        return true;
    log_clear_status();
    return file_begin(file, error) && (!file->is_stdout || output_flush(error)) &&
           (write_all(file->descriptor, bytes, size) || cannot_write(file, STATUS_BROKEN, error));
}

bool file_append_record(struct output_file *file, const json_t *record, struct error *error)
{
    if (!file->path)
        return true;
    char *line = json_dumps(record, JSON_COMPACT | JSON_REAL_PRECISION(SIGNIFICANT_DIGITS));
    size_t size = strlen(line) + 1;
    line[size - 1] = '\n';
    bool written = file_append(file, line, size, error);
    free(line);
    return written;
}

FILE *file_draft(struct output_file *file)
{
    return file->draft = alloc_stream(&file->draft_bytes, &file->draft_size);
}

/* Creates a file beside `target` with the same owner and mode, to be renamed over it. Returns -1 if
 * it cannot, or if `target` has other hard links, which a rename would leave behind. */
static int create_temporary(const struct output_file *file, const char *target,
                            char temporary[PATH_MAX])
{
    struct stat old;
    text_format(temporary, PATH_MAX, "%s.XXXXXX", target);
    int descriptor = fstat(file->descriptor, &old) == 0 && old.st_nlink == 1
                         ? mkostemp(temporary, O_CLOEXEC)
                         : -1;
    if (descriptor < 0 || (fchown(descriptor, old.st_uid, old.st_gid) == 0 &&
                           fchmod(descriptor, old.st_mode & ALLPERMS) == 0))
        return descriptor;
    close(descriptor);
    unlink(temporary);
    return -1;
}

/* Room is reserved first, where the file system can, so that a full disk spares the old content. */
static bool overwrite(const struct output_file *file)
{
    off_t size = (off_t)file->draft_size;
    return (fallocate(file->descriptor, FALLOC_FL_KEEP_SIZE, 0, size) == 0 ||
            (errno != ENOSPC && errno != EDQUOT)) &&
           lseek(file->descriptor, 0, SEEK_SET) == 0 &&
           write_all(file->descriptor, file->draft_bytes, file->draft_size) &&
           ftruncate(file->descriptor, size) == 0;
}

static bool replace(struct output_file *file)
{
    char target[PATH_MAX], temporary[PATH_MAX];
    int descriptor = realpath(file->path, target) ? create_temporary(file, target, temporary) : -1;
    if (descriptor < 0)
        return overwrite(file);
    /* Network file systems report a full disk only when the data is flushed. */
    bool written =
        write_all(descriptor, file->draft_bytes, file->draft_size) && fsync(descriptor) == 0;
    if (written && rename(temporary, target) == 0) {
        close(file->descriptor);
        file->descriptor = descriptor;
        return true;
    }
    int cause = errno;
    close(descriptor);
    unlink(temporary);
    errno = cause;
    /* A file that is mounted by itself, as into a container, cannot be renamed over. */
    return written && overwrite(file);
}

bool file_commit(struct output_file *file, struct error *error)
{
    alloc_stream_close(file->draft);
    file->draft = NULL;
    bool written = file->is_replaceable
                       ? replace(file) || cannot_write(file, STATUS_BROKEN, error)
                       : file_append(file, file->draft_bytes, file->draft_size, error);
    free(file->draft_bytes);
    if (written)
        file->is_unused = false;
    return written;
}

bool file_close(struct output_file *file, struct error *error)
{
    char target[PATH_MAX];
    if (!file->path)
        return true;
    if (file->draft) {
        alloc_stream_close(file->draft);
        free(file->draft_bytes);
    }
    if (file->is_unused && realpath(file->path, target))
        unlink(target);
    /* Network file systems report a full disk only here. */
    bool closed = close(file->descriptor) == 0 || cannot_write(file, STATUS_BROKEN, error);
    *file = (struct output_file){0};
    return closed;
}

static bool has_one_line(FILE *stream)
{
    int byte;
    rewind(stream);
    while ((byte = getc(stream)) != EOF && byte != '\n')
        continue;
    while (byte == '\n')
        byte = getc(stream);
    return byte == EOF;
}

void file_withdraw_pass(const char *path)
{
    static const char *const passes[] = {
        "<?xml *<testsuite name=\"perftest*\" failures=\"0\" errors=\"0\" *",
        "### perftest PASSED*",
        "# HELP perftest_accept_*\nperftest_accept_passed 1\n*",
        "{\"format\":1,\"kind\":\"verdict\",*\"passed\":true*",
        "{\"format\":1,\"kind\":\"comparison\",*\"passed\":true*",
    };
    struct stat status;
    char start[4096] = "";
    bool is_plain =
        inherited_descriptor(path) < 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode);
    FILE *stream = is_plain ? fopen(path, "r+e") : NULL;
    if (!stream)
        return;
    /* A verdict record that other records follow is part of a file of measurements. */
    bool is_alone =
        fread(start, 1, sizeof start - 1, stream) > 0 && (*start != '{' || has_one_line(stream));
    for (size_t i = 0; is_alone && i < COUNT_OF(passes); i++)
        if (fnmatch(passes[i], start, 0) == 0 && ftruncate(fileno(stream), 0) != 0)
            log_warning("cannot empty %s, which holds an earlier pass: %s", path, strerror(errno));
    fclose(stream);
}
