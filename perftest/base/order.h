/* Sorting numbers, and their median and mean. */
#ifndef PERFTEST_BASE_ORDER_H
#define PERFTEST_BASE_ORDER_H

#include <stddef.h>

void order_sort(double *values, size_t count);
/* Leaves `values` sorted. There must be at least one. */
double order_median(double *values, size_t count);
double order_mean(const double *values, size_t count);

#endif
