/* What the engine asks of a backend. */
#ifndef PERFTEST_ENGINE_BACKEND_H
#define PERFTEST_ENGINE_BACKEND_H

#include "engine/connection.h"

/* Functions that take a connection run on its thread, and put their errors in it. A backend that
 * has no peer to reach needs only check_caps, pack_address, end_case, flush and report_path.
 * Without `map` modules allocate all buffers, and without `progress` the threads sleep between
 * jobs. */
struct backend {
    size_t connection_size; /* of a struct that starts with struct connection */

    /* These four are optional. Tests of one kind can share a context, which their threads share. */
    unsigned (*context_kind)(const struct spec *spec);
    bool (*open)(const struct engine_case *run, void **context, struct error *error);
    void (*close)(void *context);
    /* Outside any case: fails as a case on this memory would. */
    bool (*try_memory)(const struct memory *memory, struct error *error);

    bool (*open_connection)(struct connection *conn, void *context);
    void (*close_connection)(struct connection *conn);
    /* Refuses what the transport cannot do, or else picks the connection's operations. */
    bool (*check_caps)(struct connection *conn);
    /* Registers a buffer, allocating it first if `from_ucx`. */
    bool (*map)(struct connection *conn, enum direction direction);
    void (*unmap)(struct connection *conn, enum direction direction);
    /* Points the operations at the buffers, and packs what the peer needs to reach them. */
    bool (*pack_address)(struct connection *conn, struct thread_address *address);
    bool (*connect)(struct connection *conn, const struct thread_address *peer);
    /* Where the transport has mapped the peer's buffer into this process, or NULL; optional. */
    const void *(*find_mapped_peer_buffer)(struct connection *conn);
    /* Drops what belongs to this case alone, such as the peer's key. */
    void (*end_case)(struct connection *conn);

    bool (*flush)(struct connection *conn);
    unsigned (*progress)(struct connection *conn);
    /* Called in long waits. Returns true if it slept. */
    bool (*idle)(struct connection *conn);

    /* Starts or stops the progress thread, if the case has one; optional. While that runs,
     * `progress` only takes over what it has completed. */
    void (*run_progress_thread)(struct connection *conn, bool runs);

    /* A trace starts a phase before its messages, since a passive target may serve them early.
     * `watch_next_send` is optional. */
    void (*start_trace)(const struct connection *conn);
    void (*watch_next_send)(struct connection *conn);
    void (*report_path)(struct connection *conn, struct path_report *report);
};

#endif
