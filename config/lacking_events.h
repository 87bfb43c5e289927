/* lacking_events.h: the events of other profilers that Sidelight does not have, and what does their job.
 * Threads: any; it keeps no state. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* NULL if the name is none of those. */
const char *lacking_event_advice(const char *name);
/* For any name that is no event of ours. Returns false. */
bool lacking_event_fail(const char *name, GError **error);
