/* pprof_reader.h: turns a saved pprof file back into windows, one for each JVM of each profile. It may hold anything.
 * Ownership: the file gets the windows, and keeps no bytes.
 * Threads: one at a time.
 * Memory: pprof_file.h and saved_file.h bound it. */
#pragma once

#include "exporters/readers/saved_file.h"

/* Several types have the same sample types. If the expected one, which may be NULL, is among them, it is taken. */
bool pprof_read(SavedFile *file, GBytes *plain, const ProfileType *expected, GError **error);
