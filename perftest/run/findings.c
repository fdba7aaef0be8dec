/* One small rule for each warning. */
#include "run/findings.h"

#include "base/fields.h"
#include "base/text.h"
#include "model/settings.h"

#include <string.h>

/* Below this, copying through the host is the usual and often the fastest way. */
#define LARGE_MESSAGE (64 * KIB)
/* A few ticks of the scheduler: one interruption would show in the figure. */
#define SHORT_RUN_SECONDS 0.01
#define MARKED_SHIFT 1.25
#define MARKED_WAITING 0.1

void findings_from_spec(struct result *result)
{
    const struct spec *spec = result->spec;
    for (size_t i = 0; i < settings_options.count; i++) {
        const struct option_row *row = &settings_options.rows[i];
        if (!spec_heeds(spec, row) && option_differs(row, spec, spec_defaults()))
            result_warn(result, row->name, "%s does not apply to %s, and is ignored",
                        option_label(row).text, spec->test->name);
    }

    bool scattered = spec_is_scattered(spec, SEND) || spec_is_scattered(spec, RECEIVE);
    bool asks_iov = spec->layout.iov[SEND] || spec->layout.iov[RECEIVE];
    bool takes_uct_layout = test_is(spec->test, ALL_UCT & ~ALL_ATOMIC);
    if ((asks_iov && (!scattered || takes_uct_layout)) ||
        (spec->layout.uct != LAYOUT_SHORT && !takes_uct_layout))
        result_warn(result, "layout", "this -D/--layout does not apply to %s, and is ignored",
                    spec->test->name);
    if (spec->stride && (!scattered || spec->size.piece_count == 1))
        result_warn(result, "stride",
                    "-i is the distance between scatter-gather pieces, and this case has none; "
                    "the number of iterations is -n");
    if (spec->verify_all && !test_has_passive_target(spec->test))
        result_warn(
            result, "verify-all",
            "with -V the figures include writing and checking every message, one at a time");
}

static bool any_starts_with(const json_t *names, const char *const *prefixes)
{
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        for (const char *const *prefix = prefixes; name && *prefix; prefix++)
            if (text_starts_with(name, *prefix))
                return true;
    }
    return false;
}

static void check_gpu_path(struct result *result, const struct observations *seen)
{
    static const char *const host_only[] = {"sysv/", "posix/", "cma/",  "xpmem/",
                                            "knem/", "tcp/",   "self/", NULL};
    const struct spec *spec = result->spec;
    const char *protocol = result->protocol;
    if (!seen->on_gpu[SEND] && !seen->on_gpu[RECEIVE])
        return;
    bool staged = strstr(protocol, "emulation") || strstr(protocol, "copy-in") ||
                  strstr(protocol, "frag host") || any_starts_with(result->transports, host_only);
    if (staged && spec->size.total >= LARGE_MESSAGE) {
        char path[400];
        result_describe_path(result, path, sizeof path);
        result_warn(result, "staged",
                    "large GPU messages were staged through the host or emulated (%.200s), so this "
                    "is not the speed of a direct link",
                    path);
    }
    if (field_flag(seen->paths[ROLE_CLIENT], "left_on_host") ||
        field_flag(seen->paths[ROLE_SERVER], "left_on_host"))
        result_warn(
            result, "left-on-host",
            "timed messages stayed in UCX's host buffers and never reached %s memory; use %s",
            spec->memory[RECEIVE], test_is(spec->test, ONLY(AM)) ? "-y" : "-r recv");
    if (spec->test->pattern == PATTERN_PING_PONG && test_is(spec->test, ALL_ONE_SIDED) &&
        seen->on_gpu[RECEIVE])
        result_warn(result, "polled",
                    "%s polls GPU memory by copying from it, and that cost is inside the figure",
                    spec->test->name);
}

static void check_places(struct result *result, const struct observations *seen)
{
    const struct spec *spec = result->spec;
    const char *pci = field_text(result->sides[ROLE_CLIENT], "pci");
    if (seen->same_machine && !spec->loopback && *pci && seen->on_gpu[SEND] &&
        seen->on_gpu[RECEIVE] && text_equal(pci, field_text(result->sides[ROLE_SERVER], "pci")))
        result_warn(
            result, "same-gpu",
            "both sides use the same GPU (%s), so no link between GPUs is measured; see --gpu",
            pci);
    if (field_flag(seen->connected[ROLE_CLIENT], "crowded") ||
        field_flag(seen->connected[ROLE_SERVER], "crowded"))
        result_warn(result, "same-cpu",
                    "%s share a CPU and take turns on it, so the figures are poor; see -c",
                    spec->threads > 1 ? "threads" : "both sides");
    for (int role = ROLE_CLIENT; role <= (spec->loopback ? ROLE_CLIENT : ROLE_SERVER); role++) {
        const char *nearer = field_text(seen->ended[role], "nearer_cpus");
        if (*nearer)
            result_warn(result, role_names[role],
                        "the %s ran on CPU %u, far from its %s; CPUs %.200s are near",
                        role_names[role], (unsigned)field_count(result->sides[role], "cpu"),
                        *field_text(result->sides[role], "pci") ? "GPU" : "NIC", nearer);
    }
}

static void check_error_handling(struct result *result, const struct observations *seen)
{
    static const char *const shared_memory[] = {"sysv/", "posix/", "xpmem/", "self/", NULL};
    const json_t *path = seen->paths[ROLE_CLIENT];
    if (result->spec->error_mode == ERROR_MODE_NONE)
        return;
    bool same_host =
        seen->same_machine && text_equal(field_text(result->sides[ROLE_CLIENT], "host"),
                                         field_text(result->sides[ROLE_SERVER], "host"));
    if (same_host && field_flag(path, "has_shared_memory") &&
        !any_starts_with(json_object_get(path, "lanes"), shared_memory))
        result_warn(result, "error-handling",
                    "error handling (-e) moved this run off shared memory; UCX_MM_ERROR_HANDLING=y "
                    "brings back posix and sysv, though not cma");
    if (field_flag(path, "blind_to_peer_failure"))
        result_warn(result, "error-handling",
                    "%s does not report a peer's failure, so -e changes little; the control "
                    "connection still does",
                    result->spec->transport);
}

static void check_directions(struct result *result)
{
    const double uneven = 1.1;
    double out = result->directions[ROLE_CLIENT].seconds,
           in = result->directions[ROLE_SERVER].seconds;
    if (result->spec->bidirectional && (out > uneven * in || in > uneven * out))
        result_warn(result, "uneven",
                    "one direction took %s and the other %s, so the slower had the link alone for "
                    "a time, and their sum reads high",
                    units_seconds(out).text, units_seconds(in).text);
}

void findings_from_run(struct result *result, const struct observations *seen)
{
    double seconds = result->row.overall.seconds, shift = seen->rate_shift;
    check_gpu_path(result, seen);
    check_places(result, seen);
    check_error_handling(result, seen);
    if (seconds < SHORT_RUN_SECONDS)
        result_warn(result, "short",
                    "the run took only %s, which is too short to mean much; raise -n, or use "
                    "--duration",
                    units_seconds(seconds).text);
    else if (seen->waiting_share > MARKED_WAITING)
        result_warn(result, "delay",
                    "about %.0f%% of the run went on waiting for the receiver's last word, so the "
                    "figures read low for the link; raise -n or --duration",
                    100 * seen->waiting_share);
    check_directions(result);
    if (shift > MARKED_SHIFT || shift < 1 / MARKED_SHIFT)
        result_warn(result, "shift",
                    "the rate shifted during the run: the second half's was %.2f times the first's",
                    shift);
}
