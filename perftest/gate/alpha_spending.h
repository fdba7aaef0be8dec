/* When a paired comparison may look at its data, and how much of the allowed risk each look spends.
 *
 * Early look number j spends 1 / (2 j (j + 1)) of it, which adds up to less than a half however
 * many there are, and the last look spends the other half. So all intervals hold together, and
 * stopping at the first clear one is no riskier than looking once. */
#ifndef PERFTEST_GATE_ALPHA_SPENDING_H
#define PERFTEST_GATE_ALPHA_SPENDING_H

#include <stddef.h>

#define ALPHA_SPENDING_LAST_SHARE 0.5

struct alpha_spending {
    size_t analyses; /* taken so far */
    size_t next_due; /* in pairs */
};

/* `tail` is the whole risk of one bound of one case. */
struct alpha_spending alpha_spending_start(double tail);
/* The share of the risk that a look after this many pairs spends, or 0 if none is due. */
double alpha_spending_share(struct alpha_spending *sequence, size_t pair_count);

#endif
