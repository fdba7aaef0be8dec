/* The answers to model/query.h. */
#ifndef PERFTEST_MEASURE_QUERY_H
#define PERFTEST_MEASURE_QUERY_H

#include "model/query.h"

bool query_answer(struct query *query, struct error *error);

#endif
