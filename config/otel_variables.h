/* otel_variables.h: the OTEL_* variables. They are often meant for the application too, so by their specification a
 * value that we cannot use is ignored, with a warning. Only a wrong secret or certificate is an error.
 * Ownership: values are copied into the settings, and warnings gets texts that it must free.
 * Threads: the one that loads the settings. */
#pragma once
#include "config/settings.h"

bool otel_variables_apply(Settings *settings, char **environment, GPtrArray *warnings, GError **error);
