/* Order statistics. */
#include "base/order.h"

#include <stdlib.h>

static int compare(const void *first, const void *second)
{
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

void order_sort(double *values, size_t count)
{
    if (count > 1)
        qsort(values, count, sizeof *values, compare);
}

double order_median(double *values, size_t count)
{
    order_sort(values, count);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

double order_mean(const double *values, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum / (double)count;
}
