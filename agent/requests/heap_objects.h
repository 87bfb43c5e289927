/* heap_objects.h: what keeps the instances of a class alive, and which they are. Each pauses the JVM for a walk of its
 * heap, and reads no object's contents. Threads: that of the requests. */
#pragma once
#include "agent/requests/reply.h"

#include <jvmti.h>

/* As REQUEST_HEAP_PATHS and REQUEST_HEAP_INSTANCES. */
jvmtiError heap_paths(JNIEnv *jni, const char *signature, uint64_t limit, Reply *reply);
jvmtiError heap_instances(JNIEnv *jni, const char *signature, uint64_t limit, Reply *reply);
