/* java_threads.h: links thread slots to the JVM's threads and their names. Threads: as each function says. */
#pragma once
#include "agent/core/threads.h"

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
/* Of any Java thread, once the worker has prepared this. */
uint64_t java_threads_id(JNIEnv *jni, jthread thread);
/* The calling thread's JavaThread. */
uintptr_t java_threads_own_address(JNIEnv *jni);

/* For the ThreadStart callback, once it has entered. Returns the new slot, or NULL. */
ThreadSlot *java_threads_start(JNIEnv *jni, jthread thread);
void JNICALL java_threads_on_end(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread);
