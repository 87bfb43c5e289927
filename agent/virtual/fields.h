/* fields.h: finds the fields that samples of virtual threads read, and keeps them readable. Worker only. */
#pragma once
#include <jni.h>
#include <stdbool.h>

/* Tries them on the calling thread, and may fail for a moment. Before that has worked, no virtual thread is seen. */
bool virtual_fields_prove(JNIEnv *jni);
/* Some collectors mend a reference to a moved object only when it is loaded. These load the way to the chunks: from
 * one continuation, and from every carrier if a sample has asked for that. */
void virtual_fields_mend(JNIEnv *jni, jobject continuation);
void virtual_fields_mend_mounted(JNIEnv *jni);
