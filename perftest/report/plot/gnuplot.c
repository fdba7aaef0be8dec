/* Finds gnuplot, feeds it a script and collects the image, within a time limit. */
#include "report/plot/gnuplot.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"
#include "base/units.h"
#include "model/values.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct job {
    const char *program, *script;
};

/* The script is a file in memory: unlike a pipe it never fills, and gnuplot stops at its first
 * error. -d keeps the user's start-up files out of the picture. */
static enum status become_gnuplot(int socket, void *argument)
{
    const struct job *job = argument;
    /* The script is UTF-8, about which gnuplot complains in any other locale. */
    setenv("LC_ALL", "C.UTF-8", 1);
    int script = memfd_create("script", 0);
    if (script >= 0 && dprintf(script, "%s", job->script) >= 0 && lseek(script, 0, SEEK_SET) == 0 &&
        dup2(script, STDIN_FILENO) >= 0 && dup2(socket, STDOUT_FILENO) >= 0)
        execl(job->program, job->program, "-d", "/dev/stdin", (char *)NULL);
    log_error("cannot start %s: %s", job->program, strerror(errno));
    return STATUS_BROKEN;
}

static bool collect(int socket, double patience, FILE *stream, struct error *error)
{
    const int glance_milliseconds = 100;
    for (double deadline = clock_seconds() + patience; clock_seconds() < deadline;) {
        char bytes[1 << 16];
        if (!process_check_interruption(error))
            return false;
        if (poll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, glance_milliseconds) <= 0)
            continue;
        ssize_t count = read(socket, bytes, sizeof bytes);
        if (count == 0)
            return true;
        if (count > 0)
            fwrite(bytes, 1, (size_t)count, stream);
        else if (errno != EINTR)
            return fail(error, STATUS_BROKEN, "cannot read from gnuplot: %s", strerror(errno));
    }
    return fail(error, STATUS_BROKEN, "gnuplot did not finish within %s; raise --timeout",
                units_seconds(patience).text);
}

char *gnuplot_run(const struct gnuplot *gnuplot, const char *script, size_t *length,
                  struct error *error)
{
    struct child child;
    struct error ending;
    if (!process_fork(become_gnuplot, &(struct job){gnuplot->program, script}, &child, error))
        return NULL;
    char *output;
    FILE *stream = alloc_stream(&output, length);
    bool ok = collect(child.socket, gnuplot->patience, stream, error);
    alloc_stream_close(stream);
    close(child.socket);
    if (!process_reap(&child, ok ? gnuplot->patience : 0, &ending) && ok)
        ok = fail(error, STATUS_BROKEN, "%s %s", gnuplot->program, ending.text);
    if (ok && *length == 0)
        ok = fail(error, STATUS_BROKEN, "%s wrote nothing", gnuplot->program);
    if (ok)
        return output;
    free(output);
    return NULL;
}

static bool search_path(struct gnuplot *gnuplot)
{
    const char *path = getenv("PATH");
    char *folders = alloc_string(path ? path : "/usr/bin:/bin"), *rest = folders;
    bool found = false;
    for (const char *folder; !found && (folder = value_next_part(&rest, ':'));) {
        struct stat status;
        TEXT_FORMAT(gnuplot->program, "%s/gnuplot", *folder ? folder : ".");
        found = stat(gnuplot->program, &status) == 0 && S_ISREG(status.st_mode) &&
                access(gnuplot->program, X_OK) == 0;
    }
    free(folders);
    return found;
}

bool gnuplot_find(struct gnuplot *gnuplot, const char *terminal, double patience,
                  struct error *error)
{
    gnuplot->patience = patience;
    if (!search_path(gnuplot))
        return fail(error, STATUS_UNAVAILABLE,
                    "gnuplot is not in PATH; install it (gnuplot-nox in Debian and Ubuntu), or "
                    "name a .gp file with -o and draw that elsewhere");
    size_t length;
    char word[OPTION_WORD_SIZE];
    char *terminals =
        gnuplot_run(gnuplot, "set print '-'\nprint ' '.GPVAL_TERMINALS.' '\n", &length, error);
    if (!terminals)
        return false;
    TEXT_FORMAT(word, " %s ", terminal);
    bool found = strstr(terminals, word);
    free(terminals);
    return found || fail(error, STATUS_UNAVAILABLE,
                         "%s was built without its %s terminal; choose another ending for -o",
                         gnuplot->program, terminal);
}
