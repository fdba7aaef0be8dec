/* perftest accept: how its ranks come together, and how a run ends. */
#include "cli/accept.h"

#include "accept/judge/judge.h"
#include "accept/probe.h"
#include "accept/records.h"
#include "accept/saved_runs.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"
#include "control/pmix_client.h"
#include "options/settings.h"
#include "report/accept/drawings.h"
#include "report/accept/record.h"
#include "report/output/stdout.h"
#include "supervisor/warnings.h"

#include <math.h>
#include <stdlib.h>

/* Reads the inputs and opens the outputs, so that a bad file is found before any rank waits. */
static bool open_files(struct acceptance *run, struct error *error)
{
    const struct accept_settings *settings = run->settings;
    run->criteria.baseline = settings->baseline_path ? &run->baseline : NULL;
    if ((settings->baseline_path &&
         !cluster_load(settings->baseline_path, &run->baseline, error)) ||
        !runs_load(settings->from.items, settings->from.count, &run->criteria,
                   run->placing.topology, &run->cluster, error) ||
        (!settings->from.count && !accept_choose_probe(run, error)))
        return false;
    if (!settings->from.count)
        run->cluster.spec = probe_describe(&run->spec);
    if (settings->baseline_path && !probe_is_same(run->baseline.spec, run->cluster.spec))
        return fail(
            error, STATUS_USAGE,
            "the baseline %s was not measured with this -t, -s and -m and the same other options",
            settings->baseline_path);
    return writers_open(&run->writers, &accept_drawings, settings->output_paths, error) &&
           (settings->dry_run || writers_begin(&run->writers, error));
}

/* `cut_short` says why the run ended early, or is NULL. */
static enum status conclude(struct acceptance *run, const char *cut_short)
{
    struct verdict verdict;
    struct error error;
    judge_cluster(&run->cluster, &run->criteria, &verdict);
    if (cut_short)
        verdict_remark(&verdict, "%s", cut_short);
    json_t *record = verdict_record(&verdict);
    enum status status = writers_write(&run->writers, record, verdict.status);
    json_decref(record);
    verdict_release(&verdict);
    /* A launcher may kill this rank as soon as another exits, so nothing is left for later. */
    status = writers_close(&run->writers, status);
    return output_finish(&error) ? status : log_failure(&error);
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

/* What was measured before a signal or the deadline still gets its verdict. */
static enum status lead(struct acceptance *run, struct coordinator *coordinator)
{
    struct ranks *ranks = &coordinator->ranks;
    struct error error;
    warn_of_idle_options(&run->spec);
    bool prepared = coordinator_prepare(coordinator, &error);
    if (run->settings->dry_run)
        return prepared && coordinator_print_schedule(coordinator, output_stream(), &error) &&
                       output_finish(&error)
                   ? STATUS_OK
                   : log_failure(&error);
    bool finished = prepared && coordinator_measure(coordinator, &error);
    run->cluster.interrupted = !finished && (process_interruption() || ranks->is_cancelled);
    if (!finished && !run->cluster.interrupted && !ranks->is_past_deadline)
        return writers_give_up(&run->writers, &error);
    if (!prepared) {
        /* Whatever the plan would have been, none of it was measured. */
        run->cluster.planned = (uint64_t)run->cluster.rank_count * (run->cluster.rank_count - 1);
        coordinator_write_ranks(coordinator);
    }
    if (coordinator->campaign.write_failure.status != STATUS_OK)
        return writers_give_up(&run->writers, &coordinator->campaign.write_failure);
    enum status status = run->cluster.interrupted ? log_failure(&error) : STATUS_OK;
    job_pause(&ranks->job, 10 + (double)run->cluster.link_count * 1e-5);
    return status_worst(status, conclude(run, finished ? NULL : error.text));
}

/* Some of the time is kept for judging, and for ending the ranks. */
static double measuring_deadline(const struct acceptance *run, unsigned size)
{
    const struct accept_settings *settings = run->settings;
    double links = (double)size * (settings->rounds ? (double)settings->rounds : size);
    return settings->deadline > 0 ? run->started + settings->deadline -
                                        fmin(settings->deadline / 4, 1.2 + links * 3e-6)
                                  : INFINITY;
}

/* However many processes are stopped or stuck, ending them must not outlast the deadline. */
static void limit_waits(const struct acceptance *run, double started)
{
    double deadline = run->settings->deadline;
    if (deadline > 0)
        process_limit_waits(started + deadline - fmin(deadline / 8, 0.4));
}

/* `bootstrap` is NULL with --local. */
static enum status coordinate(struct acceptance *run, struct bootstrap *bootstrap)
{
    const struct accept_settings *settings = run->settings;
    struct coordinator *coordinator = alloc_sparse(sizeof *coordinator);
    struct ranks *ranks = &coordinator->ranks;
    coordinator->spec = &run->spec;
    coordinator->placing = run->placing;
    coordinator->instrument.may_shorten_timeout = !run->has_timeout;
    coordinator->campaign = (struct campaign){
        {settings->scope, (unsigned)settings->rounds, (unsigned)settings->incast, settings->soak,
         .repeats_only_doubts = settings->soak == 0 && arguments_have(run->given, "soak"),
         .serial = settings->serial,
         .loops_back =
             settings->local == OPTION_UNSET || (settings->local && settings->deadline > 0),
         .has_gpus = !spec_memory_is_on_host(run->spec.memory[SEND]) ||
                     !spec_memory_is_on_host(run->spec.memory[RECEIVE])},
        &run->cluster,
        &run->criteria,
        .records = &run->writers.files[WRITER_JSON]};
    struct error error;
    unsigned size = bootstrap ? bootstrap->size : run->local_ranks;
    limit_waits(run, run->started);
    coordinator_init(coordinator, size, measuring_deadline(run, size));
    bool gathered =
        ranks_start(ranks, bootstrap, settings->switch_name, run->connect_timeout, &error);
    enum status status = gathered ? lead(run, coordinator) : writers_give_up(&run->writers, &error);
    ranks_end(ranks, status);
    coordinator_release(coordinator);
    free(coordinator);
    return status;
}

static enum status follow(const struct acceptance *run, const struct bootstrap *bootstrap)
{
    struct channel channel;
    struct error error;
    if (!bootstrap_join(bootstrap, run->connect_timeout, &channel, &error))
        return log_failure(&error);
    /* Rank 0 has started by now, though perhaps long after this rank. */
    limit_waits(run, clock_seconds());
    return rank_follow(bootstrap, &channel,
                       (struct rank_start){.timeout = run->spec.timeout,
                                           .switch_name = run->settings->switch_name});
}

static enum status run_launched(struct acceptance *run)
{
    const struct accept_settings *settings = run->settings;
    struct bootstrap_options options = {
        settings->rendezvous, settings->bind_address,  DEFAULT_PORT,
        run->connect_timeout, settings->admits_anyone, settings->ipv6};
    struct bootstrap bootstrap;
    struct error error;
    if (!options.rendezvous && !pmix_is_present() && !getenv("MASTER_ADDR")) {
        error_set(&error, STATUS_USAGE,
                  "accept needs ranks: start it with mpirun or srun --mpi=pmix, or give "
                  "--rendezvous HOST or --local=N");
        return log_failure(&error);
    }
    bool identified = bootstrap_identify(&options, &bootstrap, &error);
    /* A process that cannot learn its rank may be rank 0, so it empties the outputs. Otherwise they
     * would keep an earlier run's verdict. */
    if (!identified && error.status != STATUS_USAGE)
        open_files(run, &(struct error){0});
    bool ready = identified &&
                 ((bootstrap.size >= 2 && bootstrap.size <= CLUSTER_RANKS_MAX) ||
                  fail(&error, STATUS_USAGE, "accept needs 2 to %d ranks, and the job has %u",
                       CLUSTER_RANKS_MAX, bootstrap.size)) &&
                 (bootstrap.rank != 0 || open_files(run, &error)) &&
                 bootstrap_open(&bootstrap, &error);
    enum status status = !ready                ? writers_give_up(&run->writers, &error)
                         : bootstrap.rank == 0 ? coordinate(run, &bootstrap)
                                               : follow(run, &bootstrap);
    bootstrap_close(&bootstrap);
    return status;
}

static enum status run_accept(void *options, const struct arguments *given)
{
    const struct accept_settings *settings = options;
    struct acceptance run = {settings, .started = clock_seconds()};
    struct error error;
    enum status status;
    cluster_init(&run.cluster);
    cluster_init(&run.baseline);
    bool is_launched = !settings->from.count && settings->local == 0;
    if (!accept_read_options(&run, given, &error) || (!is_launched && !open_files(&run, &error)))
        status = log_failure(&error);
    else
        status = is_launched       ? run_launched(&run)
                 : settings->local ? coordinate(&run, NULL)
                                   : conclude(&run, NULL);
    status = writers_close(&run.writers, status);
    cluster_release(&run.baseline);
    cluster_release(&run.cluster);
    slurm_topology_release(&run.topology);
    names_release(&run.hosts);
    free(run.placing.nics);
    free(run.nic_list);
    return status;
}

const struct command accept_command = {
    .name = "accept",
    .synopses = (const char *const[]){"[OPTION...]", "--from FILE [OPTION...]", NULL},
    .summary = "Measures every link between the ranks of a job, and names the parts that are bad.",
    .options = &accept_options,
    .takes_case_options = true,
    .settings_size = sizeof(struct accept_settings),
    .examples =
        (const struct example[]){
            {"srun --mpi=pmix --ntasks-per-node=8 perftest accept --json run.jsonl",
             "hold every link against its hardware and its peers"},
            {"mpirun -np 64 perftest accept -m rocm --min-bw 44GB/s",
             "hold them against a limit as well"},
            {"mpirun -np 4096 perftest accept --scope intra,rail --rounds 16",
             "a large cluster whose rails are not joined"},
            {"perftest accept --local --deadline 30s", "a health check of this machine"},
            {"perftest accept --from run.jsonl --min-bw-inter 20GB/s",
             "judge a saved run under another limit"},
            {NULL, NULL}},
    .run = run_accept,
};
