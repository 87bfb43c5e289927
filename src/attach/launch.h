/* launch.h: how a JVM was started, from its command line, its environment and the files that they name.
 * Ownership: a Launch owns its texts.
 * Threads: any may read one, since it never changes.
 * Memory: at most 32 files are read, of 4 MiB each. */
#pragma once
#include "attach/process.h"

typedef struct {
    char *name; /* the main class or the jar's file name, as valid UTF-8 */
    bool is_jar, is_tool;
    bool only_archives;   /* it writes a CDS archive or an AOT cache, and runs no application */
    GPtrArray *options;   /* for the JVM, in the order in which it applies them; these may hold secrets */
    GPtrArray *arguments; /* for the application; so may these */
    char *class_path;     /* or the jar's path */
} Launch;

/* Returns the text of a file that the JVM was pointed at, or NULL. */
typedef GString *LaunchFileReader(const char *path, const void *context);

Launch *launch_parse(char **arguments, char **environment, LaunchFileReader *read_file, const void *context);
Launch *launch_read(const Process *process);
void launch_destroy(Launch *launch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Launch, launch_destroy)

/* The last word on -XX:+name or -XX:-name, or else the default. */
bool launch_flag(const Launch *launch, const char *name, bool by_default);
/* What follows the prefix in the last option that has it, or NULL. */
const char *launch_option(const Launch *launch, const char *prefix);
/* A path as the process sees it, made absolute. The caller frees it. */
char *launch_absolute_path(const Process *process, const char *path);
