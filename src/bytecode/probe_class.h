/* probe_class.h: the class that probed methods call, SidelightProbe1.java, and the counters that it writes.
 * Threads: any. The slots are shared with the JVM's threads, so every field is atomic. */
#pragma once

#include "bytecode/class_file.h"

#define PROBE_CLASS "java/lang/SidelightProbe1"
#define PROBE_FRAME_PREFIX "java.lang.SidelightProbe1."

enum { PROBE_SLOTS = 1024, PROBE_BUCKETS = 48 };

/* A probe's key is its slot plus a multiple of PROBE_SLOTS. The first slot is the agent's. */
typedef struct {
    _Atomic int64_t key, reports, threshold, stack_stride; /* the sidecar sets these */
    _Atomic int64_t slow_calls, exceptions, total, in_callees, longest, unused[7];
    _Atomic int64_t buckets[PROBE_BUCKETS]; /* n counts the calls of less than 2^n nanoseconds, and at least half */
} ProbeSlot;

/* For Java 8, or for the releases whose own Unsafe is in java.base. */
GBytes *probe_class_file(bool modular);
GBytes *boot_class_file(const void *file, size_t bytes, bool modular); /* the same for any of our classes */
/* keys has one for each method, 0 for no probe. refusals is as for rewriter_insert(). */
GBytes *probe_class_add_calls(const ClassFile *file, uint32_t *keys, const char **refusals);
/* Whether probing a class could make that one call itself, or upset the JVM. The name has slashes. */
bool probe_class_depends_on(const char *name);
