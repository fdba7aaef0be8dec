/* The parts of posting that are not inlined into the loops. */
#include "backend/uct/completion.h"

#include <string.h>

bool posting_fail(struct flow *flow, ucs_status_t status)
{
    return flow_fail(flow, STATUS_BROKEN, "the transfer failed: %s", ucs_status_string(status));
}

static void never_called(uct_completion_t *completion)
{
    (void)completion;
}

void posting_begin_case(struct transport_flow *self)
{
    self->completion = (uct_completion_t){never_called, 1, UCS_OK};
    self->completion_limit = (int)self->flow.send_window;
    self->owed = 0;
    self->confirm_at = INT64_MAX;
    self->header_size = 0;
}

unsigned posting_progress(struct flow *flow)
{
    return progress(flow);
}

static ucs_status_t try_flush(struct transport_flow *self, const struct outgoing *out)
{
    return uct_ep_flush(out->endpoint, UCT_FLUSH_FLAG_LOCAL, &self->completion);
}

bool posting_flush(struct flow *flow)
{
    return settle(flow) && post(flow, &flow->outgoing, try_flush, true) && settle(flow);
}

size_t posting_pack(void *destination, void *argument)
{
    struct flow *flow = argument;
    const struct memory *memory = &flow->regions[SEND].memory;
    if (likely(memory_is_cpu_accessible(memory)))
        memcpy(destination, flow->outgoing.source, flow->size);
    else
        flow_adopt(flow, memory_read(memory, destination, flow->outgoing.source, flow->size,
                                     &flow->error));
    return flow->size;
}

size_t posting_pack_owed(void *destination, void *argument)
{
    memcpy(destination, &((struct transport_flow *)argument)->owed, sizeof(int64_t));
    return sizeof(int64_t);
}
