/* Words into options and operands, for command lines and batch lines alike. */
#ifndef PERFTEST_OPTIONS_ARGUMENTS_H
#define PERFTEST_OPTIONS_ARGUMENTS_H

#include "options/option.h"

/* Points into the words, which must outlive it. */
struct arguments {
    struct assignment *assignments;
    size_t assignment_count;
    const char **operands;
    size_t operand_count;
};

/* `words[0]` is the program's, command's or line's name, and is skipped. Dashes that a word
 * processor has changed are mended in place. Values are not looked at yet.
 * A failure describes the first bad word, and still yields the other options. Call
 * arguments_release() after it, too. */
bool arguments_split(const struct option_table *table, int count, char **words,
                     struct arguments *arguments, struct error *error);
void arguments_release(struct arguments *arguments);

bool arguments_have(const struct arguments *arguments, const char *option_name);

/* Turns typographic dashes into '-', up to any '='. That only ever shortens the word. */
void arguments_straighten_dashes(char *word);
/* Whether this is a space that looks like an ordinary one, or like nothing at all. */
bool arguments_is_odd_space(uint32_t character);

#endif
