/* jfr_reader.h: turns a flight recording of the JDK, of async-profiler or of ours into windows, one for each chunk.
 * Ownership: the file gets the windows, and keeps no bytes.
 * Threads: one at a time.
 * Memory: jfr_chunk.h and saved_file.h bound it. */
#pragma once

#include "exporters/readers/saved_file.h"

bool jfr_read(SavedFile *file, GBytes *plain, GError **error);
