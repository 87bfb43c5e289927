/* options.h: the options of the commands that are no sidecar, from one table that also makes their help.
 * Ownership: the operands point into the words that were parsed; the parameters are copies.
 * Threads: the command's only thread. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum {
    FOR_COLLECT = 1,
    FOR_REPORT = 2,
    FOR_TRACE = 4,
    FOR_HEAP = 8,
    FOR_REQUESTS = 16,
    FOR_MEMORY = 32,
    FOR_INCIDENTS = 64
};

typedef struct {
    GPtrArray *operands;
    GArray *report;      /* parameters for a report, as HTTP takes them */
    GArray *request;     /* parameters for what is started or asked of the JVM */
    GArray *own;         /* the rest, by the option's long name */
    GPtrArray *names;    /* the long names of all that were given */
    GPtrArray *warnings; /* of async-profiler's options that are left out */
} Options;

#define OPTION_NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

Options *options_parse(char **words, int command, GError **error);
void options_destroy(Options *options);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Options, options_destroy)

const char *options_get(const Options *options, const char *name); /* of own; the last, or NULL */
GStrv options_get_list(const Options *options, const char *name);  /* repeated, or separated by commas; may be empty */
void options_warn(const Options *options);
/* Warns of each of those that was given. */
void options_warn_of_idle(const Options *options, const char *const *names, const char *cause);
bool options_check_range(const Options *options, GError **error);
/* For a command whose output is a table or JSON. */
bool options_want_json(const Options *options, bool *as_json, GError **error);
void options_append_help(GString *out, int commands);
