/* heap_histogram.h: counts every object, and every reference between classes. Each pauses the JVM for a walk of its
 * heap. Threads: that of the requests. */
#pragma once

#include "agent/requests/reply.h"

#include <jvmti.h>

/* As REQUEST_HEAP_HISTOGRAM. */
jvmtiError heap_histogram(JNIEnv *jni, uint64_t parts, Reply *reply);
