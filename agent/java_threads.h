/* java_threads.h: links thread slots to the JVM's threads and their names. */
#pragma once
#include "threads.h"

#include <jvmti.h>

/* Worker only. */
bool java_threads_prepare(JNIEnv *jni);
/* Takes in the threads that started before their events were on, and reads all names again.
 * Returns how many threads there are. Worker only. */
int java_threads_adopt(JNIEnv *jni);

/* The calling thread's slot, or NULL if the table is full. For callbacks that have entered. */
ThreadSlot *java_threads_own_slot(JNIEnv *jni);
/* The same, with its name checked, for a sample. */
ThreadSlot *java_threads_self(JNIEnv *jni);
/* The slot of a thread whose monitor the caller holds, which keeps it from ending. NULL if it has none. */
ThreadSlot *java_threads_find(JNIEnv *jni, jthread thread);
/* The calling thread's JavaThread. */
uintptr_t java_threads_own_address(JNIEnv *jni);

/* Of any thread, a virtual one too. name must be all zeros. */
void java_threads_read_name(JNIEnv *jni, jthread thread, char name[THREAD_NAME_LIMIT]);
void java_threads_copy_name(JNIEnv *jni, jstring text, char name[THREAD_NAME_LIMIT]);

void JNICALL java_threads_on_start(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread);
void JNICALL java_threads_on_end(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread);
