/* jvm_files.h: reads directories and jars as a JVM sees them, inside its root. None of them is trusted.
 * Ownership: it borrows the process and the root. The caller frees what is returned.
 * Threads: one for each JvmFiles.
 * Memory: 256 KiB for a file, and 1,024 names for a directory. It opens 1,024 paths, and looks at 500,000 entries of
 * jars, in all. */
#pragma once
#include "attach/process.h"

typedef struct {
    const Process *process; /* whose working directory relative paths start from */
    int root;
    unsigned opened, entries_seen;
} JvmFiles;

/* A file in a directory or in a jar. NULL if it is not there, or too large. */
GString *jvm_files_read(JvmFiles *files, const char *container, const char *name);
/* The names in a directory, sorted. Those of directories end with a slash. Empty if it cannot be read. */
GStrv jvm_files_list(JvmFiles *files, const char *directory);
