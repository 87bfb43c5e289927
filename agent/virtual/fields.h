/* fields.h: finds the fields that samples of virtual threads read, and keeps them readable. Worker only. */
#pragma once
#include "agent/core/heap_reading.h"

#include <jni.h>

/* Tries them on the calling thread, and may fail for a moment. Before that has worked, no virtual thread is seen. */
bool virtual_fields_prove(JNIEnv *jni);
/* Some collectors mend a reference to a moved object only when it is loaded. These load the way to the chunks: from
 * one continuation, and from every carrier if a sample has asked for that. */
void virtual_fields_mend(JNIEnv *jni, jobject continuation);
void virtual_fields_mend_mounted(JNIEnv *jni);

/* A local reference holds its object's plain address, which stands while the heap is still. */
static inline Reference reference_of_local(jobject local)
{
    return (Reference){ local ? *(volatile uintptr_t *)(void *)local : 0 };
}
