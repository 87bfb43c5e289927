/* collections.h: profiles that somebody starts, stops and resumes by name. While one runs, its JVM samples the
 * events and rates that it asks for, whatever the settings say. Errors have a QueryProblem. Threads: any. */
#pragma once

#include "collector/target.h"

typedef struct Collections Collections;

typedef struct {
    Demand demand;
    const char *events; /* as they were named, for whoever stops it */
    int64_t duration;   /* 0 for as long as it takes */
    GStrv methods;      /* to probe for EVENT_CALLS, or NULL */
    int64_t threshold;  /* shorter calls are left out */
} Order;

typedef struct {
    char *name, *events;
    Target *target;
    bool running;
    int64_t duration; /* collected so far */
} CollectionStatus;

Collections *collections_create(void);
void collections_destroy(Collections *collections);
/* Forgets those that nobody has fetched. Call it a few times a second. */
void collections_tend(Collections *collections);

/* A stopped collection of that name is replaced, or with resume, goes on. */
bool collections_start(Collections *collections, const char *name, Target *target, const Order *order, bool resume,
                       GError **error);
bool collections_stop(Collections *collections, const char *name, GError **error);
bool collections_remove(Collections *collections, const char *name, GError **error);

GArray *collections_list(Collections *collections); /* of CollectionStatus */
/* Adds its windows so far to a window list. Returns its JVM, which the caller holds. */
Target *collections_read(Collections *collections, const char *name, GPtrArray *windows, GError **error);
