/* Which protocol and transports carried the payload. An endpoint's lanes only say which could. */
#include "base/alloc.h"
#include "base/fields.h"
#include "base/text.h"
#include "engine/domains.h"
#include "engine/ucp/printout.h"
#include "engine/ucp/protocol.h"
#include "engine/uct/transport.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum subject {
    SUBJECT_ENDPOINT,
    SUBJECT_CONTEXT
};

/* The caller frees it. */
static char *print_info(const struct protocol_flow *self, enum subject subject)
{
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return alloc_string("");
    if (subject == SUBJECT_ENDPOINT)
        ucp_ep_print_info(self->endpoint, stream);
    else
        ucp_context_print_info(self->context, stream);
    fclose(stream);
    return text;
}

static const char *range_label(const struct test *test)
{
    switch (test->operation) {
    case OPERATION_TAG:
        return "tag_send";
    case OPERATION_TAG_SYNC:
        return "tag_send_sync";
    case OPERATION_STREAM:
        return "stream_send";
    case OPERATION_AM:
        return "am_send";
    default:
        return NULL;
    }
}

/* The older protocols print ranges that hold for contiguous host memory alone. */
static bool ranges_apply(const struct spec *spec)
{
    return range_label(spec->test) && !spec_is_scattered(spec, SEND) &&
           !spec_is_scattered(spec, RECEIVE) && text_equal(spec->memory[SEND], "host") &&
           text_equal(spec->memory[RECEIVE], "host");
}

static void infer_from_ranges(const struct spec *spec, const char *endpoint,
                              char protocol[PROTOCOL_TEXT_MAX], json_t *transports)
{
    uint64_t header = test_is(spec->test, ONLY(AM)) ? spec_header_size(spec) : 0;
    if (!ranges_apply(spec) ||
        !printout_range(endpoint, range_label(spec->test), spec->size.total + header, protocol))
        return;
    /* These leave a choice at run time that the printout does not show. */
    if (strstr(endpoint, " tag_offload") || getenv("UCX_RNDV_SCHEME") ||
        (text_equal(protocol, "rndv") && strstr(endpoint, " rkey_ptr")))
        return;
    if (text_equal(protocol, "rndv"))
        printout_lanes(endpoint, "rma_bw", transports);
    if (json_array_size(transports) == 0)
        printout_lanes(endpoint, text_ends_with(protocol, "short") ? "am" : "am_bw", transports);
}

void protocol_describe_path(struct flow *flow, json_t *path)
{
    const struct protocol_flow *self = protocol_of(flow);
    char *endpoint = print_info(self, SUBJECT_ENDPOINT),
         *context = print_info(self, SUBJECT_CONTEXT);
    char protocol[PROTOCOL_TEXT_MAX] = "";
    json_t *lanes = json_array(), *transports = json_array();
    printout_lanes(endpoint, NULL, lanes);
    if (flow_sends(flow) && !printout_request(self->request_info, protocol, transports))
        infer_from_ranges(flow->spec, endpoint, protocol, transports);
    if (json_array_size(transports) == 0 && json_array_size(lanes) == 1)
        json_array_extend(transports, lanes);

    field_set_text(path, "protocol", protocol);
    json_object_set_new(path, "transports", transports);
    json_object_set_new(path, "lanes", lanes);
    field_set_flag(path, "has_shared_memory",
                   strstr(context, " sysv/") || strstr(context, " posix/"));
    free(context);
    free(endpoint);
}

/* Elsewhere UCX has the target's CPU do the arithmetic, which faults on device memory. */
bool protocol_check_atomics(struct protocol_flow *self, const struct memory *target)
{
    if (!memory_is_device_only(target))
        return true;
    char *endpoint = print_info(self, SUBJECT_ENDPOINT), names[256];
    json_t *lanes = json_array();
    printout_lanes(endpoint, "amo", lanes);
    bool native = false;
    for (size_t i = 0; i < json_array_size(lanes) && !native; i++)
        native = transport_has_device_atomics(json_string_value(json_array_get(lanes, i)), target);
    fields_to_text(lanes, ", ", names, sizeof names);
    json_decref(lanes);
    free(endpoint);
    return native ||
           flow_fail(&self->flow, STATUS_UNSUPPORTED,
                     "atomics on %s memory need a transport that does them natively, "
                     "such as RDMA; this endpoint has %s. A host target works: -m %s,host",
                     target->kind->name, *names ? names : "only software emulation",
                     self->flow.spec->memory[SEND]);
}
