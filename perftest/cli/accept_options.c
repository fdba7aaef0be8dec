/* The options of perftest accept, and their checks. */
#include "accept/probe.h"
#include "accept/schedule.h"
#include "base/alloc.h"
#include "base/fields.h"
#include "base/hostlist.h"
#include "base/text.h"
#include "cli/accept.h"
#include "options/case_values.h"
#include "options/settings.h"
#include "options/values.h"
#include "supervisor/ask.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A message fills a GPU's links if it lasts this long. */
#define FILLING_MESSAGE_SECONDS 100e-6

static bool parse_scope(const struct option_row *row, const char *text, void *field,
                        struct error *error)
{
    static const unsigned scopes[] = {LINKS_ALL, LINKS_INTRA, LINKS_INTER, LINKS_RAIL};
    char *copy = alloc_string(text), *rest = copy;
    unsigned scope = 0;
    bool known = true;
    int index = 0;
    for (const char *word; known && (word = strsep(&rest, ",")); scope |= scopes[index])
        known = value_match(row, word, &index, error);
    free(copy);
    if (known)
        *(unsigned *)field = scope;
    return known;
}

/* People write a ratio as 2 or as 2:1. */
static bool parse_ratio(const struct option_row *row, const char *text, void *field,
                        struct error *error)
{
    char number[64];
    TEXT_FORMAT(number, "%.*s", (int)strlen(text) - (text_ends_with(text, ":1") ? 2 : 0), text);
    struct option_row plain = *row;
    plain.type = &value_decimal;
    return value_decimal.parse(&plain, number, field, error);
}

static const struct option_type value_ratio = {.parse = parse_ratio},
                                value_scope = {.parse = parse_scope};

#define AT(field) .offset = offsetof(struct accept_settings, field)
#define BANDWIDTH(field) "BANDWIDTH", &value_bandwidth, AT(field), .min = 1, .max = 1e15
#define LATENCY(field) "TIME", &value_latency, AT(field), .min = 1e-9, .max = 3600

/* clang-format off */
static const struct option_row rows[] = {
    {"local", 0, "RANKS", &value_index, AT(local), .shorthand = "auto", .min = 2, .max = LOCAL_RANKS_MAX,
     .group = "Ranks (under mpirun or srun --mpi=pmix, none of these is needed)",
     .help = "fork this many ranks on this machine; without a number, one for each GPU, as a health check"},
    {"rendezvous", 0, "HOST[:PORT]", &value_text, AT(rendezvous),
     .help = "where rank 0 listens, under launchers that only set variables; the default host is "
             "$MASTER_ADDR, and the default port " TEXT_OF(DEFAULT_PORT)},
    {"bind", 0, "ADDRESS", &value_text, AT(bind_address),
     .help = "the address that rank 0 listens on, instead of all"},
    {"admit-anyone", 0, NULL, &value_flag, AT(admits_anyone),
     .help = "demand no secret of the ranks; anyone who reaches rank 0's port can then run code as you"},
    {"ipv6", '6', NULL, &value_flag, AT(ipv6), .help = "use IPv6 for the control connections"},
    {"connect-timeout", 0, "TIME", &value_duration, AT(connect_timeout), .initial = "60s", .min = 0.1,
     .max = 86400, .help = "how long to wait for all ranks to arrive"},
    {"timeout", 0, "TIME", &value_duration, AT(spec.timeout), .initial = "30s", .min = 0.1, .max = 86400,
     .help = "give a link up when nothing moves on it for this long"},
    {"setup-timeout", 0, "TIME", &value_duration, AT(spec.setup_timeout), .min = 0.1, .max = 86400,
     .help = "the same while UCX and the GPUs start; by default 2 minutes, or --timeout if that is longer"},

    {"nic", 0, "NICS", &value_text, AT(nic), .group = "The fabric",
     .help = "a NIC for each local rank, as in mlx5_0:1,mlx5_1:1; nearest, for the one closest to each "
             "GPU, which is the default where there are RDMA ports; or ucx, to leave the choice to UCX"},
    {"topology", 0, "FILE", &value_file, AT(topology_path),
     .help = "Slurm's topology.conf; without it, switches come from --switch or $SLURM_TOPOLOGY_ADDR"},
    {"switch", 0, "NAME", &value_text, AT(switch_name), .help = "the leaf switch that this rank is under"},

    {"test", 't', "TEST", &value_test, AT(spec.test), .initial = "tag_bw", .group = "What to measure",
     .help = "a UCP bandwidth test, or copy_bw within hosts; latency is that of an 8-byte tag_lat, "
             "or copy_lat"},
    {"size", 's', "SIZE", &value_message_size, AT(spec.size), .initial = "4M",
     .help = "its message size; the default grows for GPU links that 4M does not fill"},
    {"memory", 'm', "SEND[,RECEIVE]", &value_memory_pair, AT(spec.memory), .initial = HOST_MEMORY,
     .help = "the memory type; without -m, that of the GPUs that are found. Each rank takes the GPU of its local rank"},
    {"duration", 0, "TIME", &value_run_time, AT(spec.length), .initial = "200ms", .min = 1e-3, .max = 86400,
     .help = "how long each direction of each link is timed"},
    {"scope", 0, "LINKS[,...]", &value_scope, AT(scope), .initial = "all",
     .choices = (const char *const[]){"all", "intra", "inter", "rail", NULL},
     .help = "all links, those within hosts (intra), those between hosts (inter), or those of the last "
             "that stay on one rail (rail)"},
    {"rounds", 0, "COUNT", &value_index, AT(rounds), .min = 1, .max = CLUSTER_RANKS_MAX,
     .help = "take only this many rounds, and what more it takes to reach every rank; 16 cover "
             "every NIC, rail and uplink"},
    {"incast", 0, "RANKS", &value_index, AT(incast), .min = 2, .max = 256,
     .help = "also have this many ranks send to one, on each host"},
    {"soak", 0, "TIME", &value_duration, AT(soak), .max = 1e7,
     .help = "repeat the rounds for this long, and then until each NIC has 48 samples; 0 repeats only what is in doubt"},
    {"deadline", 0, "TIME", &value_duration, AT(deadline), .min = 0.5, .max = 1e7,
     .help = "end with a verdict by then; what is not measured does not pass"},
    {"serial", 0, NULL, &value_flag, AT(serial), .help = "run one pair at a time"},
    {"dry-run", 0, NULL, &value_flag, AT(dry_run), .help = "print the schedule and the expected time, and stop"},

    {"min-bw", 0, BANDWIDTH(limits[LINK_BANDWIDTH]), .group = "How to judge",
     .help = "the least bandwidth of any link, as in 44GB/s"},
    {"min-bw-intra", 0, BANDWIDTH(criteria.limits[REACH_INTRA][LINK_BANDWIDTH]), .help = "the same, within a host"},
    {"min-bw-inter", 0, BANDWIDTH(criteria.limits[REACH_INTER][LINK_BANDWIDTH]), .help = "the same, between hosts"},
    {"min-bw-copy", 0, BANDWIDTH(criteria.copy_limit), .help = "the least bandwidth of a copy between a GPU and its host"},
    {"max-lat", 0, LATENCY(limits[LINK_LATENCY]), .help = "the greatest median latency of any link, as in 5us"},
    {"max-lat-intra", 0, LATENCY(criteria.limits[REACH_INTRA][LINK_LATENCY]), .help = "the same, within a host"},
    {"max-lat-inter", 0, LATENCY(criteria.limits[REACH_INTER][LINK_LATENCY]), .help = "the same, between hosts"},
    {"require-transport", 0, "NAME[,...]", &value_word, AT(criteria.path.transport),
     .help = "the transports that every link must keep to, named as in UCX_TLS: cuda_ipc,rc"},
    {"require-direct", 0, NULL, &value_flag, AT(criteria.path.direct),
     .help = "no link may stage GPU data through the host"},
    {"oversubscription", 0, "RATIO", &value_ratio, AT(criteria.oversubscription), .min = 1, .max = 1000,
     .help = "the greatest ratio of any leaf's uplink; 1 is non-blocking"},
    {"gpus-per-host", 0, "COUNT", &value_index, AT(criteria.gpus_per_host), .min = 1, .max = GPUS_MAX,
     .help = "how many GPUs each host must have; its ranks may then share them"},
    {"hosts", 0, "LIST", &value_text, AT(hosts), .help = "the hosts that must take part, as in gpu[01-16]"},
    {"baseline", 0, "FILE", &value_file, AT(baseline_path),
     .help = "hold each link against its figure in an earlier run's records"},
    {"tolerance", 0, "PERCENT", &value_percent, AT(criteria.tolerances[LINK_BANDWIDTH]), .initial = "20%",
     .max = 0.999999, .help = "how far a link's bandwidth may fall short of its baseline, ceiling or peers"},
    {"latency-tolerance", 0, "PERCENT", &value_percent, AT(criteria.tolerances[LINK_LATENCY]),
     .initial = "100%", .max = 1e6, .help = "how far its latency may exceed theirs"},
    {"from", 0, "FILE", &value_file_list, AT(from),
     .help = "run nothing, but judge a saved run again; a further file adds to those before it"},

    {"json", 0, "FILE", &value_output, AT(output_paths[WRITER_JSON]), .group = "Output",
     .help = "write the records of ranks, links and the verdict to FILE, or - for stdout"},
    {"junit", 0, "FILE", &value_output, AT(output_paths[WRITER_JUNIT]), .help = "write the findings as JUnit XML"},
    {"drain", 0, "FILE", &value_output, AT(output_paths[WRITER_DRAIN]),
     .help = "write the names of the hosts that are at fault themselves, one a line"},
    {"prometheus", 0, "FILE", &value_output, AT(output_paths[WRITER_PROMETHEUS]),
     .help = "write the verdict for node_exporter's textfile collector"},
    LABEL_ROW(offsetof(struct accept_settings, labels)),
    {"quiet", 'q', NULL, &value_flag, AT(quiet), .help = "print no progress or warnings"},
    {"help", 'h', NULL, &value_flag, AT(help), .help = "show this help"},
};
/* clang-format on */

const struct option_table accept_options = {rows, COUNT_OF(rows)};

static bool check_settings(const struct accept_settings *settings, const struct arguments *given,
                           struct error *error)
{
    if (given->operand_count > 0)
        return fail(error, STATUS_USAGE, "accept takes only options, not '%.80s'",
                    given->operands[0]);
    if ((settings->local > 0) + (settings->rendezvous != NULL) + (settings->from.count > 0) > 1)
        return fail(error, STATUS_USAGE, "give only one of --local, --rendezvous and --from");
    static const char *const of_a_run[] = {"dry-run", "scope",    "rounds", "serial",
                                           "soak",    "deadline", "incast", "switch"};
    for (size_t i = 0; settings->from.count && i < COUNT_OF(of_a_run); i++)
        if (arguments_have(given, of_a_run[i]))
            return fail(error, STATUS_USAGE, "--from runs nothing, so it has no --%s", of_a_run[i]);
    for (size_t i = 0; settings->from.count && i < given->assignment_count; i++)
        if (given->assignments[i].row->scope != SCOPE_PROCESS)
            return fail(error, STATUS_USAGE, "--from runs nothing, so it has no %s",
                        option_label(given->assignments[i].row).text);
    if (settings->deadline > 0 && settings->soak >= settings->deadline)
        return fail(error, STATUS_USAGE,
                    "--soak must be shorter than --deadline, or it could never pass");
    return true;
}

/* The unit is what follows the number. Its size is found from the value that both give together. */
static void take_limits(struct acceptance *run, const struct arguments *given)
{
    const struct accept_settings *settings = run->settings;
    for (int reach = REACH_INTRA; reach <= REACH_INTER; reach++)
        for (int metric = 0; metric < LINK_METRIC_COUNT; metric++)
            if (run->criteria.limits[reach][metric] == 0)
                run->criteria.limits[reach][metric] = settings->limits[metric];
    FOR_EACH (const struct assignment, option, given->assignments, given->assignment_count) {
        if (option->row->type != &value_bandwidth && option->row->type != &value_latency)
            continue;
        struct limit_unit *unit = &run->criteria.units[option->row->type == &value_latency];
        char *name;
        double number = strtod(option->text, &name), value = 0;
        option->row->type->parse(option->row, option->text, &value, &(struct error){0});
        TEXT_COPY(unit->name, number > 0 && *name != ',' ? name + strspn(name, " ") : "");
        unit->size = value / number;
    }
}

static bool take_nics(struct acceptance *run, struct error *error)
{
    const char *text = run->settings->nic;
    struct placing *placing = &run->placing;
    placing->nic_choice = !text                              ? NIC_NEAREST_IF_ANY
                          : strcasecmp(text, "nearest") == 0 ? NIC_NEAREST
                                                             : NIC_BY_UCX;
    if (placing->nic_choice != NIC_BY_UCX || strcasecmp(text, "ucx") == 0)
        return true;
    char *rest = run->nic_list = alloc_string(text);
    for (char *name; (name = strsep(&rest, ","));) {
        struct suggestion suggestion = {.typed = name += strspn(name, " ")};
        suggestion_offer(&suggestion, "nearest");
        if (!*name || strlen(name) >= PORT_NAME_MAX || strpbrk(name, " ^") || suggestion.best)
            return fail(error, STATUS_USAGE,
                        "invalid value '%.80s' for --nic: expected ucx, nearest, or NICs such as "
                        "mlx5_0:1,mlx5_1:1",
                        text);
        placing->nics = alloc_grow(placing->nics, placing->nic_count, sizeof *placing->nics);
        placing->nics[placing->nic_count++] = name;
    }
    return true;
}

/* Returns 0 if the module is missing, or has no GPU, and notes why. */
static unsigned count_gpus(const char *type, struct acceptance *run, struct link_summary *links)
{
    struct query *query = ask_new_query(QUERY_GPUS, &run->spec);
    struct error error = {STATUS_OK, "it shows none"};
    /* The search for GPUs is part of the time that the deadline allows. */
    if (run->settings->deadline > 0)
        query->spec.setup_timeout = run->settings->deadline / 3;
    TEXT_COPY(query->name, type);
    unsigned count = ask(query, NULL, &error) ? (unsigned)query->gpus.count : 0;
    *links = query->rank.links;
    /* The causes of two vendors share one remark, so their details and remedies are left out. */
    error.text[strcspn(error.text, ":;")] = '\0';
    TEXT_APPEND(run->why_no_gpu, "%s%s: %.90s", *run->why_no_gpu ? "; " : "", type, error.text);
    free(query);
    return count;
}

/* A run that passed without looking at the GPUs would be a false pass, so it looks for them. Only
 * memory with a fabric handle crosses the NVLinks of a rack. */
bool accept_choose_probe(struct acceptance *run, struct error *error)
{
    static const char *const vendors[] = {"cuda", "rocm"};
    struct spec *spec = &run->spec;
    struct link_summary links = {0};
    bool has_memory = arguments_have(run->given, "memory");
    unsigned gpus = 0;
    for (size_t i = 0; i < 2 && gpus == 0; i++) {
        const char *type = has_memory ? spec->memory[i] : vendors[i];
        gpus = text_equal(type, HOST_MEMORY) ? 0 : count_gpus(type, run, &links);
        for (int direction = SEND; gpus > 0 && !has_memory && direction <= RECEIVE; direction++)
            TEXT_FORMAT(spec->memory[direction], "%s%s", type,
                        i == 0 && *links.domain ? "-vmm" : "");
    }
    run->criteria.why_no_gpu = gpus > 0 || has_memory ? NULL : run->why_no_gpu;
    run->local_ranks = run->settings->local != OPTION_UNSET ? (unsigned)run->settings->local
                       : gpus > 0                           ? gpus
                                                            : 2;
    /* A GPU that has lost links gets the size of its healthy sisters, and a baseline keeps its own.
     */
    double filling = FILLING_MESSAGE_SECONDS * links.bytes_per_second * (links.up + links.down) /
                     fmax(1, links.up);
    uint64_t former = field_count(run->baseline.spec, "size");
    if (!arguments_have(run->given, "size")) {
        while (!former && (double)spec->size.total < filling)
            spec->size.total *= 2;
        spec->size.total = spec->size.pieces[0] = former ? former : spec->size.total;
    }
    return probe_check(spec, run->settings->scope, error) && ask_check_names(spec, error);
}

/* One hung link or missing rank must leave time to measure the others. */
static void fit_timeouts(struct acceptance *run, const struct arguments *given)
{
    double deadline = run->settings->deadline;
    run->has_timeout = arguments_have(given, "timeout");
    run->connect_timeout = deadline > 0 ? fmin(run->settings->connect_timeout, deadline / 2)
                                        : run->settings->connect_timeout;
    if (deadline > 0 && !run->has_timeout)
        run->spec.timeout = fmin(run->spec.timeout, fmax(3, ceil(deadline / 6)));
}

bool accept_read_options(struct acceptance *run, const struct arguments *given, struct error *error)
{
    const struct accept_settings *settings = run->settings;
    run->given = given;
    run->spec = settings->spec;
    run->criteria = settings->criteria;
    run->spec.limits.path = settings->criteria.path;
    run->criteria.hosts = settings->hosts ? &run->hosts : NULL;
    run->placing.topology = settings->topology_path ? &run->topology : NULL;
    if (!check_settings(settings, given, error) || !take_nics(run, error))
        return false;
    if (settings->hosts && !hostlist_expand(settings->hosts, &run->hosts, error)) {
        error_prefix(error, "invalid value for --hosts: ");
        return false;
    }
    take_limits(run, given);
    fit_timeouts(run, given);
    /* Without -m, the probe can be checked only once the GPUs have been looked for. */
    return (!arguments_have(given, "memory") || (probe_check(&run->spec, settings->scope, error) &&
                                                 ask_check_names(&run->spec, error))) &&
           (!settings->topology_path ||
            slurm_topology_load(settings->topology_path, &run->topology, error));
}
