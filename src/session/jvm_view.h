/* jvm_view.h: what it takes to read a JVM's counters, /proc and cgroup from outside. It has descriptors of its own,
 * so it stays usable for as long as it is held.
 * Ownership: it is reference-counted, and closes its descriptors with the last hold.
 * Threads: any; only the search for a tracer changes, under its mutex. */
#pragma once
#include "attach/connection.h"
#include "hotspot/layout.h"

typedef struct {
    int memory, proc, root;
    uint64_t counters, counters_bytes, agent_totals;
    double heap_limit;
    Layout layout;
    GMutex search_mutex;
    int64_t search_at;
    const char *tracer; /* see spans_advice.h */
} JvmView;

JvmView *jvm_view_create(const Connection *connection, Memory *memory, const Layout *layout);
JvmView *jvm_view_hold(JvmView *view); /* both accept NULL */
void jvm_view_release(JvmView *view);
