/* Loads the measuring library, and hands it the supervisor's requests. */
#include "measure/load.h"

#include "base/alloc.h"
#include "base/text.h"
#include "memory/loader.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define LIBRARY "measure-ucx.so"

/* UCX opens its log as it is loaded. If descriptor 1 is that file already, it is told to use that.
 */
static void *open_library(const char *path)
{
    const char *name = getenv("UCX_LOG_FILE");
    struct stat named, inherited;
    char *log = name && stat(name, &named) == 0 && fstat(STDOUT_FILENO, &inherited) == 0 &&
                        named.st_dev == inherited.st_dev && named.st_ino == inherited.st_ino
                    ? alloc_string(name)
                    : NULL;
    if (log)
        setenv("UCX_LOG_FILE", "stdout", 1);
    /* Global, since UCX's own modules and preloaded tools expect to find its symbols. */
    void *library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    if (log)
        setenv("UCX_LOG_FILE", log, 1);
    free(log);
    return library;
}

static const struct measuring *load(struct error *error)
{
    /* A build tree has it beside the program, and an install among the modules. */
    char folder[PATH_MAX], path[2 * PATH_MAX];
    loader_program_folder(folder);
    TEXT_FORMAT(path, "%s/" LIBRARY, folder);
    if (access(path, F_OK) != 0) {
        loader_module_folder(folder);
        TEXT_FORMAT(path, "%s/" LIBRARY, folder);
    }
    void *library = open_library(path);
    const struct measuring *measuring = library ? dlsym(library, "perftest_measuring") : NULL;
    if (!library && access(path, F_OK) == 0)
        error_set(error, STATUS_UNAVAILABLE,
                  "UCX cannot be loaded: %s. Install UCX 1.13 or later, or add its folder to "
                  "LD_LIBRARY_PATH",
                  dlerror());
    else if (!measuring || measuring->mailbox_size != sizeof(struct mailbox))
        error_set(error, STATUS_UNAVAILABLE,
                  "%s is missing, or belongs to another build of perftest; install it again", path);
    else
        return measuring;
    return NULL;
}

static bool next_request(int socket, unsigned char *request)
{
    ssize_t got;
    while ((got = recv(socket, request, 1, 0)) < 0 && errno == EINTR)
        continue;
    return got == 1;
}

enum status measure_load_and_serve(int socket, void *shared)
{
    struct mailbox *mailbox = shared;
    struct error error;
    const struct measuring *measuring = load(&error);
    if (measuring)
        measuring->start(mailbox);
    for (unsigned char request; next_request(socket, &request);) {
        if (measuring && measuring->handle(request, &error))
            error.status = STATUS_OK;
        mailbox->outcome = error;
        send(socket, &request, 1, MSG_NOSIGNAL);
    }
    if (measuring)
        measuring->stop();
    return STATUS_OK;
}
