/* When a paired comparison analyses its data, and what share of alpha (the allowed chance of a
 * wrong interval) each analysis spends.
 *
 * Interim analysis j spends 1 / (2 j (j + 1)), which adds up to less than a half however many there
 * are, and the final analysis spends the other half. So all intervals hold together, and stopping
 * at the first clear one is no riskier than a single analysis. */
#ifndef PERFTEST_GATE_ALPHA_SPENDING_H
#define PERFTEST_GATE_ALPHA_SPENDING_H

#include <stddef.h>

#define ALPHA_SPENDING_LAST_SHARE 0.5

struct alpha_spending {
    size_t analyses; /* taken so far */
    size_t next_due; /* in pairs */
};

/* `tail` is the alpha of one bound of one case, over all analyses. */
struct alpha_spending alpha_spending_start(double tail);
/* The share of alpha that an analysis after this many pairs spends, or 0 if none is due. */
double alpha_spending_share(struct alpha_spending *spending, size_t pair_count);

#endif
