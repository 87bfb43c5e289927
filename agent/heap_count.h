/* heap_count.h: counts every object, and every reference between classes. Each pauses the JVM for a walk of its heap.
 */
#pragma once

#include "reply.h"

#include <jvmti.h>

/* As ERRAND_COUNT_HEAP. */
jvmtiError heap_count(JNIEnv *jni, uint64_t wishes, Reply *reply);
