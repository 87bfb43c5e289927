/* yaml_file.h: settings from YAML, with nested or dotted keys. An error names the file and the line. */
#pragma once
#include "config/settings.h"

bool yaml_apply(Settings *settings, const char *file_name, const char *text, size_t length, GError **error);
