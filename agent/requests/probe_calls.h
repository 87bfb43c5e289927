/* probe_calls.h: the class that probed methods call, and its counters. The sidecar writes that class, and gives it
 * `static long counters` and `static native void report(Thread, int probe, int what, long start, long duration,
 * long calls)`. Threads: that of the requests. */
#pragma once

#include <jvmti.h>
#include <stddef.h>
#include <stdint.h>

jvmtiError probe_calls_start(JNIEnv *jni, int counters_fd, const char *name_and_file, size_t bytes);
/* Calls that are still running go on counting, into memory that nobody reads. */
void probe_calls_stop(void);
_Atomic uint64_t *probe_calls_counters(void); /* NULL before the first start; from then on it stays valid */
/* Tells the sidecar to list the classes again. Any thread. */
void probe_calls_announce_classes(void);
