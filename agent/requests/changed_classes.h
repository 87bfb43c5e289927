/* changed_classes.h: hands class files to the sidecar, and to the JVM those that the sidecar has rewritten. They are
 * at hand before the JVM asks, so no thread ever waits for the sidecar. Threads: that of the requests. */
#pragma once

#include "agent/requests/reply.h"

#include <jvmti.h>

jvmtiError changed_classes_start(void);
void changed_classes_stop(JNIEnv *jni); /* restores them all */

jclass changed_classes_find(JNIEnv *jni, uint64_t id); /* or NULL */
/* Returns its id, which stands for as long as the lists have the class; 0 if there is no room. */
uint64_t changed_classes_add(JNIEnv *jni, jclass class);

/* As the requests in protocol.h. */
jvmtiError changed_classes_list(JNIEnv *jni, const char *patterns, size_t bytes, Reply *reply);
jvmtiError changed_classes_fetch(JNIEnv *jni, uint64_t id, Reply *reply);
jvmtiError changed_classes_stage(uint64_t id, const char *file, size_t bytes);
jvmtiError changed_classes_change(JNIEnv *jni, const uint64_t *ids, size_t count);
jvmtiEnv *changed_classes_environment(void); /* once it has been started */
/* Follows agent.spares_virtual_threads. For the worker, each time that it wakes. */
void changed_classes_spare_virtual_threads(uint64_t now);
