/* Where a verdict came from: the command, the machines and the versions. With these, a report can
 * stand by itself. */
#ifndef PERFTEST_GATE_ORIGIN_H
#define PERFTEST_GATE_ORIGIN_H

#include "gate/samples.h"

#include <stdio.h>

void origin_write_markdown(FILE *stream, const char *command, const struct sample_set *set);
/* Adds the members "command", "base" and "new". */
void origin_add_to_record(json_t *record, const char *command, const struct sample_set *set);

#endif
