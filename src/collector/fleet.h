/* fleet.h: all JVMs that the sidecar knows, running and exited. Threads: one calls fleet_tend(); any may read. */
#pragma once
#include "collector/services.h"
#include "collector/target.h"

typedef struct Fleet Fleet;

Fleet *fleet_create(const Services *services);
/* Closes every open window, and lets the agents go. */
void fleet_stop(Fleet *fleet);
void fleet_destroy(Fleet *fleet);
/* Finds new JVMs, and forgets what is too old. Returns when to call it again. */
int64_t fleet_tend(Fleet *fleet);
/* Fails if fleet_tend() is no longer called, or a JVM's thread has stopped sampling. */
bool fleet_check_health(Fleet *fleet, GError **error);
bool fleet_has_ended(const Fleet *fleet); /* there were JVMs, and all have exited */
GPtrArray *fleet_targets(Fleet *fleet);   /* a target list, in the order of discovery */
const Services *fleet_services(const Fleet *fleet);
