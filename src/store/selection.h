/* selection.h: chooses the windows that answer for a range, from those in memory and on disk. The same time is there in
 * several forms. It takes each moment once, as much time as there is, and then the least reading that gives the detail.
 * Ownership: the caller releases the result.
 * Threads: any; it keeps no state.
 * Memory: the allowed bytes. Past those, the windows that it has read are merged and thinned. */
#pragma once
#include "model/window.h"
#include "store/database.h"

typedef struct {
    int64_t from, to;
    GHashTable *jvms;  /* their ids, or NULL for all */
    bool needs_times;  /* of the samples, or all of the slow requests, and not only at the range's ends */
    bool wants_totals; /* and no stacks */
    size_t allowed_bytes;
    int64_t oldest;  /* set to the start of the first that was seen, if that is earlier */
    guint damaged;   /* set to how many stored windows could not be read */
    bool has_failed; /* set if the disk has, which is then not asked again */
    char *problem;   /* set to why, for the caller to free */
} Selection;

/* Takes the windows in memory, each JVM's oldest first. Returns those that overlap the range, in the same way. */
GPtrArray *selection_read(Selection *selection, Database *database, const GPtrArray *in_memory);
