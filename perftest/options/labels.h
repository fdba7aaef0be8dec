/* --label KEY=VALUE. Any command can have this row, and cli/commands.c hands its values to the
 * records. */
#ifndef PERFTEST_OPTIONS_LABELS_H
#define PERFTEST_OPTIONS_LABELS_H

#include "options/values.h"

extern const struct option_type value_labels; /* struct text_list; each use adds one */

/* clang-format off */
#define LABEL_ROW(offset) \
    {"label", 0, "KEY=VALUE", &value_labels, offset, SCOPE_PROCESS, .flags = OPTION_FOR_CLIENT, \
     .help = "put this into the labels of each record, as in commit=3f2a; may be repeated"}
/* clang-format on */

#endif
