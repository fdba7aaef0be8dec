/* An LD_PRELOAD library that plants a slowdown in `perftest --local`: it stretches the time from
 * one tag send of the client to the next by the fraction STRETCH, such as 0.1.
 *
 * Give the baseline the same library with STRETCH=0, so that both pay for reading the clock. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <ucp/api/ucp.h>

/* A longer gap is a pause between slices, and no part of the work. */
#define LONGEST_GAP_NANOSECONDS 200e3
/* The client forks its measuring process; the server's is one fork further down. If both sides of a
 * ping-pong waited, each would also stretch the other's wait. */
#define CLIENT_DEPTH 1

static double stretch;
static int depth;

static void count_fork(void)
{
    depth++;
}

__attribute__((constructor)) static void start(void)
{
    const char *text = getenv("STRETCH");
    stretch = text ? strtod(text, NULL) : 0;
    pthread_atfork(NULL, NULL, count_fork);
}

static int64_t nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* A wait can be shorter than a reading of the clock, so what is overpaid is carried over. */
static void wait_for_share(void)
{
    static int64_t last;
    static double owed;
    int64_t arrival = nanoseconds(), now = arrival;
    if ((double)(arrival - last) < LONGEST_GAP_NANOSECONDS)
        owed += stretch * (double)(arrival - last);
    while ((double)(now - arrival) < owed)
        now = nanoseconds();
    owed = (double)(now - arrival) < LONGEST_GAP_NANOSECONDS ? owed - (double)(now - arrival) : 0;
    last = now;
}

ucs_status_ptr_t ucp_tag_send_nbx(ucp_ep_h ep, const void *buffer, size_t count, ucp_tag_t tag,
                                  const ucp_request_param_t *param)
{
    static __typeof__(&ucp_tag_send_nbx) real;
    if (!real)
        real = (__typeof__(real))dlsym(RTLD_NEXT, "ucp_tag_send_nbx");
    if (depth == CLIENT_DEPTH)
        wait_for_share();
    return real(ep, buffer, count, tag, param);
}
