/* Every record carries its hosts and the size of the plan, so that a file cut anywhere can still be
 * judged, and is known to be cut. */
#include "cluster/records.h"

#include "base/alloc.h"
#include "base/fields.h"
#include "base/text.h"
#include "base/units.h"
#include "records/reader.h"
#include "records/record.h"

#include <stdlib.h>
#include <string.h>

static const char *const state_names[] = {[LINK_PLANNED] = "skipped",
                                          [LINK_MEASURED] = "ok",
                                          [LINK_FAILED] = "failed",
                                          [LINK_CORRUPT] = "failed"};
static const char *const end_keys[2][3] = {{"from", "from_host", "from_place"},
                                           {"to", "to_host", "to_place"}};
static const char *const device_keys[] = {"devices", "to_devices"};

static json_t *create(const struct cluster *cluster, const char *kind)
{
    json_t *record = record_create(kind);
    field_set_count(record, "ranks", cluster->rank_count);
    field_set_count(record, "planned", cluster->planned);
    return record;
}

static json_t *create_for_link(const struct cluster *cluster, const char *kind,
                               const struct link *link, enum link_state state)
{
    json_t *record = create(cluster, kind);
    for (int end = 0; end < 2; end++) {
        unsigned rank = end ? link->to : link->from;
        field_set_count(record, end_keys[end][0], rank);
        field_set_text(record, end_keys[end][1], cluster_text(cluster, cluster->ranks[rank].host));
        field_set_count(record, end_keys[end][2], cluster->ranks[rank].place);
    }
    field_set_text(record, "status", state_names[state]);
    if (state == LINK_CORRUPT)
        field_set_flag(record, "corrupt", true);
    return record;
}

static void set_speed(json_t *object, const struct speed *speed)
{
    if (speed->bytes_per_second > 0)
        field_set_number(object, "bytes_per_second", speed->bytes_per_second);
    if (speed->latency > 0)
        field_set_number(object, "latency_us", speed->latency * MICROSECONDS);
}

static void set_path(json_t *record, const struct cluster *cluster, const struct link *link)
{
    field_set_text(record, "protocol",
                   link->protocol ? cluster_text(cluster, link->protocol) : "unknown");
    for (int end = 0; end < 2; end++)
        field_set_text(record, device_keys[end], cluster_text(cluster, link->devices[end]));
    json_object_set_new(record, "staged", staging_to_json(link->staging));
}

json_t *cluster_link_record(const struct cluster *cluster, const struct link *link)
{
    json_t *record = create_for_link(cluster, "link", link, link->state);
    field_set_count(record, "round", link->round + 1U);
    set_speed(record, &link->speed);
    field_set_text(record, link->state == LINK_MEASURED ? "transports" : "reason",
                   cluster_text(cluster, link->text));
    if (link->state == LINK_MEASURED)
        set_path(record, cluster, link);
    field_set_flag(record, "verified", link->state == LINK_MEASURED);
    json_object_set(record, "spec", cluster->spec);
    return record;
}

json_t *cluster_retest_record(const struct cluster *cluster, const struct link *link)
{
    json_t *record = create_for_link(cluster, "retest", link, link->retest),
           *reference = json_object();
    set_speed(record, &link->alone);
    set_speed(reference, &link->reference);
    json_object_set_new(record, "reference", reference);
    if (link->retest != LINK_MEASURED)
        field_set_text(record, "reason", cluster_text(cluster, link->text));
    return record;
}

json_t *cluster_rank_record(const struct cluster *cluster, unsigned number)
{
    const struct rank *rank = &cluster->ranks[number];
    json_t *record = create(cluster, "rank");
    field_set_count(record, "rank", number);
    field_set_text(record, "host", cluster_text(cluster, rank->host));
    field_set_count(record, "place", rank->place);
    field_set_text(record, "pci", cluster_text(cluster, rank->pci));
    field_set_text(record, "nic", cluster_text(cluster, rank->nic));
    field_set_flag(record, "crowded", rank->oversubscribed);
    field_set_text(record, "status", rank->fault ? "failed" : "ok");
    if (rank->fault)
        field_set_text(record, "reason", cluster_text(cluster, rank->fault));
    return record;
}

static bool read_rank_number(struct cluster *cluster, const json_t *record, const char *key,
                             unsigned *rank, struct error *error)
{
    const json_t *value = json_object_get(record, key);
    if (!json_is_number(value) || json_number_value(value) < 0 ||
        json_number_value(value) >= CLUSTER_RANKS_MAX)
        return fail(error, STATUS_USAGE, "\"%s\" must be a rank from 0 to %d", key,
                    CLUSTER_RANKS_MAX - 1);
    *rank = (unsigned)json_number_value(value);
    cluster_reserve_ranks(cluster, *rank + 1);
    return true;
}

static bool take_rank(struct cluster *cluster, const json_t *record, struct error *error)
{
    unsigned number;
    if (!read_rank_number(cluster, record, "rank", &number, error))
        return false;
    const char *reason = field_text(record, "reason");
    bool ok = text_equal(field_text(record, "status"), "ok");
    /* A damaged record is no reason to blame its rank. */
    if (!ok && !text_equal(field_text(record, "status"), "failed"))
        return fail(error, STATUS_USAGE, "a rank's \"status\" must be \"ok\" or \"failed\"");
    cluster->ranks[number] = (struct rank){
        .host = cluster_intern(cluster, field_text(record, "host")),
        .pci = cluster_intern(cluster, field_text(record, "pci")),
        .nic = cluster_intern(cluster, field_text(record, "nic")),
        .place = (uint16_t)field_count(record, "place"),
        .fault = ok ? 0 : cluster_intern(cluster, *reason ? reason : "it failed"),
        .oversubscribed = field_flag(record, "crowded"),
    };
    return true;
}

static uint32_t *slot_of(struct cluster_reader *reader, unsigned from, unsigned to)
{
    const struct cluster *cluster = reader->cluster;
    if (reader->index_side < cluster->rank_count) {
        while (reader->index_side < cluster->rank_count)
            reader->index_side = reader->index_side ? 2 * reader->index_side : 16;
        free(reader->index);
        reader->index =
            alloc_zeroed(reader->index_side * reader->index_side, sizeof *reader->index);
        for (uint32_t i = 0; i < cluster->link_count; i++)
            reader->index[cluster->links[i].from * reader->index_side + cluster->links[i].to] =
                i + 1;
    }
    return &reader->index[from * reader->index_side + to];
}

static bool find_link(struct cluster_reader *reader, const json_t *record, struct link **link,
                      struct error *error)
{
    struct cluster *cluster = reader->cluster;
    unsigned ends[2];
    for (int end = 0; end < 2; end++) {
        if (!read_rank_number(cluster, record, end_keys[end][0], &ends[end], error))
            return false;
        struct rank *rank = &cluster->ranks[ends[end]];
        if (!rank->host) {
            rank->host = cluster_intern(cluster, field_text(record, end_keys[end][1]));
            rank->place = (uint16_t)field_count(record, end_keys[end][2]);
        }
    }
    if (ends[0] == ends[1])
        return fail(error, STATUS_USAGE, "a link from rank %u to itself", ends[0]);
    uint32_t *slot = slot_of(reader, ends[0], ends[1]);
    if (*slot == 0) {
        cluster_add_link(cluster, ends[0], ends[1], 0);
        *slot = (uint32_t)cluster->link_count;
    }
    *link = &cluster->links[*slot - 1];
    return true;
}

static float figure_of(double value)
{
    return value > 0 && value < 1e30 ? (float)value : 0;
}

static struct speed read_speed(const json_t *object)
{
    return (struct speed){figure_of(field_number(object, "bytes_per_second")),
                          figure_of(field_number(object, "latency_us") / MICROSECONDS)};
}

static bool take_link(struct cluster_reader *reader, json_t *record, bool is_retest,
                      struct error *error)
{
    struct cluster *cluster = reader->cluster;
    struct link *link;
    if (!find_link(reader, record, &link, error))
        return false;
    const char *status = field_text(record, "status");
    struct speed speed = read_speed(record);
    bool has_figure = speed.bytes_per_second > 0 || (is_retest && speed.latency > 0);
    enum link_state state = field_flag(record, "corrupt")            ? LINK_CORRUPT
                            : text_equal(status, "failed")           ? LINK_FAILED
                            : text_equal(status, "ok") && has_figure ? LINK_MEASURED
                                                                     : LINK_PLANNED;
    if (state != LINK_MEASURED)
        speed = (struct speed){0, 0};
    if (!is_retest || state != LINK_MEASURED)
        link->text = cluster_intern(
            cluster, field_text(record, state == LINK_MEASURED ? "transports" : "reason"));
    if (is_retest) {
        link->retest = (uint8_t)state;
        link->alone = speed;
        link->reference = read_speed(json_object_get(record, "reference"));
    } else {
        link->state = (uint8_t)state;
        link->speed = speed;
        link->protocol = cluster_intern(cluster, field_text(record, "protocol"));
        link->staging = (uint8_t)staging_from_json(json_object_get(record, "staged"));
        for (int end = 0; end < 2; end++)
            link->devices[end] = cluster_intern(cluster, field_text(record, device_keys[end]));
    }
    if (!cluster->spec)
        cluster->spec = json_incref(json_object_get(record, "spec"));
    return true;
}

bool cluster_reader_take(void *context, json_t *record, size_t line, struct error *error)
{
    struct cluster_reader *reader = context;
    struct cluster *cluster = reader->cluster;
    const char *kind = field_text(record, "kind"), *run = field_text(record, "run");
    (void)line;
    if (!text_equal(kind, "link") && !text_equal(kind, "retest") && !text_equal(kind, "rank"))
        return true;
    if (*reader->run && strncmp(run, reader->run, sizeof reader->run - 1) != 0)
        return fail(error, STATUS_USAGE,
                    "a second acceptance run starts here; give each its own file");
    TEXT_COPY(reader->run, run);
    if (field_count(record, "planned") > cluster->planned)
        cluster->planned = field_count(record, "planned");
    return text_equal(kind, "rank") ? take_rank(cluster, record, error)
                                    : take_link(reader, record, text_equal(kind, "retest"), error);
}

void cluster_reader_release(struct cluster_reader *reader)
{
    free(reader->index);
    reader->index = NULL;
}

bool cluster_load(const char *path, struct cluster *cluster, struct error *error)
{
    struct cluster_reader reader = {.cluster = cluster};
    bool read = reader_skim(path, cluster_reader_take, &reader, error);
    cluster_reader_release(&reader);
    return read && (cluster->rank_count > 0 ||
                    fail(error, STATUS_USAGE, "%s holds no records of perftest accept", path));
}
