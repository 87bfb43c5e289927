#include "base/arguments.h"

#include <getopt.h>
#include <stdbool.h>
#include <string.h>

/* What getopt_long returns. A long option's code is FIRST_LONG_CODE plus its index. */
enum { OPERAND_CODE = 1, NO_VALUE_CODE = ':', FIRST_LONG_CODE = 256 };

static bool is_long(const char *word)
{
    return g_str_has_prefix(word, "--");
}

char *argument_name(const Argument *argument)
{
    const char *name = argument->word + (is_long(argument->word) ? 2 : 1);
    return g_strndup(name, strcspn(name, "= "));
}

/* A switch is declared with an optional value, so that one that is wrongly given a value comes back with it. */
static struct option *declare_options(const GArray *specs, GString *letters)
{
    struct option *options = g_new0(struct option, specs->len + 1);
    for (guint i = 0; i < specs->len; i++) {
        const OptionSpec *spec = &g_array_index(specs, OptionSpec, i);
        bool required = spec->next_word == NEXT_WORD_ALWAYS;
        options[i] = (struct option){ spec->name, required ? required_argument : optional_argument, NULL,
                                      FIRST_LONG_CODE + (int)i };
        if (spec->letter)
            g_string_append_printf(letters, "%c%s", spec->letter, required ? ":" : "::");
    }
    return options;
}

static const OptionSpec *find_spec(const GArray *specs, int code)
{
    for (guint i = 0; i < specs->len; i++)
        if (code == FIRST_LONG_CODE + (int)i || code == g_array_index(specs, OptionSpec, i).letter)
            return &g_array_index(specs, OptionSpec, i);
    return NULL;
}

static bool is_spelled_exactly(const char *word, const OptionSpec *spec)
{
    if (is_long(word))
        return strcspn(word + 2, "=") == strlen(spec->name);
    return word[1] == spec->letter && (spec->next_word == NEXT_WORD_ALWAYS || !word[2]);
}

GArray *arguments_parse(char **words, const GArray *specs)
{
    g_autoptr(GString) letters = g_string_new("-:"); /* keep the order, and print nothing */
    g_autofree struct option *options = declare_options(specs, letters);
    int count = (int)g_strv_length(words) + 1;
    char program[] = "";
    g_autofree char **argv = g_new(char *, (size_t)count + 1);
    argv[0] = program;
    memcpy(argv + 1, words, (size_t)count * sizeof *words);

    GArray *arguments = g_array_new(FALSE, FALSE, sizeof(Argument));
    optind = 0; /* starts afresh */
    for (int at = 1, code; (code = getopt_long(count, argv, letters->str, options, NULL)) != -1; at = optind) {
        Argument argument = { code == OPERAND_CODE ? ARGUMENT_OPERAND : ARGUMENT_UNKNOWN, argv[at] };
        const OptionSpec *spec = find_spec(specs, code == NO_VALUE_CODE ? optopt : code);
        if (spec && is_spelled_exactly(argv[at], spec)) {
            argument = (Argument){ ARGUMENT_OPTION, argv[at], spec, optarg };
            if (spec->next_word == NEXT_WORD_UNLESS_OPTION && !optarg && argv[optind] && !is_long(argv[optind]))
                argument.value = argv[optind++];
        }
        g_array_append_val(arguments, argument);
    }
    for (; optind < count; optind++) /* after "--" */
        g_array_append_vals(arguments, &(Argument){ ARGUMENT_OPERAND, argv[optind] }, 1);
    return arguments;
}
