/* output.h: where a command's result goes: to the file of -f, or to the standard output.
 * Ownership: the caller frees a path.
 * Threads: the command's only thread. */
#pragma once

#include "cli/options.h"

/* With %p and %t filled in, and the part, unless it is NULL, before the extension. NULL for the standard output. */
char *output_path(const Options *options, int pid, const char *part);
/* So that nothing is collected only to be lost. */
bool output_check(const Options *options, int pid, bool binary, GError **error);
/* If the file cannot be written, the error names a temporary one that has the bytes. */
bool output_write(const char *path, GBytes *bytes, GError **error);
bool output_write_text(const Options *options, int pid, GString *text, GError **error); /* takes the text */
