/* The rules that name a cause, in order. Those that rest on paths and counters come before those
 * that rest on figures, which are noisy. */
#include "base/text.h"
#include "explain/explanation.h"

#include <math.h>

/* A short contrast on a busy machine can differ by less than this for no reason. */
#define MARKED_GAIN 1.3
#define NEAR 0.85
/* Below this size, staging is UCX's usual and often its fastest way. */
#define STAGING_MATTERS (64 * KIB)

#define SAY(explanation, ...) (TEXT_FORMAT((explanation)->sentence, __VA_ARGS__), true)

static double speed(const struct explanation *explanation, enum rung_kind kind)
{
    const struct rung *rung = &explanation->rungs[kind];
    return !rung->measured || rung->figure <= 0 ? 0
           : explanation->by_bandwidth          ? rung->figure
                                                : 1 / rung->figure;
}

/* Over the better of the case's two runs; 0 for a contrast that did not run. */
static double gain(const struct explanation *explanation, enum rung_kind kind)
{
    return speed(explanation, kind) /
           fmax(speed(explanation, RUNG_OWN), speed(explanation, RUNG_AGAIN));
}

static bool takes_same_transports(const struct explanation *explanation, enum rung_kind kind)
{
    char own[1024], other[1024];
    transports_join(&explanation->rungs[RUNG_OWN].path.transports[ROLE_CLIENT], NAME_TRANSPORT, ",",
                    own, sizeof own);
    const struct transports *used = &explanation->rungs[kind].path.transports[ROLE_CLIENT];
    transports_join(used, NAME_TRANSPORT, ",", other, sizeof other);
    return text_equal(own, other);
}

static bool is_staged(const struct explanation *explanation)
{
    return explanation->rungs[RUNG_OWN].path.staging == STAGING_STAGED &&
           explanation->spec.size.total >= STAGING_MATTERS;
}

static bool goes_directly(const struct explanation *explanation, enum rung_kind kind)
{
    return explanation->rungs[kind].measured &&
           explanation->rungs[kind].path.staging == STAGING_DIRECT;
}

static bool is_near_ceiling(const struct explanation *explanation)
{
    double share = *explanation->narrowest
                       ? speed(explanation, RUNG_OWN) / explanation->ceiling.bytes_per_second
                       : 0;
    return share >= NEAR && share <= ABOVE_CEILING;
}

static bool degraded_link(struct explanation *explanation)
{
    return is_near_ceiling(explanation) && explanation->ceiling.degraded &&
           SAY(explanation,
               "The loss is in a PCIe link: %s. Reseat the card, or check the slot's settings",
               explanation->narrowest);
}

static bool slow_port(struct explanation *explanation)
{
    const struct ceiling *fastest = &explanation->fastest_port;
    return is_near_ceiling(explanation) && explanation->ceiling.is_port &&
           fastest->bytes_per_second >= MARKED_GAIN * explanation->ceiling.bytes_per_second *
                                            (explanation->spec.bidirectional ? 0.5 : 1) &&
           SAY(explanation,
               "The loss is in a slow port: %s. The client's %s %s. If the two should match, check "
               "the cable and the switch; else check UCX_NET_DEVICES and UCX_TLS",
               explanation->narrowest, fastest->device, fastest->state);
}

static bool at_ceiling(struct explanation *explanation)
{
    return is_near_ceiling(explanation) && SAY(explanation,
                                               "Nothing is lost in software: %s. Only a faster "
                                               "link or more rails would raise the figure",
                                               explanation->narrowest);
}

/* An error that does not come back, in a run that is no slower for it, explains nothing. */
static bool network_faults(struct explanation *explanation)
{
    const struct rung *own = &explanation->rungs[RUNG_OWN],
                      *again = &explanation->rungs[RUNG_AGAIN];
    bool matters = *again->fault_counter ||
                   speed(explanation, RUNG_AGAIN) >= MARKED_GAIN * speed(explanation, RUNG_OWN);
    return *own->fault_counter && matters &&
           SAY(explanation,
               "A device had errors during the run: %s rose. Check that device and its link, and "
               "then measure again",
               own->fault_counter);
}

static bool error_handling(struct explanation *explanation)
{
    return is_staged(explanation) && goes_directly(explanation, RUNG_NO_ERROR_HANDLING) &&
           SAY(explanation,
               "The loss is in error handling: -e moves this case from %s to %s. Leave -e out if "
               "the application can, or try a newer UCX",
               explanation->rungs[RUNG_NO_ERROR_HANDLING].way, explanation->rungs[RUNG_OWN].way);
}

static bool allocator(struct explanation *explanation)
{
    return is_staged(explanation) && goes_directly(explanation, RUNG_PLAIN_MEMORY) &&
           SAY(explanation,
               "The loss is in the allocator: UCX stages this memory through the host, while %s "
               "goes directly. Send from such buffers%s",
               explanation->rungs[RUNG_PLAIN_MEMORY].options,
               goes_directly(explanation, RUNG_TAG) ? ", or use tags" : "");
}

static bool emulated(struct explanation *explanation)
{
    /* Unless it is told to, cuda_ipc offers gets only between GPUs that have NVLink. */
    bool lacks_get = test_is(explanation->spec.test, ONLY(GET)) &&
                     transports_count_among(
                         &explanation->rungs[RUNG_TAG].path.transports[ROLE_CLIENT], "cuda_ipc");
    return is_staged(explanation) && goes_directly(explanation, RUNG_TAG) &&
           SAY(explanation,
               "The loss is in the operation: UCX emulates or stages %s here, while tags go "
               "directly. Use tags, or try %s",
               explanation->spec.test->name,
               lacks_get ? "UCX_CUDA_IPC_ENABLE_GET_ZCOPY=on" : "a newer UCX");
}

static bool below_rendezvous(struct explanation *explanation)
{
    return is_staged(explanation) && goes_directly(explanation, RUNG_LARGER) &&
           SAY(explanation,
               "The loss is in staging: this size goes through the host, while larger messages go "
               "directly (%s). Try a lower UCX_RNDV_THRESH",
               explanation->rungs[RUNG_LARGER].way);
}

/* If host memory is no faster on the same transport, staging is not what holds the figure down. */
static bool staged(struct explanation *explanation)
{
    const struct spec *spec = &explanation->spec;
    double host = takes_same_transports(explanation, RUNG_HOST_MEMORY)
                      ? gain(explanation, RUNG_HOST_MEMORY)
                      : 0;
    bool must_pass_host = text_equal(spec->memory[SEND], HOST_MEMORY) ||
                          text_equal(spec->memory[RECEIVE], HOST_MEMORY);
    if (!is_staged(explanation) ||
        (explanation->same_machine ? must_pass_host : host > 0 && host < MARKED_GAIN))
        return false;
    return SAY(
        explanation, "The loss is in staging: GPU data goes through the host (%s). %s",
        explanation->rungs[RUNG_OWN].way,
        explanation->rungs[RUNG_COPY].path.copy.peer_access == PEER_ACCESS_NO
            ? "These two GPUs have no peer access; try another pair with --gpu, and check ACS and "
              "the IOMMU"
        : explanation->same_machine
            ? "Check that UCX_TLS allows the GPUs' IPC transport, and that each side sees both GPUs"
            : "Check GPUDirect RDMA with perftest list, and that UCX_TLS and UCX_NET_DEVICES allow "
              "an RDMA port");
}

static bool shared_cpu(struct explanation *explanation)
{
    return explanation->oversubscribed &&
           SAY(explanation, "The loss is in the CPUs: the sides or their threads take turns on "
                            "one. Give each its own with -c");
}

static bool busy_machine(struct explanation *explanation)
{
    return explanation->cpu_share < NEAR &&
           SAY(explanation,
               "The figures cannot be compared: a side that polls had only %.0f%% of its CPUs in "
               "one of these runs. Look for other load on the machines, or a CPU quota",
               100 * explanation->cpu_share);
}

/* The rules after this one compare figures, and only the second run shows how far those stray. */
static bool unrepeated(struct explanation *explanation)
{
    return speed(explanation, RUNG_AGAIN) == 0 &&
           SAY(explanation, "The figures cannot be compared: the case was not repeated, so any "
                            "difference may be noise. Try smaller messages, or run it again");
}

static bool unsteady(struct explanation *explanation)
{
    double ratio = speed(explanation, RUNG_AGAIN) / speed(explanation, RUNG_OWN);
    return ratio > 0 && fmax(ratio, 1 / ratio) >= MARKED_GAIN &&
           SAY(explanation,
               "The figure is not steady: the same case ran %.2f times as fast when it was "
               "repeated. Measure for longer, as with --duration 2s, on a quiet machine",
               ratio);
}

static const struct {
    enum rung_kind kind;
    const char *loss, *remedy;
} options[] = {
    {RUNG_NO_ERROR_HANDLING, "error handling", "Leave -e out if the application can"},
    {RUNG_PLAIN_MEMORY, "the allocator", "Send from such buffers"},
    {RUNG_TAG, "the operation", "Use tags"},
    {RUNG_HOST_MEMORY, "the way to GPU memory",
     "Use the NIC nearest to the GPU, and check that PCIe ACS is off"},
    {RUNG_CONTIGUOUS, "the list of pieces", "Send fewer and larger pieces"},
    {RUNG_ONE_BUFFER, "the rotation of buffers",
     "That is the cost of cold caches, and of any registration that UCX's cache does not keep"},
    {RUNG_WINDOW, "the window", "Keep more operations in flight"},
    {RUNG_LARGER, "the message size", "Send fewer and larger messages"},
};

static double gain_of_option(const struct explanation *explanation, size_t row)
{
    bool is_unfair = options[row].kind == RUNG_HOST_MEMORY &&
                     !takes_same_transports(explanation, RUNG_HOST_MEMORY);
    return is_unfair ? 0 : gain(explanation, options[row].kind);
}

/* Gives the rows of the two largest gains. */
static void rank_options(const struct explanation *explanation, size_t *best, size_t *second)
{
    *best = 0;
    for (size_t row = 1; row < COUNT_OF(options); row++)
        *best = gain_of_option(explanation, row) > gain_of_option(explanation, *best) ? row : *best;
    *second = *best == 0;
    for (size_t row = 0; row < COUNT_OF(options); row++)
        if (row != *best && gain_of_option(explanation, row) > gain_of_option(explanation, *second))
            *second = row;
}

static bool one_option(struct explanation *explanation)
{
    size_t best, second;
    rank_options(explanation, &best, &second);
    double most = gain_of_option(explanation, best), next = gain_of_option(explanation, second);
    return most >= MARKED_GAIN && (next < MARKED_GAIN || most >= MARKED_GAIN * next) &&
           SAY(explanation, "The loss is in %s: %s is %.3g times as fast. %s", options[best].loss,
               explanation->rungs[options[best].kind].options, most, options[best].remedy);
}

static bool several_options(struct explanation *explanation)
{
    size_t best, second;
    rank_options(explanation, &best, &second);
    return gain_of_option(explanation, best) >= MARKED_GAIN &&
           SAY(explanation,
               "The contrasts do not single out a cause: %s and %s each gain about as much. Try "
               "both",
               explanation->rungs[options[best].kind].options,
               explanation->rungs[options[second].kind].options);
}

static bool protocol(struct explanation *explanation)
{
    return gain(explanation, RUNG_UCT) >= MARKED_GAIN &&
           SAY(explanation,
               "The loss is in UCP's protocol (%s): the bare transport is %.3g times as fast. %s",
               explanation->rungs[RUNG_OWN].way, gain(explanation, RUNG_UCT),
               explanation->spec.size.total < KIB
                   ? "At this size that is its cost for each message, which only fewer messages "
                     "avoid"
                   : "Try other values of UCX_RNDV_THRESH and UCX_RNDV_SCHEME");
}

/* A contrast that is much slower than the case is no bound on it. */
static bool matches(const struct explanation *explanation, enum rung_kind kind)
{
    return gain(explanation, kind) >= NEAR && gain(explanation, kind) <= 1 / NEAR;
}

static bool copy_engine(struct explanation *explanation)
{
    return matches(explanation, RUNG_COPY) &&
           SAY(explanation, "Nothing is lost in UCX: the GPU's own copy is no faster. If that is "
                            "too slow, look at the GPU's link");
}

static bool transport(struct explanation *explanation)
{
    return matches(explanation, RUNG_UCT) &&
           SAY(explanation,
               "Nothing is lost in UCP: the bare transport is no faster (%s). If that is too slow, "
               "look at the device, the network and the CPUs' placement",
               explanation->rungs[RUNG_UCT].options);
}

static bool unknown(struct explanation *explanation)
{
    return SAY(explanation, "The contrasts do not single out a cause");
}

void explanation_find_cause(struct explanation *explanation)
{
    static const struct {
        const char *cause;
        bool (*applies)(struct explanation *explanation);
    } rules[] = {
        {"degraded-link", degraded_link},
        {"slow-port", slow_port},
        {"ceiling", at_ceiling},
        {"error-handling", error_handling},
        {"allocator", allocator},
        {"emulated", emulated},
        {"staged", below_rendezvous},
        {"staged", staged},
        {"device-errors", network_faults},
        {"shared-cpu", shared_cpu},
        {"busy", busy_machine},
        {"unknown", unrepeated},
        {"unsteady", unsteady},
        {"option", one_option},
        {"unknown", several_options},
        {"protocol", protocol},
        {"copy-engine", copy_engine},
        {"transport", transport},
        {"unknown", unknown},
    };
    size_t rule = 0;
    while (!rules[rule].applies(explanation))
        rule++;
    explanation->cause = rules[rule].cause;
    TEXT_APPEND(explanation->sentence, ".");
}
