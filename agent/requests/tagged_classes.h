/* tagged_classes.h: a JVMTI environment for one walk of the heap, in which each class has its position as its tag.
 * Positions count from 1. The tags go with the environment.
 * Threads: that of the requests. */
#pragma once
#include <jvmti.h>
#include <stdbool.h>

typedef struct {
    jvmtiEnv *jvmti;
    jint count;
    jclass *list; /* local references */
} TaggedClasses;

/* Close it even after a failure. */
jvmtiError tagged_classes_open(TaggedClasses *classes, JNIEnv *jni, bool collects_first);
void tagged_classes_close(TaggedClasses *classes);
/* wanted is a signature, and may lack the package. */
bool tagged_class_is(const TaggedClasses *classes, jint position, const char *wanted);
