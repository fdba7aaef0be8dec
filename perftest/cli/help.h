/* --help, from the commands' rows. */
#ifndef PERFTEST_CLI_HELP_H
#define PERFTEST_CLI_HELP_H

#include "cli/command.h"

#include <stdio.h>

void help_print(FILE *stream, const struct command *command);

/* The pieces that the man page shares. */

/* A row's help, with its default. */
void help_describe_option(const struct option_row *row, char *text, size_t size);

struct help_entry {
    const char *term, *meaning;
};

/* Each ends with an empty entry. */
extern const struct help_entry help_exit_codes[], help_environment[];

#endif
