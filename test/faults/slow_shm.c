/* An LD_PRELOAD library that holds each process still for a moment, the first time that it has
 * created shared memory and before UCX can mark that for removal. SLOW_CALL is shm_open or shmget.
 * The process shows that it is there by making the file held.PID. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

static int hold(const char *call, int result)
{
    static pid_t held;
    const char *chosen = getenv("SLOW_CALL");
    char trace[32];
    if (result < 0 || !chosen || strcmp(call, chosen) != 0 || held == getpid())
        return result;
    held = getpid();
    snprintf(trace, sizeof trace, "held.%d", held);
    close(creat(trace, 0600));
    usleep(400000);
    return result;
}

int shm_open(const char *name, int flags, mode_t mode)
{
    return hold(__func__, REAL(shm_open)(name, flags, mode));
}

int shmget(key_t key, size_t size, int flags)
{
    return hold(__func__, REAL(shmget)(key, size, flags));
}
