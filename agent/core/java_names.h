/* java_names.h: reads the names of Java threads and spans. Threads: any that is attached, once the worker has prepared
 * it. */
#pragma once
#include "agent/protocol.h"

#include <jni.h>
#include <stdbool.h>

enum { JAVA_NAME_LIMIT = SPAN_NAME_LIMIT };

bool java_names_prepare(JNIEnv *jni, jclass thread_class);
/* Of any thread, a virtual one too. name must be all zeros. */
void java_names_read(JNIEnv *jni, jobject thread, char name[THREAD_NAME_LIMIT]);
/* Copies the whole characters that leave room for a zero, but writes none. Returns their bytes. */
size_t java_names_copy(JNIEnv *jni, jstring text, char *name, size_t room);
