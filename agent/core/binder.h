/* binder.h: gives the JVM boot classes, and binds their native methods with no warning in the application's log. Any
 * attached thread. */
#pragma once

#include <jni.h>
#include <stdbool.h>
#include <stddef.h>

bool binder_bind(JNIEnv *jni, jclass class, const JNINativeMethod *methods, jint count);
/* From a name, a zero and a file. If the JVM has that class already, that one is returned. NULL on failure. */
jclass boot_class_define(JNIEnv *jni, const char *name_and_file, size_t bytes);
