/* java_names.h: reads the names of Java threads. Threads: any that is attached, once the worker has prepared it. */
#pragma once
#include "agent/protocol.h"

#include <jni.h>
#include <stdbool.h>

bool java_names_prepare(JNIEnv *jni, jclass thread_class);
/* Of any thread, a virtual one too. For both, name must be all zeros. */
void java_names_read(JNIEnv *jni, jobject thread, char name[THREAD_NAME_LIMIT]);
void java_names_copy(JNIEnv *jni, jstring text, char name[THREAD_NAME_LIMIT]);
