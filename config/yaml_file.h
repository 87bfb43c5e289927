/* yaml_file.h: settings from YAML, with nested or dotted keys.
 * Threads: any; it keeps no state. Memory: in proportion to the text, which the caller bounds. */
#pragma once
#include "config/settings.h"

/* An error names the file and the line. */
bool yaml_apply(Settings *settings, const char *file_name, const char *text, size_t length, GError **error);
/* For a file that yaml_apply() refuses: the single values that can still be read, unchecked, as text by Setting.
 * The caller frees the table. */
GHashTable *yaml_salvage(const char *text, size_t length);
