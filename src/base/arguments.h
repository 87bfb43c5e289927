/* arguments.h: splits a command line into options and operands, with getopt_long. The caller reports what is wrong.
 * Ownership: the result points into the words and the specs, which must outlive it.
 * Threads: one at a time, since getopt_long keeps its state in globals. */
#pragma once
#include <glib.h>

/* Any option may have a value after "=". This says whether it may also be the next word. */
typedef enum { NEXT_WORD_NEVER, NEXT_WORD_ALWAYS, NEXT_WORD_UNLESS_OPTION } NextWordRule;

typedef struct {
    const char *name;
    char letter; /* or 0 */
    NextWordRule next_word;
    const void *row; /* of the caller's table */
} OptionSpec;

typedef enum { ARGUMENT_OPERAND, ARGUMENT_OPTION, ARGUMENT_UNKNOWN } ArgumentKind;

typedef struct {
    ArgumentKind kind;
    char *word;
    const OptionSpec *option; /* for ARGUMENT_OPTION */
    const char *value;        /* of that, or NULL */
} Argument;

/* Returns an array of Argument, in order. words ends with NULL, and specs is of OptionSpec. An abbreviation is unknown,
 * and so are letters that share a dash: "-total" is a slip for "--total", and must not be read as "-t -o tal". */
GArray *arguments_parse(char **words, const GArray *specs);
/* The option's name as it was typed, without dashes or a value. The caller frees it. */
char *argument_name(const Argument *argument);
