/* java_thread.h: a platform or virtual thread as a holder or a waiter, and the copying of its stack. Worker only. */
#pragma once
#include "agent/virtual/unmounted.h"

typedef struct {
    uint64_t id;       /* 0 if there is none. Of a platform thread it is the low half */
    uint32_t slot_key; /* of the thread, or of its carrier; 0 while it has none */
    bool is_virtual;
    jthread object; /* a global reference to a virtual one, or NULL */
} JavaThread;

bool java_thread_may_be_virtual(void);
JavaThread java_thread_in_slot(const ThreadSlot *slot); /* under the table's lock */
/* Clear what these return. */
JavaThread java_thread_of_object(JNIEnv *jni, jthread thread);
JavaThread java_thread_owning(JNIEnv *jni, uintptr_t monitor);
void java_thread_clear(JNIEnv *jni, JavaThread *thread);

/* Visits about so many virtual threads, or with 0 all that a visit can reach. */
typedef void VirtualVisitor(JNIEnv *jni, jthread thread, double stands_for, void *context);
void java_thread_visit_virtual(JNIEnv *jni, double wanted, VirtualVisitor *visit, void *context);

void java_thread_name(JNIEnv *jni, const JavaThread *thread, char name[THREAD_NAME_LIMIT]); /* which is all zeros */

typedef enum { THREAD_SAMPLED, THREAD_IN_JAVA, THREAD_MISSED } SampleOutcome;

/* The sample stands only if that still holds once the stack has been copied. */
SampleOutcome java_thread_sample(JNIEnv *jni, const JavaThread *thread, SampleFacts facts, StillHolds *holds,
                                 const void *context);
