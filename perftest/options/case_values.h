/* The kinds of option value that only a benchmark has. Each says what its field is. */
#ifndef PERFTEST_OPTIONS_CASE_VALUES_H
#define PERFTEST_OPTIONS_CASE_VALUES_H

#include "options/option.h"

extern const struct option_type value_test;                       /* const struct test * */
extern const struct option_type value_message_size;               /* struct message_size */
extern const struct option_type value_iterations, value_run_time; /* struct run_length */
extern const struct option_type value_memory_pair;                /* char[2][OPTION_WORD_SIZE] */
extern const struct option_type value_layout;                     /* struct layout */
extern const struct option_type value_threads;                    /* uint64_t */
extern const struct option_type value_cpu_list;                   /* struct cpu_list */
extern const struct option_type value_sweep;                      /* struct sweep */
/* No field: the option is known but not available, and the row's help says why. */
extern const struct option_type value_refused;

#endif
