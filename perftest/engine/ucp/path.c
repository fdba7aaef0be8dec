/* Which protocol and transports carried the payload. An endpoint's lanes only say which could. */
#include "base/alloc.h"
#include "base/fields.h"
#include "base/text.h"
#include "engine/domains.h"
#include "engine/inventory.h"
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
           !spec_is_scattered(spec, RECEIVE) && text_equal(spec->memory[SEND], HOST_MEMORY) &&
           text_equal(spec->memory[RECEIVE], HOST_MEMORY);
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

void protocol_describe_request(void *request, char info[REQUEST_INFO_MAX])
{
    ucp_request_attr_t query = {
        .field_mask = UCP_REQUEST_ATTR_FIELD_INFO_STRING | UCP_REQUEST_ATTR_FIELD_INFO_STRING_SIZE,
        .debug_string = info,
        .debug_string_size = REQUEST_INFO_MAX,
    };
    *info = '\0';
    ucp_request_query(request, &query);
}

/* In a rendezvous the receiver picks the way. If it had the sender move the data, the request was
 * given a new protocol, and tells it even when complete. */
static bool find_reply_to_receiver(const struct protocol_flow *self,
                                   char protocol[PROTOCOL_TEXT_MAX], json_t *transports)
{
    char info[REQUEST_INFO_MAX], way[PROTOCOL_TEXT_MAX];
    protocol_describe_request(self->watched_request, info);
    if (!strstr(info, " rndv_send") || !printout_request(info, way, transports))
        return false;
    text_format(protocol, PROTOCOL_TEXT_MAX, "rendezvous %s", way);
    return true;
}

static bool buffers_are_alike(const struct engine_case *run)
{
    const struct spec *spec = &run->spec;
    return spec_is_scattered(spec, SEND) == spec_is_scattered(spec, RECEIVE) &&
           (text_equal(spec->memory[SEND], spec->memory[RECEIVE]) ||
            (!run->on_gpu[SEND] && !run->on_gpu[RECEIVE]));
}

/* Without such a reply, the receiver fetched the data or asked for it in fragments. The forecast
 * then counts if it foresaw as much, and if the receiver's buffer is like ours, as it assumes. */
static void correct_forecast(const struct protocol_flow *self, char protocol[PROTOCOL_TEXT_MAX],
                             json_t *transports)
{
    json_t *forecast = json_copy(transports);
    bool fetched = strstr(protocol, "read from remote") || strstr(protocol, "from mapped");
    bool holds = buffers_are_alike(self->flow.run) && (fetched || strstr(protocol, "pipeline"));
    json_array_clear(transports);
    if (!find_reply_to_receiver(self, protocol, transports)) {
        if (!holds)
            text_copy(protocol, PROTOCOL_TEXT_MAX, "rendezvous");
        else if (fetched)
            json_array_extend(transports, forecast);
    }
    json_decref(forecast);
}

static void find_path(const struct protocol_flow *self, const char *endpoint,
                      char protocol[PROTOCOL_TEXT_MAX], json_t *transports)
{
    const struct spec *spec = self->flow.spec;
    if (!printout_request(self->request_info, protocol, transports))
        infer_from_ranges(spec, endpoint, protocol, transports);
    if (text_starts_with(protocol, "rendezvous"))
        correct_forecast(self, protocol, transports);
    /* A message that was complete at once cannot have waited for the receiver. */
    bool eager =
        test_is(spec->test, ONLY(STREAM)) || (range_label(spec->test) && !self->watched_request);
    if (!*protocol && eager && !strstr(endpoint, " tag_offload")) {
        text_copy(protocol, PROTOCOL_TEXT_MAX, "eager");
        printout_lanes(endpoint, "am", transports);
    }
}

void protocol_describe_path(struct flow *flow, json_t *path)
{
    const struct protocol_flow *self = protocol_of(flow);
    char *endpoint = print_info(self, SUBJECT_ENDPOINT),
         *context = print_info(self, SUBJECT_CONTEXT);
    char protocol[PROTOCOL_TEXT_MAX] = "";
    json_t *lanes = json_array(), *transports = json_array();
    printout_lanes(endpoint, NULL, lanes);
    if (flow_sends(flow))
        find_path(self, endpoint, protocol, transports);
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
static bool check_atomic_target(struct flow *flow, const json_t *lanes)
{
    const struct memory *target = &flow->run->memory[RECEIVE];
    if (!target->module || !memory_is_device_only(target))
        return true;
    struct error why = {STATUS_OK, ""};
    for (size_t i = 0; i < json_array_size(lanes); i++)
        if (transport_has_device_atomics(json_string_value(json_array_get(lanes, i)), target, &why))
            return true;
    if (why.status != STATUS_OK)
        return flow_fail(flow, why.status, "%s", why.text);
    char names[256];
    fields_to_text(lanes, ", ", names, sizeof names);
    return flow_fail(flow, STATUS_UNSUPPORTED,
                     "atomics on %s memory need a transport that does them natively, such as RDMA; "
                     "this endpoint has %s. A host target works: -m %s,host",
                     target->kind->name, *names ? names : "only software emulation",
                     flow->spec->memory[SEND]);
}

static bool uses_newer_protocols(void)
{
    const char *setting = getenv("UCX_PROTO_ENABLE");
    return setting ? strchr("yY1", *setting) != NULL : inventory_ucx_is_at_least(1, 16);
}

bool protocol_check_atomics(struct protocol_flow *self)
{
    struct flow *flow = &self->flow;
    char *endpoint = print_info(self, SUBJECT_ENDPOINT);
    json_t *lanes = json_array();
    printout_lanes(endpoint, "amo", lanes);
    /* The newer protocols abort or hang instead of saying so. */
    bool cannot_emulate = flow->spec->error_mode != ERROR_MODE_NONE && uses_newer_protocols();
    bool possible = check_atomic_target(flow, lanes) &&
                    (json_array_size(lanes) > 0 || !cannot_emulate ||
                     flow_fail(flow, STATUS_UNSUPPORTED,
                               "with error handling UCX cannot emulate atomics, and no transport "
                               "here has both; leave out -e, or try UCX_MM_ERROR_HANDLING=y"));
    json_decref(lanes);
    free(endpoint);
    return possible;
}
