/* loading.h: makes the settings from the defaults, the file, the environment and the flags.
 * Ownership: the caller destroys them. Threads: any. Memory: a file has at most 1 MiB. */
#pragma once
#include "config/settings.h"

/* arguments are flags only. warnings gets lines that the caller should log. */
Settings *settings_load(char **arguments, char **environment, GPtrArray *warnings, GError **error);
/* For when that has failed: the defaults, with whatever can be made out of listen, keep-alive and log.format. */
Settings *settings_salvage(char **arguments, char **environment);
