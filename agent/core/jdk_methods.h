/* jdk_methods.h: wraps the JDK's native methods that only call a function of libjvm. A wrapper stays bound, and only
 * passes on while it is not wanted. Threads: the worker, once there is a JVMTI environment. */
#pragma once
#include "agent/core/libjvm.h"

#include <jni.h>

/* Set the first five. */
typedef struct {
    const char *class_name, *name, *signature;
    const char *original_name;
    AnyFunction *function;
    AnyFunction *original; /* which the function calls */
    bool is_proven;        /* the method has been seen to lead to the function */
} JdkWrapper;

/* Returns a SourceState. A method that another agent has wrapped is left to that one. */
uint32_t jdk_method_wrap(JNIEnv *jni, JdkWrapper *wrapper);
