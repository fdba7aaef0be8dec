/* getopt_long, driven by an option table, with messages that say what to write instead. */
#include "options/arguments.h"

#include "base/alloc.h"
#include "base/text.h"

#include <ctype.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* getopt gives this for an operand, and the row's number plus ROW_BASE for a long option. */
#define OPERAND 1
#define ROW_BASE 256

bool arguments_is_odd_space(uint32_t character)
{
    return character == 0xa0 || (character >= 0x2000 && character <= 0x200b) ||
           character == 0x202f || character == 0x205f || character == 0x2060 ||
           character == 0x3000 || character == 0xfeff;
}

static bool is_dash(uint32_t character)
{
    return character == '-' || (character >= 0x2010 && character <= 0x2015) || character == 0x2212;
}

void arguments_straighten_dashes(char *word)
{
    char *to = word;
    while (*word && *word != '=') {
        uint32_t character;
        size_t length = text_decode(word, &character);
        if (length > 0 && is_dash(character)) {
            *to++ = '-';
            word += length;
        } else {
            *to++ = *word++;
        }
    }
    memmove(to, word, strlen(word) + 1);
}

static const struct option_row *find_long(const struct option_table *table, const char *word)
{
    char name[64];
    TEXT_FORMAT(name, "%.*s", (int)strcspn(word, "="), word);
    return option_find(table, name);
}

/* Word processors make one long dash of two short ones, so "—local" was "--local". */
static void mend_option(const struct option_table *table, char *word)
{
    uint32_t first;
    size_t length = text_decode(word, &first);
    if (length == 0 || !is_dash(first))
        return;
    char plain[128];
    TEXT_COPY(plain, word + length);
    arguments_straighten_dashes(plain);
    bool lost_a_dash = first != '-' && find_long(table, plain);
    size_t dashes = lost_a_dash ? 2 : 1;
    memset(word, '-', dashes);
    memmove(word + dashes, word + length, strlen(word + length) + 1);
    /* What follows a letter is its value, which may be a file's name. */
    if (lost_a_dash || plain[0] == '-')
        arguments_straighten_dashes(word);
}

static bool check_spaces(const char *word, struct error *error)
{
    uint32_t character;
    for (const char *at = word; *at; at++)
        if (text_decode(at, &character) > 1 && arguments_is_odd_space(character))
            return fail(
                error, STATUS_USAGE,
                "'%.80s' holds a non-breaking space, perhaps from a web page; type it again", word);
    return true;
}

static bool unknown_option(const struct option_table *table, const char *word, struct error *error)
{
    char name[64];
    const char *bare = word + strspn(word, "-");
    TEXT_FORMAT(name, "%.*s", (int)strcspn(bare, "="), bare);
    struct suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < table->count; i++)
        suggestion_offer(&suggestion, table->rows[i].name);
    if (!check_spaces(word, error))
        return false;
    error_set(error, STATUS_USAGE, "unknown option '%.80s'; ", word);
    if (suggestion.best)
        error_append(error, "did you mean --%s?", suggestion.best);
    else
        error_append(error, "see --help");
    return false;
}

static const struct option_row *row_for(const struct option_table *table, int code)
{
    if (code >= ROW_BASE)
        return &table->rows[code - ROW_BASE];
    for (size_t i = 0; code > 0 && i < table->count; i++)
        if (table->rows[i].letter == code)
            return &table->rows[i];
    return NULL;
}

/* The row that takes a value for the same field as a shorthand: --error-mode for -e. */
static const struct option_row *longhand_of(const struct option_table *table,
                                            const struct option_row *row)
{
    for (size_t i = 0; row->shorthand && i < table->count; i++)
        if (table->rows[i].offset == row->offset && table->rows[i].value_name)
            return &table->rows[i];
    return NULL;
}

/* Whether the word ends in a shorthand's letter and one of its field's choices, as -efailover does.
 * Anything else after that letter is more letters, as in -ef. */
static bool has_attached_choice(const struct option_table *table, const struct option_row *row,
                                const char *word)
{
    const struct option_row *longhand = longhand_of(table, row);
    const char *letter = strchr(word, row->letter);
    for (size_t i = 0; letter && longhand && longhand->choices && longhand->choices[i]; i++)
        if (strcasecmp(letter + 1, longhand->choices[i]) == 0)
            return true;
    return false;
}

/* getopt's list of letters, for reading `word`. */
static void list_letters(const struct option_table *table, const char *word, char *letters,
                         size_t size)
{
    /* '-' keeps operands in their places, whatever POSIXLY_CORRECT says; ':' silences getopt. */
    char *to = stpcpy(letters, "-:");
    for (size_t i = 0; i < table->count && to + 2 < letters + size; i++) {
        const struct option_row *row = &table->rows[i];
        if (!row->letter)
            continue;
        *to++ = row->letter;
        if (row->value_name || has_attached_choice(table, row, word))
            *to++ = ':';
    }
    *to = '\0';
}

/* Takes in what getopt made of `word`. */
static bool take(const struct option_table *table, int code, const char *word,
                 struct arguments *arguments, struct error *error)
{
    if (code == OPERAND) {
        arguments->operands[arguments->operand_count++] = optarg;
        return true;
    }
    const struct option_row *row = row_for(table, code == ':' || code == '?' ? optopt : code);
    /* An abbreviation would stop working when a later release adds an option that shares it. And
     * "-local" must not be read as -l -o -c al. */
    bool is_long = text_starts_with(word, "--");
    if (!row || (is_long ? row != find_long(table, word + 2) : find_long(table, word + 1) != NULL))
        return unknown_option(table, word, error);
    if (code == ':')
        return fail(error, STATUS_USAGE, "%s needs a value: %s", option_label(row).text,
                    row->value_name);
    if (code == '?')
        return fail(error, STATUS_USAGE, "%s takes no value", option_label(row).text);

    if (!row->value_name && optarg)
        row = longhand_of(table, row);
    arguments->assignments =
        alloc_grow(arguments->assignments, arguments->assignment_count, sizeof(struct assignment));
    arguments->assignments[arguments->assignment_count++] = (struct assignment){row, optarg};
    return is_long || check_spaces(word, error);
}

bool arguments_split(const struct option_table *table, int count, char **words,
                     struct arguments *arguments, struct error *error)
{
    struct option *names = alloc_zeroed(table->count + 1, sizeof *names);
    for (size_t i = 0; i < table->count; i++) {
        const struct option_row *row = &table->rows[i];
        int takes = !row->value_name ? no_argument
                    : row->shorthand ? optional_argument
                                     : required_argument;
        names[i] = (struct option){row->name, takes, NULL, ROW_BASE + (int)i};
    }
    *arguments = (struct arguments){.operands = alloc_zeroed((size_t)count, sizeof(char *))};

    bool understood = true;
    struct error later;
    optind = 0;
    for (int at = 1, mended = 0; at < count; at = optind) {
        /* Only where an option can stand, so that values keep their dashes. */
        if (at > mended)
            mend_option(table, words[mended = at]);
        char letters[256];
        list_letters(table, words[at], letters, sizeof letters);
        int code = getopt_long(count, words, letters, names, NULL);
        if (code == -1)
            break;
        /* getopt takes an optional value only after '=', and a number can be nothing else. */
        if (code >= ROW_BASE && names[code - ROW_BASE].has_arg == optional_argument && !optarg &&
            optind < count && isdigit((unsigned char)*words[optind]))
            optarg = words[optind++];
        understood &= take(table, code, words[at], arguments, understood ? error : &later);
    }
    for (int rest = optind ? optind : 1; understood && rest < count; rest++)
        arguments->operands[arguments->operand_count++] = words[rest];
    free(names);
    return understood;
}

void arguments_release(struct arguments *arguments)
{
    free(arguments->assignments);
    free(arguments->operands);
    *arguments = (struct arguments){0};
}

bool arguments_have(const struct arguments *arguments, const char *option_name)
{
    for (size_t i = 0; i < arguments->assignment_count; i++)
        if (text_equal(arguments->assignments[i].row->name, option_name))
            return true;
    return false;
}
