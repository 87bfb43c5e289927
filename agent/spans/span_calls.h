/* span_calls.h: the native methods of the class that the hooks of tracers, and listed methods, call. The sidecar writes
 * that class; src/bytecode/SidelightSpans1.java says what each method means.
 * Threads: that of the requests, but for span_calls_stop(). */
#pragma once

#include <jvmti.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* As REQUEST_START_SPANS. The counters must stay valid for good. */
jvmtiError span_calls_start(JNIEnv *jni, uint64_t options, const char *name_and_file, size_t bytes,
                            _Atomic uint64_t *counters);
/* Any thread. From now on the calls do nothing. */
void span_calls_stop(void);
/* Stops them too, and gives the table's pages back. */
void span_calls_release(void);
