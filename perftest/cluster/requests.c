/* A table for each request and answer. */
#include "cluster/requests.h"

#include "base/fields.h"
#include "control/messages.h"

#define COUNT(member) WIRE_COUNT(struct request, member)
#define FLAG(member) WIRE_FLAG(struct request, member)
#define TASK COUNT(task), COUNT(share), COUNT(shares), FLAG(oversubscribed)

static const struct wire_member *const request_wire[REQUEST_KIND_COUNT] = {
    [REQUEST_PLACE] = WIRE_TABLE(WIRE_JSON(struct request, spec), COUNT(local_rank),
                                 WIRE_TEXT(struct request, token), FLAG(nearest_nic)),
    [REQUEST_SERVE] = WIRE_TABLE(TASK),
    [REQUEST_MEASURE] = WIRE_TABLE(TASK, WIRE_TEXT(struct request, host), COUNT(port),
                                   WIRE_TEXT(struct request, pci), FLAG(with_latency)),
    [REQUEST_SHUT_DOWN] = WIRE_TABLE(WIRE_STATUS(struct request, status)),
};

#define TEXT(member) WIRE_TEXT(struct answer, member)
#define NUMBER(member) WIRE_NUMBER(struct answer, member)
#define PLACE(member) WIRE_COUNT(struct answer, place.member)

static const struct wire_member *const answer_wire[REQUEST_KIND_COUNT] = {
    [REQUEST_HELLO] = WIRE_TABLE(TEXT(host), TEXT(machine)),
    [REQUEST_PLACE] =
        WIRE_TABLE(WIRE_COUNT(struct answer, port), PLACE(gpu_count), PLACE(cpu_count),
                   TEXT(place.pci), TEXT(place.nic), TEXT(place.cpus.text)),
    [REQUEST_MEASURE] = WIRE_TABLE(WIRE_STRUCT(struct answer, path, path_wire),
                                   NUMBER(bytes_per_second), NUMBER(latency)),
};

json_t *request_encode(const struct request *request)
{
    json_t *frame = wire_encode(request_wire[request->kind], request);
    field_set_count(frame, "request", request->kind);
    return frame;
}

bool request_decode(const json_t *frame, struct request *request, struct error *error)
{
    uint64_t kind = field_count(frame, "request");
    *request = (struct request){.kind = (enum request_kind)kind};
    if (!json_object_get(frame, "request") || kind >= REQUEST_KIND_COUNT)
        return fail(error, STATUS_BROKEN, "sent an unknown request");
    return wire_decode(request_wire[kind], frame, request, error);
}

json_t *answer_encode(enum request_kind kind, const struct error *outcome,
                      const struct answer *answer)
{
    json_t *frame = wire_encode(answer_wire[kind], answer);
    field_set_outcome(frame, outcome);
    return frame;
}

bool answer_decode(enum request_kind kind, const json_t *frame, struct answer *answer,
                   struct error *error)
{
    return field_outcome(frame, error) && wire_decode(answer_wire[kind], frame, answer, error);
}
