/* hidden_finder.h: finds JVMs in other PID namespaces by their preloaded agents, which listen in the network
 * namespace that a pod shares.
 * Ownership: it borrows the settings.
 * Threads: the one that created it, on which the callback runs too.
 * Memory: the name of each agent's socket, for as long as that exists. */
#pragma once

#include "attach/finder.h"

typedef struct HiddenFinder HiddenFinder;

HiddenFinder *hidden_finder_create(const Settings *settings, FinderCallback *found, void *context);
void hidden_finder_destroy(HiddenFinder *finder);
/* Fails, with a Refusal, when it first meets an agent that does not let us in. */
bool hidden_finder_scan(HiddenFinder *finder, GError **error);
