/* One rank of an acceptance run: a supervisor that handles the requests of cluster/requests.h. */
#ifndef PERFTEST_CLUSTER_AGENT_H
#define PERFTEST_CLUSTER_AGENT_H

#include "control/channel.h"
#include "model/spec.h"

#define HEARTBEAT_SECONDS 1

struct agent_start {
    const char *listen_host;      /* "" for every interface */
    const char *coordinator_host; /* as this rank reaches it */
    double timeout;               /* for the first request */
    bool is_forked;               /* by the coordinator, which then prints all messages */
};

/* Takes over `channel`. Returns the status of the whole run, once its verdict is written. */
enum status agent_run(const struct channel *channel, const struct agent_start *start);

/* An estimate: warm-up, latency and setting up come on top of the timed run. With -n, the timed
 * run is not counted, since its length is not known. */
double agent_seconds_per_link(const struct spec *spec);

/* Either end may be blocked for a whole `timeout` while it connects. */
static inline double agent_silence_limit(double timeout)
{
    return 2 * timeout + 5 * HEARTBEAT_SECONDS;
}

#endif
