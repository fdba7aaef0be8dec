/* Describes a transfer to UCX as two lists. */
#include "backend/ucp/sgl.h"

#include "backend/ucx/compat.h"
#include "backend/ucx/configuration.h"
#include "backend/ucx/resources.h"
#include "base/alloc.h"

#include <stdlib.h>

/* UCX wants an entry for each block, though all are alike. */
struct sgl_lists {
    size_t *lengths;
    ucp_mem_h *registrations;
    ucp_rkey_h *keys;
};

bool sgl_check_caps(struct connection *conn)
{
    return !conn->spec->sgl || (compat_has_sgl() && configuration_has_newer_protocols()) ||
           connection_fail(conn, STATUS_UNSUPPORTED,
                           "--sgl needs UCX 1.22 or later with UCX_PROTO_ENABLE=y, and a build "
                           "against its headers; perftest was built against %d.%d, and runs on %s",
                           UCP_API_MAJOR, UCP_API_MINOR, ucx_version());
}

void sgl_begin_case(struct ucp_connection *self)
{
    const struct connection *conn = &self->conn;
    uint64_t count = conn->spec->blocks;
    if (!conn->spec->sgl)
        return;
    self->sgl = alloc_bytes(sizeof *self->sgl);
    *self->sgl = (struct sgl_lists){alloc_resize(NULL, count, sizeof(size_t)),
                                    alloc_resize(NULL, count, sizeof(void *)),
                                    alloc_resize(NULL, count, sizeof(void *))};
    for (uint64_t i = 0; i < count; i++) {
        self->sgl->lengths[i] = conn->size;
        self->sgl->registrations[i] = self->registrations[SEND];
        self->sgl->keys[i] = conn->outgoing.key.handle;
    }
}

void sgl_end_case(struct ucp_connection *self)
{
    if (self->sgl) {
        free(self->sgl->lengths);
        free(self->sgl->registrations);
        free(self->sgl->keys);
    }
    free(self->sgl);
    self->sgl = NULL;
}

ucs_status_ptr_t sgl_put(struct ucp_connection *self, const struct transfer *transfer)
{
#ifdef ucp_dt_make_sgl
    const ucp_dt_local_sgl_t local = {
        .field_mask = UCP_DT_LOCAL_SGL_FIELD_BUFFERS | UCP_DT_LOCAL_SGL_FIELD_LENGTHS |
                      UCP_DT_LOCAL_SGL_FIELD_MEMHS,
        .buffers = transfer->local,
        .lengths = self->sgl->lengths,
        .memhs = self->sgl->registrations,
    };
    const ucp_dt_remote_sgl_t remote = {
        .field_mask = UCP_DT_REMOTE_SGL_FIELD_REMOTE_ADDRS | UCP_DT_REMOTE_SGL_FIELD_LENGTHS |
                      UCP_DT_REMOTE_SGL_FIELD_RKEYS,
        .remote_addrs = transfer->remote,
        .lengths = self->sgl->lengths,
        .rkeys = self->sgl->keys,
    };
    ucp_request_param_t parameters = self->send_parameters;
    parameters.op_attr_mask &= ~UCP_OP_ATTR_FIELD_MEMH;
    parameters.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_REMOTE_DATATYPE |
                               UCP_OP_ATTR_FIELD_REMOTE | UCP_OP_ATTR_FIELD_REMOTE_COUNT;
    parameters.datatype = parameters.remote_datatype = ucp_dt_make_sgl();
    parameters.remote = &remote;
    parameters.remote_count = self->conn.spec->blocks;
    return ucp_put_nbx(self->endpoint, &local, parameters.remote_count, UCP_REMOTE_ADDR_INVALID,
                       UCP_RKEY_INVALID, &parameters);
#else
    (void)self;
    (void)transfer;
    return UCS_STATUS_PTR(UCS_ERR_UNSUPPORTED);
#endif
}
