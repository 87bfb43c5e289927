#include "config/flags.h"

#include "base/arguments.h"
#include "base/error.h"
#include "config/table.h"

#include <string.h>

/* A row is a Setting, or NULL for --config. */
static GArray *list_specs(GStringChunk *names)
{
    GArray *specs = g_array_new(FALSE, FALSE, sizeof(OptionSpec));
    g_array_append_vals(specs, &(OptionSpec){ "config", .next_word = NEXT_WORD_UNLESS_OPTION }, 1);
    for (const Setting *setting = setting_rows(); setting->key; setting++) {
        g_autofree char *flag = setting_as_flag(setting);
        OptionSpec spec = { g_string_chunk_insert(names, flag + strlen("--")), 0, NEXT_WORD_UNLESS_OPTION, setting };
        g_array_append_val(specs, spec);
    }
    return specs;
}

/* Like a key, a flag may have any letter case, and dots or underscores for its dashes. */
static GStrv normalise_flags(char **arguments)
{
    GStrv words = g_strdupv(arguments);
    for (char **word = words; *word; word++)
        for (char *at = *word; g_str_has_prefix(*word, "--") && *at && *at != '='; at++)
            *at = (char)(*at == '.' || *at == '_' ? '-' : g_ascii_tolower(*at));
    return words;
}

static void fail_as_unknown(const Argument *argument, const char *previous, GError **error)
{
    if (!g_str_has_prefix(argument->word, "--")) {
        fail(error,
             "there is a stray argument after %s; settings look like --pid 42, and a value with spaces needs quotes",
             previous);
        return;
    }
    g_autofree char *name = argument_name(argument);
    g_autofree char *hint = setting_hint(name, setting_as_flag);
    if (argument->word[strlen("--") + strlen(name)] == ' ')
        fail(error, "--%s and its value must be two arguments, or be joined by =", name);
    else
        fail(error, "unknown flag --%s; %s", name, hint);
}

static void add_flag(Flags *flags, const Argument *argument, GError **error)
{
    const Setting *setting = argument->option->row;
    const char *value = !argument->value && setting && setting->kind == KIND_SWITCH ? "true" : argument->value;
    if (!value) {
        fail(error, "--%s needs a value", argument->option->name);
    } else if (!setting) {
        g_free(flags->file);
        flags->file = g_strdup(value);
    } else {
        const char *earlier = setting_is_list(setting) ? g_hash_table_lookup(flags->texts, setting) : NULL;
        g_hash_table_insert(flags->texts, (void *)(uintptr_t)setting,
                            earlier ? g_strconcat(earlier, ",", value, NULL) : g_strdup(value));
    }
}

Flags flags_read(char **command_line)
{
    g_autoptr(GStringChunk) names = g_string_chunk_new(1024);
    g_autoptr(GArray) specs = list_specs(names);
    g_auto(GStrv) words = normalise_flags(command_line);
    g_autoptr(GArray) arguments = arguments_parse(words, specs);
    Flags flags = { .texts = g_hash_table_new_full(NULL, NULL, NULL, g_free) };
    const char *previous = "serve";
    for (guint i = 0; i < arguments->len; i++) {
        const Argument *argument = &g_array_index(arguments, Argument, i);
        if (argument->kind == ARGUMENT_OPTION) {
            const Setting *setting = argument->option->row;
            previous = setting ? setting->key : "--config";
            add_flag(&flags, argument, flags.error ? NULL : &flags.error);
        } else if (!flags.error) {
            fail_as_unknown(argument, previous, &flags.error);
        }
    }
    return flags;
}

void flags_clear(Flags *flags)
{
    g_hash_table_unref(flags->texts);
    g_free(flags->file);
    g_clear_error(&flags->error);
}
