/* unsafe_methods.h: wraps native methods of Unsafe. A wrapper stays bound, because each binding leaks compiled code;
 * while its source is off, it only passes on. Threads: the worker. */
#pragma once
#include "agent/core/libjvm.h"
#include "agent/protocol.h"

#include <jni.h>

/* Set the first three. */
typedef struct {
    UnsafeMethod method;
    const char *signature;
    AnyFunction *function;
    AnyFunction *original; /* which the function calls */
    jmethodID id;
    int bindings;
} UnsafeWrapper;

/* Returns a SourceState. Called again, it notices when another agent has displaced the wrapper. */
uint32_t unsafe_wrap(JNIEnv *jni, UnsafeWrapper *wrapper);
