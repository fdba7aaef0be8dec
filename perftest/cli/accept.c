/* perftest accept: its options, how its ranks come together, and its outputs. */
#include "base/alloc.h"
#include "base/fields.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"
#include "cluster/agent.h"
#include "cluster/coordinator.h"
#include "cluster/merge.h"
#include "cluster/records.h"
#include "cluster/registration.h"
#include "cluster/report.h"
#include "cluster/schedule.h"
#include "control/pmix_client.h"
#include "options/case_values.h"
#include "options/settings.h"
#include "output/junit.h"
#include "output/stdout.h"
#include "supervisor/ask.h"
#include "supervisor/warnings.h"

#include <stdlib.h>
#include <string.h>

#define LOCAL_RANKS_MAX 1024

enum nic_choice {
    NIC_UCX,
    NIC_NEAREST
};

struct accept_settings {
    struct spec spec;
    struct link_criteria criteria;
    double limits[LINK_METRIC_COUNT]; /* for both reaches */
    const char *rendezvous, *bind_address, *baseline_path, *json_path, *junit_path;
    struct text_list from;
    uint64_t local, rounds;
    double connect_timeout;
    int scope, nic;
    bool serial, dry_run, ipv6, quiet, help;
};

struct job {
    const struct accept_settings *settings;
    struct spec spec;
    struct link_criteria criteria;
    struct cluster cluster, baseline;
    struct output_file records;
    struct output_file junit;
};

/* Options that are left alone are left out, so that runs of every release compare as equal. */
static json_t *describe_spec(const struct spec *given)
{
    struct spec acting = *given, *spec = &acting;
    spec_drop_idle_options(spec);
    spec->window = spec->window == spec->test->window ? 0 : spec->window;
    json_t *described =
        json_pack("{sssIs[ss]}", "test", spec->test->name, "size", (json_int_t)spec->size.total,
                  "memory", spec->memory[SEND], spec->memory[RECEIVE]);
    for (size_t i = 0; i < settings_options.count; i++) {
        const struct option_row *row = &settings_options.rows[i];
        if (spec_has_option(row) && spec_heeds(spec, row) &&
            !(row->flags & (OPTION_CONDITION | OPTION_UNRECORDED)) &&
            !json_object_get(described, spec_key(row).text) &&
            option_differs(row, spec, spec_defaults()))
            json_object_set_new(described, spec_key(row).text, option_to_json(row, spec));
    }
    if (spec->size.piece_count > 1 &&
        (spec_is_scattered(spec, SEND) || spec_is_scattered(spec, RECEIVE)))
        json_object_set_new(described, "pieces",
                            option_to_json(option_find(&settings_options, "size"), spec));
    return described;
}

/* A copy to or from host memory involves one rank only, and must not pass for a link between two.
 */
static bool check_copy(const struct accept_settings *settings, struct error *error)
{
    const struct spec *spec = &settings->spec;
    if (!test_copies_locally(spec->test) || settings->from.count)
        return true;
    if (settings->scope == LINKS_INTER)
        return fail(error, STATUS_USAGE, "%s cannot copy between hosts; give --scope intra",
                    spec->test->name);
    for (int direction = SEND; direction <= RECEIVE; direction++)
        if (text_equal(spec->memory[direction], HOST_MEMORY) ||
            strstr(spec->memory[direction], "-pinned"))
            return fail(error, STATUS_USAGE,
                        "%s measures a link only with GPU memory at both ends, as in -m rocm",
                        spec->test->name);
    return true;
}

static bool check_copies_stay_on_hosts(const struct job *job, const struct members *members,
                                       struct error *error)
{
    const struct cluster *cluster = &job->cluster;
    for (size_t i = 0; test_copies_locally(job->spec.test) && i < cluster->link_count; i++) {
        unsigned from = cluster->links[i].from, to = cluster->links[i].to;
        if (members_is_fit(members, from) && members_is_fit(members, to) &&
            !cluster_same_host(cluster, from, to))
            return fail(
                error, STATUS_USAGE,
                "%s cannot copy between hosts, as from rank %u to rank %u; give --scope intra",
                job->spec.test->name, from, to);
    }
    return true;
}

static bool make_spec(const struct accept_settings *settings, struct spec *spec,
                      struct error *error)
{
    *spec = settings->spec;
    spec->limits.path = settings->criteria.path;
    if (spec->test->pattern != PATTERN_STREAM || !test_backend(spec->test)->latency_test ||
        test_is(spec->test, ALL_ATOMIC) || spec->size.total == 0)
        return fail(
            error, STATUS_USAGE,
            "the probe must be copy_bw or a UCP bandwidth test such as tag_bw, of 1 byte or more");
    if (spec->length.seconds == 0 && spec->length.iterations == 0)
        return fail(error, STATUS_USAGE, "with -n 0 the first link would never end");
    if (check_copy(settings, error) && spec_validate(spec, error) && spec_check_fit(spec, error))
        return ask_check_names(spec, error);
    error->status = STATUS_USAGE;
    return false;
}

static bool load_baseline(struct job *job, struct error *error)
{
    const char *path = job->settings->baseline_path;
    if (!path)
        return true;
    if (!cluster_load(path, &job->baseline, error))
        return false;
    job->criteria.baseline = &job->baseline;
    return json_equal(job->baseline.spec, job->cluster.spec) ||
           fail(error, STATUS_USAGE,
                "the baseline %s was not measured with this -t, -s and -m and the same other "
                "options",
                path);
}

static bool load_runs(const struct text_list *paths, struct cluster *cluster, struct error *error)
{
    bool loaded = paths->count == 0 || cluster_load(paths->items[0], cluster, error);
    for (size_t i = 1; loaded && i < paths->count; i++) {
        struct cluster later;
        cluster_init(&later);
        loaded = cluster_load(paths->items[i], &later, error);
        if (loaded && !(loaded = cluster_merge(cluster, &later, error)))
            error_prefix(error, "%s cannot join the files before it: ", paths->items[i]);
        cluster_release(&later);
    }
    return loaded;
}

/* Everything that can be wrong with the files is found before any rank is kept waiting. */
static bool open_files(struct job *job, struct error *error)
{
    const struct accept_settings *settings = job->settings;
    const char *others[TEXT_LIST_MAX + 2] = {settings->json_path, settings->baseline_path};
    memcpy(others + 2, settings->from.items, sizeof settings->from.items);
    if (!settings->from.count)
        job->cluster.spec = describe_spec(&job->spec);
    if (!load_runs(&settings->from, &job->cluster, error) || !load_baseline(job, error) ||
        !file_open(&job->records, settings->json_path, others + 1, COUNT_OF(others) - 1, error) ||
        !file_open(&job->junit, settings->junit_path, others, COUNT_OF(others), error))
        return false;
    return settings->dry_run ||
           (file_begin(&job->records, error) && junit_begin(&job->junit, "acceptance", error));
}

/* Ends a run that has no verdict. Only rank 0 has the report open. */
static enum status give_up(struct job *job, const struct error *error)
{
    struct error ignored;
    if (job->junit.begun)
        junit_commit_error(&job->junit, "acceptance", error->text, &ignored);
    return log_failure(error);
}

static void warn_of_staging(const struct cluster *cluster)
{
    size_t count = 0;
    for (size_t i = 0; i < cluster->link_count; i++)
        count += cluster->links[i].staging == STAGING_STAGED;
    if (count > 0)
        log_warning(
            "%zu of %zu links staged GPU data through the host; --require-direct fails them", count,
            cluster->link_count);
}

static enum status conclude(struct job *job)
{
    struct verdict verdict;
    struct error error;
    warn_of_staging(&job->cluster);
    localize_faults(&job->cluster, &job->criteria, &verdict);
    bool stdout_is_taken = job->records.is_stdout || job->junit.is_stdout;
    verdict_print(stdout_is_taken ? stderr : output_stream(), &job->cluster, &job->criteria,
                  &verdict);
    json_t *record = verdict_record(&job->cluster, &job->criteria, &verdict);
    if (job->junit.path)
        verdict_write_junit(file_draft(&job->junit), &job->cluster, &verdict);
    bool written = (!job->junit.path || file_commit(&job->junit, &error)) &&
                   file_append_record(&job->records, record, &error) &&
                   file_close(&job->records, &error) && file_close(&job->junit, &error) &&
                   output_flush(&error);
    enum status status = written ? verdict.status : log_failure(&error);
    json_decref(record);
    verdict_release(&verdict);
    return status;
}

static void warn_of_idle_options(const struct spec *spec)
{
    struct result *result = alloc_sparse(sizeof *result);
    result->spec = spec;
    warnings_from_spec(result);
    for (size_t i = 0; i < result->warning_count; i++)
        log_warning("%s", result->warnings[i].text);
    free(result);
}

static enum status run_rounds(struct job *job, struct coordinator *run)
{
    const struct accept_settings *settings = job->settings;
    struct error error;
    warn_of_idle_options(&job->spec);
    if (!registration_run(&run->members, &job->spec, settings->nic == NIC_NEAREST, &error))
        return give_up(job, &error);
    run->rounds = schedule_plan(&job->cluster, settings->scope, (unsigned)settings->rounds);
    if (!check_copies_stay_on_hosts(job, &run->members, &error))
        return give_up(job, &error);
    if (settings->dry_run) {
        coordinator_print_schedule(run, output_stream());
        return output_flush(&error) ? STATUS_OK : log_failure(&error);
    }
    /* What was measured before a signal still gets its verdict, which cannot be a pass. */
    if (coordinator_measure(run, &error))
        return conclude(job);
    if (!process_interruption())
        return give_up(job, &error);
    enum status status = log_failure(&error);
    return status_worst(status, conclude(job));
}

/* `bootstrap` is NULL with --local. */
static enum status coordinate(struct job *job, struct bootstrap *bootstrap)
{
    const struct accept_settings *settings = job->settings;
    struct coordinator run = {&job->spec, &job->criteria, &job->cluster, .records = &job->records,
                              .serial = settings->serial};
    struct tcp_address own = bootstrap ? tcp_local_address(bootstrap->listener.socket)
                                       : (struct tcp_address){.host = "127.0.0.1"};
    struct error error;
    if (text_equal(own.host, "0.0.0.0"))
        *own.host = '\0';
    unsigned size = bootstrap ? bootstrap->size : (unsigned)settings->local;
    members_init(&run.members, &job->cluster, size, job->spec.timeout);
    bool gathered =
        members_fork(&run.members, bootstrap ? 1 : size, own.host, settings->connect_timeout,
                     &error) &&
        (!bootstrap || members_gather(&run.members, bootstrap, settings->connect_timeout, &error));
    if (bootstrap)
        bootstrap_close(bootstrap);
    enum status status = gathered ? run_rounds(job, &run) : give_up(job, &error);
    members_shut_down(&run.members, status);
    return status;
}

static enum status follow(const struct job *job, const struct bootstrap *bootstrap)
{
    struct channel channel;
    struct error error;
    if (!bootstrap_join(bootstrap, job->settings->connect_timeout, &channel, &error))
        return log_failure(&error);
    /* A rank listens on the address that reached rank 0, or on all if it is on rank 0's machine. */
    struct tcp_address own = tcp_local_address(channel.socket);
    bool beside_rank_0 = bootstrap_is_loopback(own.host) && !job->settings->bind_address &&
                         (bootstrap->by_pmix || !bootstrap_is_loopback(bootstrap->address.host));
    return agent_run(&channel,
                     &(struct agent_start){beside_rank_0 ? "" : own.host, bootstrap->address.host,
                                           job->settings->connect_timeout, false});
}

static enum status run_launched(struct job *job)
{
    const struct accept_settings *settings = job->settings;
    struct bootstrap_options options = {settings->rendezvous, settings->bind_address, DEFAULT_PORT,
                                        settings->connect_timeout};
    struct bootstrap bootstrap;
    struct error error;
    if (!options.rendezvous && !pmix_is_present() && getenv("MASTER_ADDR"))
        options.rendezvous = getenv("MASTER_ADDR");
    if (!options.rendezvous && !pmix_is_present()) {
        error_set(&error, STATUS_USAGE,
                  "accept needs ranks: start it with mpirun or srun --mpi=pmix, or give "
                  "--rendezvous HOST or --local=N");
        return log_failure(&error);
    }
    bool identified = bootstrap_identify(&options, &bootstrap, &error);
    bootstrap.address.ipv6 = settings->ipv6;
    /* This may be rank 0, whose outputs must not keep an earlier run's verdict. */
    if (!identified && error.status != STATUS_USAGE)
        open_files(job, &(struct error){0});
    bool ready = identified &&
                 ((bootstrap.size >= 2 && bootstrap.size <= CLUSTER_RANKS_MAX) ||
                  fail(&error, STATUS_USAGE, "accept needs 2 to %d ranks, and the job has %u",
                       CLUSTER_RANKS_MAX, bootstrap.size)) &&
                 (bootstrap.rank != 0 || open_files(job, &error)) &&
                 bootstrap_open(&options, &bootstrap, &error);
    enum status status = !ready                ? give_up(job, &error)
                         : bootstrap.rank == 0 ? coordinate(job, &bootstrap)
                                               : follow(job, &bootstrap);
    bootstrap_close(&bootstrap);
    return status;
}

static bool check_settings(const struct accept_settings *settings, const struct arguments *given,
                           struct error *error)
{
    if (given->operand_count > 0)
        return fail(error, STATUS_USAGE, "accept takes only options, not '%.80s'",
                    given->operands[0]);
    if ((settings->local > 0) + (settings->rendezvous != NULL) + (settings->from.count > 0) > 1)
        return fail(error, STATUS_USAGE, "give only one of --local, --rendezvous and --from");
    static const char *const of_a_run[] = {"dry-run", "scope", "rounds", "serial"};
    for (size_t i = 0; settings->from.count && i < COUNT_OF(of_a_run); i++)
        if (arguments_have(given, of_a_run[i]))
            return fail(error, STATUS_USAGE, "--from runs nothing, so it has no --%s", of_a_run[i]);
    for (size_t i = 0; settings->from.count && i < given->assignment_count; i++)
        if (given->assignments[i].row->scope != SCOPE_PROCESS)
            return fail(error, STATUS_USAGE, "--from runs nothing, so it has no %s",
                        option_label(given->assignments[i].row).text);
    return true;
}

static enum status run_accept(void *options, const struct arguments *given)
{
    const struct accept_settings *settings = options;
    struct job job = {settings, .criteria = settings->criteria};
    struct error error;
    log_set_quiet(settings->quiet);
    if (!check_settings(settings, given, &error) || !make_spec(settings, &job.spec, &error))
        return log_failure(&error);
    for (int reach = REACH_INTRA; reach <= REACH_INTER; reach++)
        for (int metric = 0; metric < LINK_METRIC_COUNT; metric++)
            if (job.criteria.limits[reach][metric] == 0)
                job.criteria.limits[reach][metric] = settings->limits[metric];

    cluster_init(&job.cluster);
    cluster_init(&job.baseline);
    enum status status;
    if (!settings->from.count && settings->local == 0)
        status = run_launched(&job);
    else if (!open_files(&job, &error))
        status = log_failure(&error);
    else
        status = settings->from.count ? conclude(&job) : coordinate(&job, NULL);
    file_close(&job.records, &error);
    file_close(&job.junit, &error);
    cluster_release(&job.baseline);
    cluster_release(&job.cluster);
    return status;
}

#define AT(field) .offset = offsetof(struct accept_settings, field)
#define BANDWIDTH(field) "BANDWIDTH", &value_bandwidth, AT(field), .min = 1, .max = 1e15
#define LATENCY(field) "TIME", &value_latency, AT(field), .min = 1e-9, .max = 3600

/* clang-format off */
static const struct option_row rows[] = {
    {"local", 0, "RANKS", &value_index, AT(local), .min = 2, .max = LOCAL_RANKS_MAX,
     .group = "Ranks (under mpirun or srun --mpi=pmix, none of these is needed)",
     .help = "fork this many ranks on this machine"},
    {"rendezvous", 0, "HOST[:PORT]", &value_text, AT(rendezvous),
     .help = "where rank 0 listens, under launchers that only set variables; the default host is "
             "$MASTER_ADDR, and the default port " TEXT_OF(DEFAULT_PORT)},
    {"bind", 0, "ADDRESS", &value_text, AT(bind_address),
     .help = "the address that rank 0 listens on, instead of all"},
    {"ipv6", '6', NULL, &value_flag, AT(ipv6), .help = "use IPv6 for the control connections"},
    {"connect-timeout", 0, "TIME", &value_duration, AT(connect_timeout), .initial = "60s", .min = 0.1,
     .max = 86400, .help = "how long to wait for all ranks to arrive"},
    {"timeout", 0, "TIME", &value_duration, AT(spec.timeout), .initial = "30s", .min = 0.1, .max = 86400,
     .help = "give a link up when nothing moves on it for this long"},
    {"setup-timeout", 0, "TIME", &value_duration, AT(spec.setup_timeout), .min = 0.1, .max = 86400,
     .help = "the same while UCX and the GPUs start; by default 2 minutes, or --timeout if that is longer"},
    {"nic", 0, "CHOICE", &value_choice, AT(nic), .initial = "ucx",
     .choices = (const char *const[]){"ucx", "nearest", NULL},
     .help = "nearest gives each rank the NIC closest to its GPU; ucx leaves the choice to UCX"},

    {"test", 't', "TEST", &value_test, AT(spec.test), .initial = "tag_bw", .group = "What to measure",
     .help = "a UCP bandwidth test, or copy_bw within hosts; latency is that of an 8-byte tag_lat, "
             "or copy_lat"},
    {"size", 's', "SIZE", &value_message_size, AT(spec.size), .initial = "4M", .help = "its message size"},
    {"memory", 'm', "SEND[,RECEIVE]", &value_memory_pair, AT(spec.memory), .initial = HOST_MEMORY,
     .help = "the memory type; each rank takes the GPU of its local rank"},
    {"duration", 0, "TIME", &value_run_time, AT(spec.length), .initial = "200ms", .min = 1e-3, .max = 86400,
     .help = "how long each direction of each link is timed"},
    {"scope", 0, "LINKS", &value_choice, AT(scope), .initial = "all",
     .choices = (const char *const[]){"all", "intra", "inter", NULL},
     .help = "all links, those within hosts (intra), or those between hosts (inter)"},
    {"rounds", 0, "COUNT", &value_index, AT(rounds), .min = 1, .max = CLUSTER_RANKS_MAX,
     .help = "take only this many rounds, and what more it takes to reach every rank"},
    {"serial", 0, NULL, &value_flag, AT(serial), .help = "run one pair at a time"},
    {"dry-run", 0, NULL, &value_flag, AT(dry_run), .help = "print the schedule and the expected time, and stop"},

    {"min-bw", 0, BANDWIDTH(limits[LINK_BANDWIDTH]), .group = "How to judge",
     .help = "the least bandwidth of any link, as in 44GB/s"},
    {"min-bw-intra", 0, BANDWIDTH(criteria.limits[REACH_INTRA][LINK_BANDWIDTH]), .help = "the same, within a host"},
    {"min-bw-inter", 0, BANDWIDTH(criteria.limits[REACH_INTER][LINK_BANDWIDTH]), .help = "the same, between hosts"},
    {"max-lat", 0, LATENCY(limits[LINK_LATENCY]), .help = "the greatest median latency of any link, as in 5us"},
    {"max-lat-intra", 0, LATENCY(criteria.limits[REACH_INTRA][LINK_LATENCY]), .help = "the same, within a host"},
    {"max-lat-inter", 0, LATENCY(criteria.limits[REACH_INTER][LINK_LATENCY]), .help = "the same, between hosts"},
    {"require-transport", 0, "NAME[,...]", &value_word, AT(criteria.path.transport),
     .help = "the transports that every link must keep to, named as in UCX_TLS: cuda_ipc,rc"},
    {"require-direct", 0, NULL, &value_flag, AT(criteria.path.direct),
     .help = "no link may stage GPU data through the host"},
    {"baseline", 0, "FILE", &value_file, AT(baseline_path),
     .help = "hold each link against its figure in an earlier run's records"},
    {"tolerance", 0, "PERCENT", &value_percent, AT(criteria.tolerances[LINK_BANDWIDTH]), .initial = "20%",
     .max = 0.99, .help = "how far a link's bandwidth may fall short of its baseline or its peers"},
    {"latency-tolerance", 0, "PERCENT", &value_percent, AT(criteria.tolerances[LINK_LATENCY]),
     .initial = "100%", .max = 1000, .help = "how far its latency may exceed theirs"},
    {"from", 0, "FILE", &value_file_list, AT(from),
     .help = "run nothing, but judge a saved run again; a further file adds to those before it"},

    {"json", 0, "FILE", &value_file, AT(json_path), .group = "Output",
     .help = "write the records of ranks, links and the verdict to FILE, or - for stdout"},
    {"junit", 0, "FILE", &value_file, AT(junit_path), .help = "write the findings as JUnit XML"},
    {"quiet", 'q', NULL, &value_flag, AT(quiet), .help = "print no progress or warnings"},
    {"help", 'h', NULL, &value_flag, AT(help), .help = "show this help"},
};
/* clang-format on */

const struct command accept_command = {
    .name = "accept",
    .synopses = (const char *const[]){"[OPTION...]", "--from FILE [OPTION...]", NULL},
    .summary = "Measures every link between the ranks of a job, and names the host, rank or link "
               "that is bad.",
    .options = &(const struct option_table){rows, COUNT_OF(rows)},
    .takes_case_options = true,
    .settings_size = sizeof(struct accept_settings),
    .examples =
        (const struct example[]){
            {"mpirun -np 64 perftest accept -m rocm --json run.jsonl",
             "hold every link against its peers"},
            {"srun --mpi=pmix --ntasks-per-node=8 perftest accept -m rocm --min-bw 44GB/s",
             "hold them against a limit"},
            {"perftest accept --local=8 -m rocm", "the eight GPUs of this machine"},
            {"perftest accept --from run.jsonl --min-bw-inter 20GB/s",
             "judge a saved run under another limit"},
            {NULL, NULL}},
    .run = run_accept,
};
