/* collections.h: profiles that somebody starts, stops and resumes by name. While one runs, its JVM samples the
 * events and rates that it asks for, whatever the settings say. Errors have a QueryProblem.
 * Ownership: a collection holds its target and its windows. Readers get holds and copies.
 * Threads: any. Its mutex is taken before a target's, a recording's or a probe registry's, and is never held while
 * waiting for a JVM.
 * Memory: 16 collections. Each has a reader's open window and 8 closed ones; earlier runs are merged and thinned. */
#pragma once

#include "session/target.h"

#define PROBES_PREFIX "collection-" /* and its name: the set of probes of one that has methods */

typedef struct Collections Collections;

typedef struct {
    RequestedRates requested;
    const char *events, *request; /* as they were named, and as a query string: for whoever stops or resumes it */
    int64_t duration;             /* 0 for as long as it takes */
    GStrv methods;                /* to probe for EVENT_CALLS, or NULL */
    int64_t threshold;            /* shorter calls are left out */
} CollectionRequest;

typedef struct {
    char *name, *events, *request;
    Target *target;
    bool running, untimed;
    bool awaits_stop; /* it may have ended by itself, but whoever started it has not come back */
    int64_t duration; /* collected so far */
    RequestedRates requested;
} CollectionStatus;

Collections *collections_create(void);
void collections_destroy(Collections *collections);
/* Forgets those that nobody has fetched. Call it a few times a second. It waits for no JVM. */
void collections_tend(Collections *collections);

/* A stopped collection of that name is replaced, or with resume, goes on. */
bool collections_start(Collections *collections, const char *name, Target *target, const CollectionRequest *wanted,
                       bool resume, GError **error);
bool collections_stop(Collections *collections, const char *name, GError **error);
bool collections_remove(Collections *collections, const char *name, GError **error);

GArray *collections_list(Collections *collections); /* of CollectionStatus */
/* Adds its windows so far to a window list, unless that is NULL. Returns its JVM, which the caller holds. */
Target *collections_read(Collections *collections, const char *name, GPtrArray *windows, GError **error);
