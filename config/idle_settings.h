/* idle_settings.h: finds the settings that have no effect, for want of another.
 * Threads: any; it keeps no state. */
#pragma once
#include "config/settings.h"

/* Adds a line for each of them that differs from its default. */
void idle_settings_warn(const Settings *settings, GPtrArray *warnings);
