/* An LD_PRELOAD library that counts what reaches UCX's calls, and then lets each go through.
 *
 * At exit a process appends to the file $SPY_LOG one line for each distinct call that it made:
 * the number of times, the function's name, and what was passed as NAME=VALUE words. With
 * SPY_ADDRESSES set, each distinct buffer gets a line too, with SPY_PROGRESS the calls that make
 * progress, and with SPY_FAULTS the short UCT puts and UCP puts that took a page fault.
 *
 * It can also do harm. With SPY_LOSE_WAKEUPS set, a worker's event descriptor never wakes anyone.
 * SPY_DAMAGE_SEND=N sends zeroes in place of the Nth tagged message. */
#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <ucp/api/ucp.h>
#include <uct/api/uct.h>
#include <unistd.h>

#define CALLS_MAX 1024
#define TEXT_SIZE 160

/* UCX's own definition of the function. */
#define NEXT(function) (__extension__(__typeof__(&(function))) dlsym(RTLD_NEXT, #function))

static struct call {
    char text[TEXT_SIZE];
    uint64_t count;
} calls[CALLS_MAX];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* A process has one transport's operations in use at a time. */
static uct_iface_ops_t transport;

__attribute__((format(printf, 1, 2))) static void note(const char *format, ...)
{
    char text[TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    pthread_mutex_lock(&lock);
    struct call *call = calls;
    while (call->count > 0 && strcmp(call->text, text) != 0)
        if (++call == calls + CALLS_MAX)
            abort();
    memcpy(call->text, text, sizeof text);
    call->count++;
    pthread_mutex_unlock(&lock);
}

__attribute__((destructor)) static void write_log(void)
{
    const char *path = getenv("SPY_LOG");
    int log = path ? open(path, O_WRONLY | O_CREAT | O_APPEND, 0600) : -1;
    if (log < 0)
        return;
    for (const struct call *call = calls; call < calls + CALLS_MAX && call->count > 0; call++)
        dprintf(log, "%" PRIu64 " %s\n", call->count, call->text);
    close(log);
}

static void note_address(const char *user, uint64_t address)
{
    if (getenv("SPY_ADDRESSES"))
        note("address of=%s at=%" PRIx64, user, address);
}

static long count_faults(void)
{
    struct rusage usage;
    return getenv("SPY_FAULTS") && getrusage(RUSAGE_THREAD, &usage) == 0 ? usage.ru_minflt : 0;
}

static void note_fault_since(long faults)
{
    if (count_faults() > faults)
        note("page_fault");
}

static void note_transfer(const char *function, const void *buffer, size_t count,
                          const ucp_request_param_t *parameters, const char *detail)
{
    uint32_t mask = parameters->op_attr_mask;
    bool typed = mask & UCP_OP_ATTR_FIELD_DATATYPE;
    size_t size = count, pieces = 0;
    ptrdiff_t stride = 0;
    if (typed && parameters->datatype == ucp_dt_make_iov()) {
        const ucp_dt_iov_t *list = buffer;
        for (size = 0; pieces < count; pieces++)
            size += list[pieces].length;
        stride = count > 1 ? (char *)list[1].buffer - (char *)list[0].buffer : 0;
    } else if (typed) {
        size *= parameters->datatype >> UCP_DATATYPE_SHIFT;
    }
    note("%s size=%zu pieces=%zu stride=%td memh=%d multi=%d%s", function, size, pieces, stride,
         !!(mask & UCP_OP_ATTR_FIELD_MEMH), !!(mask & UCP_OP_ATTR_FLAG_MULTI_SEND), detail);
    if (count > 0)
        note_address(function, (uintptr_t)buffer);
}

static _Thread_local unsigned in_flight;
static _Thread_local ucp_send_nbx_callback_t callback;

static void on_sent(void *request, ucs_status_t status, void *argument)
{
    in_flight--;
    callback(request, status, argument);
}

/* Returns the parameters to start the operation with; its result goes through started(). */
static ucp_request_param_t note_in_flight(const char *function, const void *buffer, size_t count,
                                          const ucp_request_param_t *parameters)
{
    char detail[32];
    ucp_request_param_t watched = *parameters;
    callback = parameters->cb.send;
    watched.cb.send = on_sent;
    snprintf(detail, sizeof detail, " in_flight=%u", ++in_flight);
    note_transfer(function, buffer, count, parameters, detail);
    return watched;
}

static ucs_status_ptr_t started(ucs_status_ptr_t request)
{
    in_flight -= !UCS_PTR_IS_PTR(request);
    return request;
}

/* Set-up */

ucs_status_t ucp_init_version(unsigned api_major_version, unsigned api_minor_version,
                              const ucp_params_t *params, const ucp_config_t *config,
                              ucp_context_h *context_p)
{
    note("ucp_init wakeup=%d", !!(params->features & UCP_FEATURE_WAKEUP));
    return NEXT(ucp_init_version)(api_major_version, api_minor_version, params, config, context_p);
}

ucs_status_t ucp_worker_create(ucp_context_h context, const ucp_worker_params_t *params,
                               ucp_worker_h *worker_p)
{
    static const char *const modes[] = {"single", "serialized", "multi"};
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    note("ucp_worker_create mode=%s cpus=%d cpu=%d", modes[params->thread_mode], CPU_COUNT(&cpus),
         sched_getcpu());
    return NEXT(ucp_worker_create)(context, params, worker_p);
}

ucs_status_t ucp_ep_create(ucp_worker_h worker, const ucp_ep_params_t *params, ucp_ep_h *ep_p)
{
    bool has_mode = params->field_mask & UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE;
    note("ucp_ep_create error_mode=%d", has_mode ? (int)params->err_mode : 0);
    return NEXT(ucp_ep_create)(worker, params, ep_p);
}

ucs_status_t ucp_mem_map(ucp_context_h context, const ucp_mem_map_params_t *params,
                         ucp_mem_h *memh_p)
{
    note("ucp_mem_map allocate=%d nonblock=%d", !!(params->flags & UCP_MEM_MAP_ALLOCATE),
         !!(params->flags & UCP_MEM_MAP_NONBLOCK));
    return NEXT(ucp_mem_map)(context, params, memh_p);
}

ucs_status_t ucp_ep_rkey_unpack(ucp_ep_h ep, const void *rkey_buffer, ucp_rkey_h *rkey_p)
{
    note("ucp_ep_rkey_unpack");
    return NEXT(ucp_ep_rkey_unpack)(ep, rkey_buffer, rkey_p);
}

unsigned ucp_worker_progress(ucp_worker_h worker)
{
    static _Thread_local unsigned (*next)(ucp_worker_h);
    if (!next)
        next = NEXT(ucp_worker_progress);
    unsigned events = next(worker);
    if (events > 0 && getenv("SPY_PROGRESS"))
        note("ucp_worker_progress events=1 cpu=%d", sched_getcpu());
    return events;
}

ucs_status_t ucp_worker_arm(ucp_worker_h worker)
{
    note("ucp_worker_arm");
    return NEXT(ucp_worker_arm)(worker);
}

ucs_status_t ucp_worker_get_efd(ucp_worker_h worker, int *fd)
{
    static _Thread_local int silent = -1;
    if (!getenv("SPY_LOSE_WAKEUPS"))
        return NEXT(ucp_worker_get_efd)(worker, fd);
    note("ucp_worker_get_efd lost=1");
    if (silent < 0)
        silent = eventfd(0, 0);
    *fd = silent;
    return UCS_OK;
}

/* UCP's operations */

ucs_status_ptr_t ucp_tag_send_nbx(ucp_ep_h ep, const void *buffer, size_t count, ucp_tag_t tag,
                                  const ucp_request_param_t *param)
{
    static const char zeroes[64];
    static _Thread_local long sent;
    const char *damaged = getenv("SPY_DAMAGE_SEND");
    if (damaged && count > 0 && count <= sizeof zeroes && ++sent == strtol(damaged, NULL, 10))
        buffer = zeroes;
    note_transfer(__func__, buffer, count, param, "");
    return NEXT(ucp_tag_send_nbx)(ep, buffer, count, tag, param);
}

ucs_status_ptr_t ucp_tag_send_sync_nbx(ucp_ep_h ep, const void *buffer, size_t count, ucp_tag_t tag,
                                       const ucp_request_param_t *param)
{
    ucp_request_param_t watched = note_in_flight(__func__, buffer, count, param);
    return started(NEXT(ucp_tag_send_sync_nbx)(ep, buffer, count, tag, &watched));
}

ucs_status_ptr_t ucp_tag_recv_nbx(ucp_worker_h worker, void *buffer, size_t count, ucp_tag_t tag,
                                  ucp_tag_t tag_mask, const ucp_request_param_t *param)
{
    note_transfer(__func__, buffer, count, param, tag_mask ? " wildcard=0" : " wildcard=1");
    return NEXT(ucp_tag_recv_nbx)(worker, buffer, count, tag, tag_mask, param);
}

ucs_status_ptr_t ucp_tag_msg_recv_nbx(ucp_worker_h worker, void *buffer, size_t count,
                                      ucp_tag_message_h message, const ucp_request_param_t *param)
{
    note_transfer(__func__, buffer, count, param, "");
    return NEXT(ucp_tag_msg_recv_nbx)(worker, buffer, count, message, param);
}

ucs_status_ptr_t ucp_stream_send_nbx(ucp_ep_h ep, const void *buffer, size_t count,
                                     const ucp_request_param_t *param)
{
    note_transfer(__func__, buffer, count, param, "");
    return NEXT(ucp_stream_send_nbx)(ep, buffer, count, param);
}

ucs_status_ptr_t ucp_stream_recv_nbx(ucp_ep_h ep, void *buffer, size_t count, size_t *length,
                                     const ucp_request_param_t *param)
{
    note_transfer(__func__, buffer, count, param, "");
    return NEXT(ucp_stream_recv_nbx)(ep, buffer, count, length, param);
}

void ucp_stream_data_release(ucp_ep_h ep, void *data)
{
    note("ucp_stream_data_release");
    NEXT(ucp_stream_data_release)(ep, data);
}

ucs_status_ptr_t ucp_am_send_nbx(ucp_ep_h ep, unsigned id, const void *header, size_t header_length,
                                 const void *buffer, size_t count, const ucp_request_param_t *param)
{
    char detail[32];
    snprintf(detail, sizeof detail, " header=%zu", header_length);
    note_transfer(__func__, buffer, count, param, detail);
    return NEXT(ucp_am_send_nbx)(ep, id, header, header_length, buffer, count, param);
}

ucs_status_ptr_t ucp_put_nbx(ucp_ep_h ep, const void *buffer, size_t count, uint64_t remote_addr,
                             ucp_rkey_h rkey, const ucp_request_param_t *param)
{
    ucp_request_param_t watched = note_in_flight(__func__, buffer, count, param);
    note_address("remote", remote_addr);
    long faults = count_faults();
    ucs_status_ptr_t request = NEXT(ucp_put_nbx)(ep, buffer, count, remote_addr, rkey, &watched);
    note_fault_since(faults);
    return started(request);
}

ucs_status_ptr_t ucp_get_nbx(ucp_ep_h ep, void *buffer, size_t count, uint64_t remote_addr,
                             ucp_rkey_h rkey, const ucp_request_param_t *param)
{
    note_transfer(__func__, buffer, count, param, "");
    return NEXT(ucp_get_nbx)(ep, buffer, count, remote_addr, rkey, param);
}

ucs_status_ptr_t ucp_ep_flush_nbx(ucp_ep_h ep, const ucp_request_param_t *param)
{
    note("ucp_ep_flush_nbx");
    return NEXT(ucp_ep_flush_nbx)(ep, param);
}

ucs_status_ptr_t ucp_atomic_op_nbx(ucp_ep_h ep, ucp_atomic_op_t opcode, const void *buffer,
                                   size_t count, uint64_t remote_addr, ucp_rkey_h rkey,
                                   const ucp_request_param_t *param)
{
    bool fetches = param->op_attr_mask & UCP_OP_ATTR_FIELD_REPLY_BUFFER;
    note_transfer(__func__, buffer, count, param,
                  opcode == UCP_ATOMIC_OP_CSWAP  ? " op=cswap"
                  : opcode == UCP_ATOMIC_OP_SWAP ? " op=swap"
                  : fetches                      ? " op=fadd"
                                                 : " op=add");
    return NEXT(ucp_atomic_op_nbx)(ep, opcode, buffer, count, remote_addr, rkey, param);
}

/* UCT's operations are inline calls through a table, so the spy goes into the table. Only those
 * that the transport takes count, since one that it has no room for is tried again. */

static ucs_status_t am_short(uct_ep_h ep, uint8_t id, uint64_t header, const void *payload,
                             unsigned length)
{
    ucs_status_t status = transport.ep_am_short(ep, id, header, payload, length);
    if (status == UCS_OK)
        note("uct_am layout=short size=%zu", sizeof header + length);
    return status;
}

static ucs_status_t am_short_iov(uct_ep_h ep, uint8_t id, const uct_iov_t *list, size_t count)
{
    ucs_status_t status = transport.ep_am_short_iov(ep, id, list, count);
    if (status == UCS_OK)
        note("uct_am layout=shortiov pieces=%zu", count);
    return status;
}

static ssize_t am_bcopy(uct_ep_h ep, uint8_t id, uct_pack_callback_t pack, void *argument,
                        unsigned flags)
{
    ssize_t size = transport.ep_am_bcopy(ep, id, pack, argument, flags);
    if (size >= 0)
        note("uct_am layout=bcopy size=%zd", size);
    return size;
}

static ucs_status_t am_zcopy(uct_ep_h ep, uint8_t id, const void *header, unsigned header_length,
                             const uct_iov_t *list, size_t count, unsigned flags,
                             uct_completion_t *completion)
{
    ucs_status_t status =
        transport.ep_am_zcopy(ep, id, header, header_length, list, count, flags, completion);
    if (status >= UCS_OK)
        note("uct_am layout=zcopy header=%u pieces=%zu first=%zu", header_length, count,
             list[0].length);
    return status;
}

static ucs_status_t put_short(uct_ep_h ep, const void *buffer, unsigned length, uint64_t address,
                              uct_rkey_t key)
{
    note("uct_put layout=short size=%u", length);
    long faults = count_faults();
    ucs_status_t status = transport.ep_put_short(ep, buffer, length, address, key);
    note_fault_since(faults);
    return status;
}

static ssize_t put_bcopy(uct_ep_h ep, uct_pack_callback_t pack, void *argument, uint64_t address,
                         uct_rkey_t key)
{
    ssize_t size = transport.ep_put_bcopy(ep, pack, argument, address, key);
    note("uct_put layout=bcopy size=%zd", size);
    return size;
}

ucs_status_t uct_iface_open(uct_md_h md, uct_worker_h worker, const uct_iface_params_t *params,
                            const uct_iface_config_t *config, uct_iface_h *iface_p)
{
    ucs_status_t status = NEXT(uct_iface_open)(md, worker, params, config, iface_p);
    /* UCP opens interfaces too, and only it asks for room in front of what they receive. */
    if (status != UCS_OK || params->open_mode != UCT_IFACE_OPEN_MODE_DEVICE ||
        params->rx_headroom > 0)
        return status;
    note("uct_iface_open name=%s/%s error_handler=%d", params->mode.device.tl_name,
         params->mode.device.dev_name, !!(params->field_mask & UCT_IFACE_PARAM_FIELD_ERR_HANDLER));
    uct_iface_ops_t *operations = &(*iface_p)->ops;
    transport = *operations;
    operations->ep_am_short = am_short;
    operations->ep_am_short_iov = am_short_iov;
    operations->ep_am_bcopy = am_bcopy;
    operations->ep_am_zcopy = am_zcopy;
    operations->ep_put_short = put_short;
    operations->ep_put_bcopy = put_bcopy;
    return status;
}

ucs_status_t ucs_async_context_create(ucs_async_mode_t mode, ucs_async_context_t **async_p)
{
    note("ucs_async_context_create mode=%s", mode == UCS_ASYNC_MODE_SIGNAL         ? "signal"
                                             : mode == UCS_ASYNC_MODE_THREAD_MUTEX ? "mutex"
                                                                                   : "spinlock");
    return NEXT(ucs_async_context_create)(mode, async_p);
}

ucs_status_t uct_iface_mem_alloc(uct_iface_h iface, size_t length, unsigned flags, const char *name,
                                 uct_allocated_memory_t *mem)
{
    if (strcmp(name, "perftest") == 0)
        note("uct_iface_mem_alloc nonblock=%d", !!(flags & UCT_MD_MEM_FLAG_NONBLOCK));
    return NEXT(uct_iface_mem_alloc)(iface, length, flags, name, mem);
}
