/* A contrast that is refused or fails is left off the ladder, and changes no outcome. */
#include "supervisor/explain.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "hardware/nic.h"
#include "supervisor/case.h"
#include "supervisor/session.h"

#include <math.h>
#include <stdlib.h>

#define EXPLAIN_SECONDS 10
#define LEAST_MESSAGES 6

struct contrast_run {
    struct spec specs[2]; /* by role */
    struct result result;
    double deadline, longest;
};

static bool measure_contrast(struct side *side, struct contrast_run *run)
{
    struct error ignored;
    double started = clock_seconds();
    /* The next is started only if one twice as long as the longest so far would end in time. */
    if (started + 2 * run->longest > run->deadline ||
        !spec_validate(&run->specs[ROLE_CLIENT], &ignored) ||
        !spec_check_fit(&run->specs[ROLE_CLIENT], &ignored))
        return false;
    result_init(&run->result, "", &run->specs[ROLE_CLIENT]);
    session_announce_contrast(side, &run->specs[ROLE_SERVER]);
    case_run(side, &run->result);
    run->longest = fmax(run->longest, clock_seconds() - started);
    return run->result.outcome.status == STATUS_OK && run->result.measured;
}

static void find_fastest_port(struct ceiling *fastest)
{
    struct port *ports;
    for (size_t i = 0, count = ports_read(&ports); i < count; i++) {
        struct nic nic;
        if (ports[i].down || !nic_read(ports[i].name, &nic) ||
            nic.bytes_per_second <= fastest->bytes_per_second)
            continue;
        fastest->bytes_per_second = nic.bytes_per_second;
        TEXT_COPY(fastest->device, nic.name);
        TEXT_FORMAT(fastest->state, "runs at %s", nic.rate);
    }
    free(ports);
}

static bool can_explain(const struct result *result)
{
    const struct test *test = result->spec->test;
    if (!result->measured || result->interrupted)
        return false;
    if (test_backend(test)->has_contrasts && !test_is(test, ALL_ATOMIC | ALL_COMPOUND))
        return true;
    log_note("--explain is for UCP's messages, puts and gets, and has nothing to say of %s%s",
             test->name,
             !test_is(test, ALL_BLOCKS) ? ""
             : test_is(test, ALL_GET)   ? "; try -t ucp_get with the same -s and -m"
                                        : "; try -t ucp_put_bw with the same -s and -m");
    return false;
}

struct explanation *explain_result(struct side *side, const struct result *result)
{
    if (side->ended || !can_explain(result))
        return NULL;
    struct explanation *explanation = alloc_sparse(sizeof *explanation);
    struct contrast_run *run = alloc_sparse(sizeof *run);
    struct observer observer = side->observer;
    run->deadline = clock_seconds() + EXPLAIN_SECONDS;
    /* However short a case is, it sends a few messages, and then checks every buffer. */
    run->longest = (double)(LEAST_MESSAGES + spec_checked_messages(result->spec)) *
                   result->row.overall.latency;
    explanation_begin(explanation, result);
    find_fastest_port(&explanation->fastest_port);
    side->observer = (struct observer){0};
    for (enum rung_kind kind = RUNG_AGAIN; kind < RUNG_COUNT; kind++)
        for (unsigned attempt = 0;
             !side->ended && !explanation->rungs[kind].measured &&
             explanation_make_contrast(explanation, kind, attempt, run->specs);
             attempt++)
            if (measure_contrast(side, run))
                explanation_add(explanation, kind, &run->result);
    side->observer = observer;
    free(run);
    explanation_find_cause(explanation);
    return explanation;
}
