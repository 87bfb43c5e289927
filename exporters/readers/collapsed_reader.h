/* collapsed_reader.h: turns collapsed stacks, as tools write them and as people save them, into a window.
 * Ownership: the file gets the window.
 * Threads: one at a time.
 * Memory: a copy of the text if it is UTF-16, and what saved_file.h allows. */
#pragma once

#include "exporters/readers/saved_file.h"

/* The numbers of file->stacks are taken to be of that column. */
bool collapsed_read(SavedFile *file, const Column *column, GError **error);
