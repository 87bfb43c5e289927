/* flags.h: the settings that a command line gives, still as text.
 * Ownership: Flags holds copies. Threads: one at a time, as for base/arguments.h. */
#pragma once
#include <glib.h>

typedef struct {
    GHashTable *texts; /* by Setting. A list that is given twice is joined by a comma */
    char *file;        /* of --config, or NULL */
    GError *error;     /* the first mistake, or NULL. It repeats no value, which may be a secret */
} Flags;

/* Reads on after a mistake, so that a flag such as --keep-alive counts wherever it stands. */
Flags flags_read(char **command_line);
void flags_clear(Flags *flags);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Flags, flags_clear)
