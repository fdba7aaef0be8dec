/* The order of the stages, and the outcome. */
#include "accept/judge/stages.h"
#include "accept/judge/wording.h"
#include "base/alloc.h"

#include <stdlib.h>

/* A job that is being cancelled loses ranks and links for no fault of theirs. */
static void blame_nobody(struct verdict *verdict)
{
    verdict_remark(verdict, "the run was interrupted, so nothing is blamed");
    FOR_EACH (const struct finding, finding, verdict->findings, verdict->finding_count)
        if (finding->ways)
            verdict_remark(verdict, "worth another run: %s: %s", word_part(verdict, finding),
                           finding->text);
    verdict->finding_count = 0;
}

void judge_classify(const struct cluster *cluster, const struct criteria *criteria,
                    struct verdict *verdict)
{
    *verdict =
        (struct verdict){.cluster = cluster,
                         .criteria = criteria,
                         .grades = alloc_zeroed(cluster->sample_count, sizeof(struct grade)),
                         .blamed = alloc_zeroed(cluster->rank_count, 1),
                         .has_retired = alloc_zeroed(cluster->rank_count, sizeof(bool)),
                         .shared_faults = alloc_zeroed(cluster->rank_count, sizeof(uint16_t)),
                         .texts = alloc_zeroed(1, sizeof(struct names))};
    fabric_init(&verdict->fabric, cluster);
    judge_expect(verdict);
}

void judge_cluster(const struct cluster *cluster, const struct criteria *criteria,
                   struct verdict *verdict)
{
    judge_classify(cluster, criteria, verdict);
    judge_find_symptoms(verdict);
    judge_infer_leaves(verdict);
    judge_inventory(verdict);
    judge_ranks(verdict);
    judge_blame(verdict);
    judge_uplinks(verdict);
    judge_coverage(verdict);
    judge_group_findings(verdict);
    if (cluster->interrupted)
        blame_nobody(verdict);
    if (verdict->finding_count > 0 || verdict->unmeasured > 0 || cluster->pending ||
        cluster->interrupted)
        verdict->status = STATUS_CHECK_FAILED;
    else if (verdict->undecided)
        verdict->status = STATUS_UNDECIDED;
}

void verdict_release(struct verdict *verdict)
{
    names_release(&verdict->classes);
    names_release(&verdict->remarks);
    names_release(verdict->texts);
    void *owned[] = {verdict->grades, verdict->blamed,      verdict->uplinks,
                     verdict->causes, verdict->findings,    verdict->wishes,
                     verdict->texts,  verdict->has_retired, verdict->shared_faults};
    for (size_t i = 0; i < COUNT_OF(owned); i++)
        free(owned[i]);
    fabric_release(&verdict->fabric);
}
