/* Where one side of a case runs: which GPU, which CPUs, whose memory. This is settled in three
 * steps, since each choice depends on the other side's last. */
#ifndef PERFTEST_MEASURE_PLACEMENT_H
#define PERFTEST_MEASURE_PLACEMENT_H

#include "engine/engine.h"
#include "place/topology.h"
#include "supervisor/child.h"

struct placement {
    const struct child_options *options;
    struct topology *topology;
    struct cpu_set inherited;
    struct engine_case *run;
    bool shares_machine; /* with a peer that is another process */
    bool checked_ports;
    json_t *discovery;
    struct cpu_claim claim;
    struct cpu_set cpus;
    uint64_t host_bytes, available_bytes;
    uint64_t held_bytes; /* by both sides' last case; these are freed or used again */
};

void placement_init(struct placement *placement, const struct child_options *options);
void placement_release(struct placement *placement);

/* Finds the memory types, and tells which GPUs there are. */
bool placement_discover(struct placement *placement, struct engine_case *run, bool same_machine,
                        json_t *data, struct error *error);
/* By direction. It takes both surveys, since a side loads only the modules that it uses itself. */
void placement_find_gpu_buffers(const json_t *discovery, const json_t *other_discovery,
                                bool on_gpu[2]);
/* Opens a GPU, and tells which CPUs are near it and how much memory is needed. */
bool placement_claim(struct placement *placement, const json_t *peer, json_t *data,
                     struct error *error);
/* Moves to the chosen CPUs. Describes the side under "side". */
bool placement_bind(struct placement *placement, const json_t *peer, json_t *data,
                    struct error *error);

/* Appends their PCI addresses, of which there is at least one, to `addresses`. */
bool placement_list_gpus(const struct memory *memory, json_t *addresses, struct error *error);
/* A host's ranks take one GPU of each package before a second partition of any. */
unsigned placement_rank_gpu(const json_t *gpus, unsigned local_rank);
/* The CPUs that a rank shares out with those of its neighbours that get the same answer. */
void placement_rank_cpus(const struct topology *topology, const struct cpu_claim *claim,
                         struct cpu_set *cpus);

bool placement_place_thread(void *placement, unsigned thread, struct error *error);
bool placement_is_oversubscribed(const struct placement *placement, const json_t *peer);
/* Describes under "side" where the case in fact ran. */
void placement_describe_end(const struct placement *placement, const struct engine_location *site,
                            json_t *data);

#endif
