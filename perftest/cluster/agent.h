/* One rank of an acceptance run: a supervisor that takes orders from the coordinator on rank 0.
 *
 *   order      {"order": ...}                               answer
 *   hello                                                   {"host", "machine"}
 *   site       {"spec", "local_rank", "token", "nic"}       its address, GPU and CPUs, or a failure
 *   serve      {"task", "share", "shares", "crowded"}       {}
 *   measure    the same, and {"host", "port", "latency"}    an outcome, and the link's figures
 *   done       {"status"}
 *
 * Both ends send {"beat": true} in between. The ranks of a pair talk to each other directly, as an
 * ordinary client and server, so rank 0 carries only orders and figures. */
#ifndef PERFTEST_CLUSTER_AGENT_H
#define PERFTEST_CLUSTER_AGENT_H

#include "control/channel.h"
#include "model/spec.h"

#define HEARTBEAT_SECONDS 1

struct agent_start {
    const char *listen_host;      /* "" for every interface */
    const char *coordinator_host; /* as this rank reaches it */
    double timeout;               /* for the first order */
    bool is_forked;               /* by the coordinator, which then says all there is to say */
};

/* Takes over `channel`. Returns the status of the whole run, once its verdict is written. */
enum status agent_run(const struct channel *channel, const struct agent_start *start);

/* An estimate: warm-up, latency and setting up come on top of the timed run. */
double agent_seconds_per_link(const struct spec *spec);

/* Either end may be blocked for a whole `timeout` while it connects. */
static inline double agent_silence_limit(double timeout)
{
    return 2 * timeout + 5 * HEARTBEAT_SECONDS;
}

#endif
