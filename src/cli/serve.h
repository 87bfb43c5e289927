/* serve.h: the sidecar, from its flags and its environment. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Fails if a setting is wrong, unless keep-alive is set. */
bool serve_can_start(char **flags, bool *keep_alive, GError **error);
/* Returns the exit status. If the settings name no JVMs, an ancestor that is not 0 narrows them to its descendants. */
int serve(char **flags, bool supervised, int ancestor);
