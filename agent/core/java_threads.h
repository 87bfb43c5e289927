/* java_threads.h: links thread slots to the JVM's threads and their names. Threads: as each function says. */
#pragma once
#include "agent/core/threads.h"

#include <jvmti.h>

/* Worker only. */
bool java_threads_prepare(JNIEnv *jni);
/* Takes in the threads that started before their events were on, and reads all names again.
 * Returns how many threads there are. Worker only. */
int java_threads_adopt(JNIEnv *jni);

/* Lets go of those that have ended with no event. Worker only. */
void java_threads_forget_ended(JNIEnv *jni);
/* From now on, threads of that class are marked as carriers. It takes the global reference. Worker only. */
void java_threads_know_carriers(jclass carriers);
/* Visits the platform threads, and returns how many there are. Worker only. */
int java_threads_for_each(JNIEnv *jni, void (*visit)(JNIEnv *jni, jthread thread, void *context), void *context);

/* A local reference, or NULL. */
jthread java_threads_current(JNIEnv *jni);
/* The calling thread's slot if it has one, for where JNI may not be called. */
ThreadSlot *java_threads_linked_slot(void);
/* The calling thread's slot, or NULL if the table is full. For callbacks that have entered. */
ThreadSlot *java_threads_own_slot(JNIEnv *jni);
/* The same, with its name checked, for a sample. */
ThreadSlot *java_threads_self(JNIEnv *jni);
/* Brings the name in the calling thread's slot up to date. */
void java_threads_check_own_name(JNIEnv *jni, ThreadSlot *slot);
/* The slot of a thread whose monitor the caller holds, which keeps it from ending. NULL if it has none. */
ThreadSlot *java_threads_find(JNIEnv *jni, jthread thread);
/* Of any Java thread, once the worker has prepared this. */
uint64_t java_threads_id(JNIEnv *jni, jthread thread);
/* The calling thread's JavaThread. */
uintptr_t java_threads_own_address(JNIEnv *jni);

/* For the ThreadStart callback, once it has entered. Returns the new slot, or NULL. */
ThreadSlot *java_threads_start(JNIEnv *jni, jthread thread);
void java_threads_end(JNIEnv *jni); /* likewise for ThreadEnd */
