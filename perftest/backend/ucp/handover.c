/* Two lists take turns, so the lock is never held across a call into UCX. */
#include "backend/ucp/handover.h"

#include "base/alloc.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>

/* Of a request, or else of an active message. */
struct queued_callback {
    ucp_send_nbx_callback_t on_request;
    void *request, *argument;
    ucs_status_t status;

    ucp_am_recv_callback_t on_message;
    void *header, *data;
    size_t header_size, size;
    ucp_am_recv_param_t details;
};

void handover_init(struct handover *handover, struct ucp_connection *owner)
{
    *handover = (struct handover){.owner = owner};
    pthread_mutex_init(&handover->lock, NULL);
}

void handover_release(struct handover *handover)
{
    pthread_mutex_destroy(&handover->lock);
    free(handover->queued.items);
    free(handover->taken.items);
}

/* The owner sets its flag and then looks for news, so one of the two sees the other's change. */
void handover_announce(struct handover *handover, unsigned events)
{
    unsigned news = events > 0 ? ++handover->news : handover->news;
    if (news == handover->news_told)
        return;
    handover->news_told = news;
    if (handover->owner_sleeps && atomic_exchange(&handover->owner_sleeps, false))
        eventfd_write(handover->owner->conn.wakeup_fd, 1);
}

void handover_await(struct handover *handover, int milliseconds)
{
    struct pollfd watched = {handover->owner->conn.wakeup_fd, POLLIN, 0};
    handover->owner_sleeps = true;
    if (handover->news == handover->news_seen && poll(&watched, 1, milliseconds) > 0)
        eventfd_read(watched.fd, &(eventfd_t){0});
    handover->owner_sleeps = false;
}

static void enqueue(struct handover *handover, const struct queued_callback *callback)
{
    struct callback_list *list = &handover->queued;
    pthread_mutex_lock(&handover->lock);
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 64;
        list->items = alloc_resize(list->items, list->capacity, sizeof *list->items);
    }
    list->items[list->count++] = *callback;
    pthread_mutex_unlock(&handover->lock);
    handover->news++;
}

void handover_request(struct handover *handover, ucp_send_nbx_callback_t callback, void *request,
                      ucs_status_t status, void *argument)
{
    enqueue(handover, &(struct queued_callback){.on_request = callback,
                                                .request = request,
                                                .argument = argument,
                                                .status = status});
}

static bool is_rendezvous(const struct queued_callback *message)
{
    return message->details.recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV;
}

/* UCX keeps a message's data for us, but not its header, which only the payload check reads. */
static ucs_status_t enqueue_message(void *argument, const void *header, size_t header_size,
                                    void *data, size_t size, const ucp_am_recv_param_t *details)
{
    const struct queued_handler *handler = argument;
    struct queued_callback message = {.on_message = handler->callback,
                                      .data = data,
                                      .header_size = header_size,
                                      .size = size,
                                      .details = *details};
    if (header_size > 0 && handler->handover->owner->conn.checking)
        message.header = memcpy(alloc_bytes(header_size), header, header_size);
    enqueue(handler->handover, &message);
    return size > 0 || is_rendezvous(&message) ? UCS_INPROGRESS : UCS_OK;
}

void handover_wrap_handler(struct handover *handover, ucp_am_handler_param_t *parameters)
{
    handover->handlers[parameters->id] = (struct queued_handler){handover, parameters->cb};
    parameters->flags |= UCP_AM_FLAG_PERSISTENT_DATA;
    parameters->cb = enqueue_message;
    parameters->arg = &handover->handlers[parameters->id];
}

static void run(struct ucp_connection *owner, const struct queued_callback *queued)
{
    if (queued->on_request) {
        queued->on_request(queued->request, queued->status, queued->argument);
        return;
    }
    queued->on_message(owner, queued->header, queued->header_size, queued->data, queued->size,
                       &queued->details);
    if (queued->size > 0 && !is_rendezvous(queued))
        ucp_am_data_release(owner->worker, queued->data);
    free(queued->header);
}

bool handover_take(struct handover *handover)
{
    unsigned news = handover->news;
    if (news == handover->news_seen)
        return false;
    handover->news_seen = news;
    pthread_mutex_lock(&handover->lock);
    struct callback_list list = handover->queued;
    handover->queued = handover->taken;
    pthread_mutex_unlock(&handover->lock);
    for (size_t i = 0; i < list.count; i++)
        run(handover->owner, &list.items[i]);
    list.count = 0;
    handover->taken = list;
    return true;
}
