/* Student's distribution, which for whole degrees of freedom is a finite series. */
#include "gate/prediction.h"

#include "base/order.h"

#include <math.h>

#define BISECTIONS 60

/* The chance that |t| is below sqrt(degrees) * tan(angle). */
static double chance_within(double angle, size_t degrees)
{
    bool is_odd = degrees % 2;
    double cosine = cos(angle), term = is_odd ? cosine : 1, sum = 0;
    for (size_t power = is_odd; power + 2 <= degrees; power += 2) {
        sum += term;
        term *= cosine * cosine * (double)(power + 1) / (double)(power + 2);
    }
    return is_odd ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

static double critical_t(size_t degrees, double tail)
{
    double low = 0, high = M_PI_2;
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = (low + high) / 2;
        *(chance_within(middle, degrees) < 1 - 2 * tail ? &low : &high) = middle;
    }
    return sqrt((double)degrees) * tan(high);
}

static double variance_of(const double *values, size_t count)
{
    double mean = order_mean(values, count), squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += (values[i] - mean) * (values[i] - mean);
    return count > 1 ? squares / (double)(count - 1) : 0;
}

struct shift prediction_shift(const double *base, size_t base_count, const double *candidate,
                              size_t candidate_count, double tail)
{
    double variance = variance_of(base, base_count);
    double own = fmax(variance, variance_of(candidate, candidate_count));
    double margin = critical_t(base_count - 1, tail) *
                    sqrt(variance / (double)base_count + own / (double)candidate_count);
    double estimate = order_mean(candidate, candidate_count) - order_mean(base, base_count);
    return (struct shift){estimate, estimate - margin, estimate + margin};
}
