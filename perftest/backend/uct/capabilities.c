/* Refuses, before any traffic, what a transport cannot do, and names the layouts that it can. */
#include "backend/uct/backend.h"
#include "base/text.h"

#include <inttypes.h>

#define SHORT_HEADER_SIZE 8

struct layout_limits {
    bool offered;
    uint64_t least, most;
    size_t pieces; /* 0: the layout takes the message as one */
};

static struct layout_limits limits_of(const uct_iface_attr_t *attributes, enum operation operation,
                                      enum uct_layout layout)
{
    const __typeof__(attributes->cap) *cap = &attributes->cap;
    const uint64_t flags = cap->flags;
    const struct layout_limits message[LAYOUT_COUNT] = {
        [LAYOUT_SHORT] = {flags & UCT_IFACE_FLAG_AM_SHORT, SHORT_HEADER_SIZE, cap->am.max_short, 0},
        [LAYOUT_SHORT_IOV] = {flags & UCT_IFACE_FLAG_AM_SHORT, 0, cap->am.max_short, SIZE_MAX},
        [LAYOUT_BCOPY] = {flags & UCT_IFACE_FLAG_AM_BCOPY, 0, cap->am.max_bcopy, 0},
        [LAYOUT_ZCOPY] = {flags & UCT_IFACE_FLAG_AM_ZCOPY, cap->am.min_zcopy, cap->am.max_zcopy,
                          cap->am.max_iov},
    };
    const struct layout_limits put[LAYOUT_COUNT] = {
        [LAYOUT_SHORT] = {flags & UCT_IFACE_FLAG_PUT_SHORT, 0, cap->put.max_short, 0},
        [LAYOUT_BCOPY] = {flags & UCT_IFACE_FLAG_PUT_BCOPY, 0, cap->put.max_bcopy, 0},
        [LAYOUT_ZCOPY] = {flags & UCT_IFACE_FLAG_PUT_ZCOPY, cap->put.min_zcopy, cap->put.max_zcopy,
                          cap->put.max_iov},
    };
    const struct layout_limits get[LAYOUT_COUNT] = {
        [LAYOUT_SHORT] = {flags & UCT_IFACE_FLAG_GET_SHORT, 0, cap->get.max_short, 0},
        [LAYOUT_BCOPY] = {flags & UCT_IFACE_FLAG_GET_BCOPY, 0, cap->get.max_bcopy, 0},
        [LAYOUT_ZCOPY] = {flags & UCT_IFACE_FLAG_GET_ZCOPY, cap->get.min_zcopy, cap->get.max_zcopy,
                          cap->get.max_iov},
    };
    return (operation == OPERATION_AM ? message : operation == OPERATION_PUT ? put : get)[layout];
}

uint64_t uct_backend_header_size(const struct spec *spec, enum uct_layout layout)
{
    if (spec->test->operation != OPERATION_AM || layout == LAYOUT_BCOPY ||
        layout == LAYOUT_SHORT_IOV)
        return 0;
    uint64_t size = spec_header_size(spec);
    return spec->header == OPTION_UNSET && layout == LAYOUT_ZCOPY && size > spec->size.total
               ? spec->size.total
               : size;
}

static bool check_header(const struct uct_connection *self, enum uct_layout layout,
                         struct error *why)
{
    const struct spec *spec = self->conn.spec;
    uint64_t header = uct_backend_header_size(spec, layout);
    size_t most = self->iface.attributes.cap.am.max_hdr;
    if (spec->test->operation != OPERATION_AM)
        return true;
    if (layout == LAYOUT_SHORT && header != SHORT_HEADER_SIZE)
        return fail(why, STATUS_UNSUPPORTED, "has a header of exactly %d bytes", SHORT_HEADER_SIZE);
    if (layout == LAYOUT_ZCOPY && (header > most || header > spec->size.pieces[0]))
        return fail(why, STATUS_UNSUPPORTED,
                    "takes a header of at most %zu bytes, out of the first piece of -s", most);
    return true;
}

/* Short operations and headers are read by the CPU, unless the transport is a GPU's own. */
static bool check_cpu_access(const struct uct_connection *self, enum uct_layout layout,
                             struct error *why)
{
    const struct memory *memory = &self->conn.run->memory[SEND];
    const struct spec *spec = self->conn.spec;
    if (!memory->module || !memory_is_device_only(memory))
        return true;
    if (uct_backend_header_size(spec, layout) > 0)
        return fail(why, STATUS_UNSUPPORTED, "cannot take its header from %s memory (try -H 0)",
                    memory->kind->name);
    bool is_short = layout == LAYOUT_SHORT || layout == LAYOUT_SHORT_IOV;
    bool unpacks = layout == LAYOUT_BCOPY && spec->test->operation == OPERATION_GET;
    return (!unpacks && (!is_short || text_starts_with(spec->transport, "cuda"))) ||
           fail(why, STATUS_UNSUPPORTED,
                "needs a local buffer that the CPU can reach, not %s memory (try -m host,%s)",
                memory->kind->name, spec->memory[RECEIVE]);
}

static bool layout_fits(const struct uct_connection *self, enum uct_layout layout,
                        struct error *why)
{
    const struct spec *spec = self->conn.spec;
    struct layout_limits limits = limits_of(&self->iface.attributes, spec->test->operation, layout);
    const struct memory *local = &self->conn.run->memory[SEND];
    uint64_t size = spec->size.total;
    if (!limits.offered || limits.most == 0)
        return fail(why, STATUS_UNSUPPORTED, "is not offered");
    if (size > limits.most)
        return fail(why, STATUS_UNSUPPORTED, "takes at most %" PRIu64 " bytes, not %" PRIu64,
                    limits.most, size);
    if (size < limits.least)
        return fail(why, STATUS_UNSUPPORTED, "takes at least %" PRIu64 " bytes, not %" PRIu64,
                    limits.least, size);
    if (limits.pieces && spec->size.piece_count > limits.pieces)
        return fail(why, STATUS_UNSUPPORTED, "takes at most %zu pieces, not %zu", limits.pieces,
                    spec->size.piece_count);
    if (layout == LAYOUT_ZCOPY && local->module && !domain_takes(&self->iface.domain, local))
        return fail(why, STATUS_UNSUPPORTED, "does not take %s memory", local->kind->name);
    return check_header(self, layout, why) && check_cpu_access(self, layout, why);
}

static bool check_layout(struct uct_connection *self)
{
    const struct spec *spec = self->conn.spec;
    struct error why, ignored;
    if (layout_fits(self, spec->layout.uct, &why))
        return true;
    char working[64] = "";
    for (int layout = 0; layout < LAYOUT_COUNT; layout++)
        if (layout_fits(self, layout, &ignored))
            TEXT_JOIN(working, " or ", uct_layout_names[layout]);
    return connection_fail(&self->conn, STATUS_UNSUPPORTED,
                           "on %s/%s, %s with -D %s %s; %s%s would work", spec->transport,
                           spec->device, spec->test->name, uct_layout_names[spec->layout.uct],
                           why.text, *working ? "-D " : "no layout", working);
}

static bool check_atomic(struct uct_connection *self)
{
    const struct spec *spec = self->conn.spec;
    const __typeof__(self->iface.attributes.cap) *cap = &self->iface.attributes.cap;
    const __typeof__(cap->atomic64) *atomics =
        spec->size.total == 4 ? &cap->atomic32 : &cap->atomic64;
    uct_atomic_op_t opcode = test_is(spec->test, ONLY(CSWAP))  ? UCT_ATOMIC_OP_CSWAP
                             : test_is(spec->test, ONLY(SWAP)) ? UCT_ATOMIC_OP_SWAP
                                                               : UCT_ATOMIC_OP_ADD;
    uint64_t offered = test_is(spec->test, ONLY(ADD)) ? atomics->op_flags : atomics->fop_flags;
    if (!(offered & UCS_BIT(opcode)))
        return connection_fail(&self->conn, STATUS_UNSUPPORTED,
                               "%s/%s does not offer %s on %" PRIu64 " bytes", spec->transport,
                               spec->device, spec->test->name, spec->size.total);

    /* The CPU stores a fetched value, and updates the target unless the device does the sum. */
    for (int direction = SEND; direction <= RECEIVE; direction++) {
        const struct memory *memory = &self->conn.run->memory[direction];
        bool by_cpu = direction == SEND ? !test_is(spec->test, ONLY(ADD))
                                        : !(cap->flags & UCT_IFACE_FLAG_ATOMIC_DEVICE);
        if (memory->module && by_cpu && memory_is_device_only(memory))
            return connection_fail(&self->conn, STATUS_UNSUPPORTED,
                                   "%s/%s cannot do atomics natively on %s memory", spec->transport,
                                   spec->device, memory->kind->name);
    }
    return true;
}

/* The CPU copies a short operation's local buffer, so the transport need not know that memory.
 * This is the only way to use gdr_copy, which takes nothing but a GPU's. */
static bool is_copied_by_cpu(const struct uct_connection *self, enum direction direction)
{
    const struct test *test = self->conn.spec->test;
    return direction == SEND && memory_is_host_class(&self->conn.run->memory[SEND]) &&
           !test_is(test, ALL_ATOMIC) &&
           limits_of(&self->iface.attributes, test->operation, LAYOUT_SHORT).offered;
}

static bool check_memory(struct uct_connection *self, enum direction direction)
{
    struct connection *conn = &self->conn;
    const struct memory *memory = &conn->run->memory[direction];
    if (!memory_is_host_class(memory) && !domains_have_device(memory->vendor)) {
        domains_explain_missing(memory, &conn->error);
        return connection_note(conn, false);
    }
    if (domain_takes(&self->iface.domain, memory) || is_copied_by_cpu(self, direction))
        return true;
    connection_set_error(conn, STATUS_UNSUPPORTED, "%s/%s does not take %s memory; see -m",
                         conn->spec->transport, conn->spec->device, memory->kind->name);
    domain_explain_no_gpudirect(&self->iface.domain, memory, &conn->error);
    return false;
}

bool uct_backend_check_caps(struct uct_connection *self)
{
    struct connection *conn = &self->conn;
    if (conn->spec->error_mode == ERROR_MODE_FAILOVER)
        return connection_fail(conn, STATUS_UNAVAILABLE,
                               "failover needs several transports, so only UCP tests have it");
    for (int direction = SEND; direction <= RECEIVE; direction++)
        if (conn->run->memory[direction].module && !check_memory(self, direction))
            return false;
    return test_is(conn->spec->test, ALL_ATOMIC) ? check_atomic(self) : check_layout(self);
}
