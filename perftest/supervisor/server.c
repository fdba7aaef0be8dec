/* Serves one client's plan. */
#include "supervisor/server.h"

#include "base/alloc.h"
#include "base/fields.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"
#include "output/stdout.h"
#include "supervisor/case.h"
#include "supervisor/client.h"
#include "supervisor/session.h"

#include <stdlib.h>

struct visit {
    const struct server *server;
    struct child child;
    struct side side;
    struct order order;
    struct result result;
    bool overrides_told, ending_told;
};

static void tell_overrides(struct visit *visit)
{
    const struct arguments *given = visit->server->given;
    char names[512] = "";
    for (size_t i = 0; i < given->assignment_count && !visit->overrides_told; i++) {
        const struct option_row *row = given->assignments[i].row;
        if (row->scope == SCOPE_LIMIT ||
            (row->scope == SCOPE_CASE && spec_heeds(&visit->order.spec, row) &&
             option_differs(row, &visit->server->settings->spec, &visit->order.spec)))
            TEXT_JOIN(names, ", ", option_label(row).text);
    }
    if (*names)
        log_note("the client's options win over this server's %s", names);
    visit->overrides_told |= *names != '\0';
}

static void serve_case(struct visit *visit)
{
    const struct server *server = visit->server;
    struct result *result = &visit->result;
    struct error error;
    json_t *record;
    if (!server->silent)
        tell_overrides(visit);
    if (!file_begin(server->records, &error))
        side_end(&visit->side, &error);
    result_init(result, visit->order.name, &visit->order.spec);
    case_run(&visit->side, result);

    /* The figures are the client's, so without its record this side can vouch for nothing. */
    if (!session_receive_record(&visit->side, &result->outcome, &record))
        result->outcome = visit->side.ending;
    visit->ending_told = visit->side.ended;
    if (!record)
        record = record_of_result(result, 1);
    if (!file_append_record(server->records, record, &error))
        side_end(&visit->side, &error);
    if (!server->silent)
        client_log_outcome(result);
    json_decref(record);
    result_release(result);
}

static void serve_plan(struct visit *visit, const json_t *display)
{
    const struct server *server = visit->server;
    struct assignment_list own = {server->given->assignments,
                                  server->silent ? 0 : server->given->assignment_count};
    struct error error;
    if (!server->silent && !server->records->is_stdout) {
        table_print_banner(output_stream(), json_object_get(display, "banner"),
                           !field_flag(display, "csv"));
        if (!output_flush(&error))
            side_end(&visit->side, &error);
    }
    while (session_receive_case(&visit->side, &own, &visit->order) && !visit->order.done)
        serve_case(visit);
}

enum status server_serve(const struct server *server, const struct channel *channel,
                         const char *client_address)
{
    struct visit *visit = alloc_sparse(sizeof *visit);
    struct side *side = &visit->side;
    struct child_options options = {.cpus = server->cpus, .max_memory = server->max_memory};
    struct session_start start = {.role = ROLE_SERVER,
                                  .child = &visit->child,
                                  .channel = channel,
                                  .peer_address = client_address,
                                  .timeout = server->settings->spec.timeout};
    struct error error;
    json_t *display = json_object();
    visit->server = server;
    bool ready = child_init(&visit->child, &options, &error);
    if (session_open(side, &start, display) && ready)
        serve_plan(visit, display);
    else if (!ready)
        side_end(side, &error);

    enum status status = side->ended ? side->ending.status : visit->order.status;
    if (side->ended && !visit->ending_told && !server->silent)
        command_failed(&side->ending);
    session_close(side);
    if (!child_stop(&visit->child, &error))
        status = status_worst(status, command_failed(&error));
    child_release(&visit->child);
    json_decref(display);
    free(visit);
    return status;
}
