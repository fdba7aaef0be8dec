/* How much likelier a fault makes a count of bad samples than chance does. */
#include "accept/judge/stages.h"

#include <math.h>

/* The logarithm of how likely the counts are at an unknown rate, with Jeffreys' prior. */
static double likelihood(double bad, double good)
{
    return lgamma(bad + 0.5) + lgamma(good + 0.5) - lgamma(bad + good + 1) - log(M_PI);
}

/* The same for a fault, half of which are steady. */
static double likelihood_of_fault(double bad, double good)
{
    return (good > 0 ? likelihood(bad, good) : log1p(exp(likelihood(bad, good)))) - M_LN2;
}

double odds_gain(double bad, double good, double usual_rate)
{
    if (bad <= usual_rate * (bad + good))
        return -INFINITY;
    return likelihood_of_fault(bad, good) - bad * log(usual_rate) - good * log1p(-usual_rate);
}

double odds_gain_over_rest(double bad, double good, double other_bad, double other_good)
{
    if (bad * other_good <= LOSS_ODDS * other_bad * good)
        return -INFINITY;
    return fmin(odds_gain(bad, good, DIP_RATE), likelihood_of_fault(bad, good) +
                                                    likelihood(other_bad, other_good) -
                                                    likelihood(bad + other_bad, good + other_good));
}

double odds_on_link(const struct verdict *verdict, double bad, double good)
{
    return odds_gain(bad, good, DIP_RATE) - log1p((double)verdict->cluster->link_count);
}

size_t odds_depth(const struct verdict *verdict, const struct sample *sample, enum symptom symptom)
{
    double bar = grade_of(verdict, sample)->bars[LINK_BANDWIDTH];
    double shortfall = symptom == SYMPTOM_SLOW ? log(bar / sample->speed.bytes_per_second) : 0;
    return (size_t)fmin(DEPTHS - 1, shortfall / DEPTH_STEP);
}

uint32_t odds_count_alike(const uint32_t by_depth[DEPTHS])
{
    uint32_t most = 0;
    for (size_t depth = 1; depth < DEPTHS; depth++)
        most = (uint32_t)fmax(most, by_depth[depth - 1] + by_depth[depth]);
    return most;
}

double odds_gain_with_depths(enum symptom symptom, double bad, double good,
                             const uint32_t by_depth[DEPTHS])
{
    double alike = symptom == SYMPTOM_SLOW ? odds_count_alike(by_depth) : 0;
    return fmax(odds_gain(bad, good, DIP_RATE),
                odds_gain(alike, good, DIP_RATE * SAME_DEPTH) + log(SAME_DEPTH));
}
