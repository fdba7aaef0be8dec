/* The parts of posting that are not inlined into the loops. */
#include "backend/uct/completion.h"

#include <string.h>

bool completion_fail(struct connection *conn, ucs_status_t status)
{
    return connection_fail(conn, STATUS_BROKEN, "the transfer failed: %s",
                           ucs_status_string(status));
}

static void never_called(uct_completion_t *completion)
{
    (void)completion;
}

void completion_begin_case(struct uct_connection *self)
{
    self->completion = (uct_completion_t){never_called, 1, UCS_OK};
    self->completion_limit = (int)self->conn.send_window;
    self->unacked = 0;
    self->ack_threshold = INT64_MAX;
    self->header_size = 0;
}

static ucs_status_t try_flush(struct uct_connection *self, const struct outgoing *out)
{
    return uct_ep_flush(out->endpoint, UCT_FLUSH_FLAG_LOCAL, &self->completion);
}

bool completion_flush(struct connection *conn)
{
    return wait_send(conn) && post(conn, &conn->outgoing, try_flush, true) && wait_send(conn);
}

size_t completion_pack(void *destination, void *argument)
{
    struct connection *conn = argument;
    const struct memory *memory = &conn->buffers[SEND].memory;
    if (likely(memory_is_cpu_accessible(memory)))
        memcpy(destination, conn->outgoing.source, conn->size);
    else
        connection_note(conn, memory_read(memory, destination, conn->outgoing.source, conn->size,
                                          &conn->error));
    return conn->size;
}

size_t completion_pack_ack(void *destination, void *argument)
{
    memcpy(destination, &((struct uct_connection *)argument)->unacked, sizeof(int64_t));
    return sizeof(int64_t);
}
