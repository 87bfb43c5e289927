/* output.h: where a command's result goes: to the file of -f, or to the standard output.
 * Ownership: the caller frees a path.
 * Threads: the command's only thread. */
#pragma once

#include "cli/options.h"

/* From now on %t is this time, and %n that number. */
void output_begin_round(unsigned number);
bool output_check_pattern(const Options *options, GError **error);
/* With %p and its like filled in, and the part, unless it is NULL, before the extension. NULL if there is no file. */
char *output_path(const Options *options, int pid, const char *part);
/* So that nothing is collected only to be lost. */
bool output_check(const Options *options, int pid, bool binary, GError **error);
/* If the file cannot be written, the error names a temporary one that has the bytes. */
bool output_write(const char *path, GBytes *bytes, GError **error);
bool output_write_text(const Options *options, int pid, GString *text, GError **error); /* takes the text */
