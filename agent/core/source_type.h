/* source_type.h: what a source does when the agent's threads and the JVM call. Any of it may be NULL.
 * A source's file defines its SourceType, and agent/sources.h has a row for it. */
#pragma once
#include "agent/core/threads.h"

#include <jvmti.h>

typedef struct {
    /* An environment makes every virtual thread dearer for good, so it is taken only for such a source. */
    bool needs_environment;
    /* Adds the callbacks of its JVMTI events, once. They start off. */
    void (*set_callbacks)(jvmtiEventCallbacks *callbacks);

    /* The worker calls these. The first comes before any other of an ownership. */
    void (*prepare)(JNIEnv *jni);
    /* After each change, once a second, and with false at the ownership's end. Returns a SourceState. */
    uint32_t (*switch_to)(JNIEnv *jni, bool on);
    /* Each time that the worker wakes; its time is the source's cost. Returns whether to come again soon. */
    bool (*maintain)(JNIEnv *jni);

    /* Any thread calls these, under the thread table's lock. */
    void (*thread_added)(ThreadSlot *slot);
    void (*thread_removed)(ThreadSlot *slot);
    /* A new Java thread calls this itself. */
    void (*java_thread_started)(JNIEnv *jni, ThreadSlot *slot);
    /* The thread itself calls this, if its end is announced. */
    void (*java_thread_ends)(ThreadSlot *slot);
    /* Commits the records that it has left open: those that are ready, or all. The listener calls it often. */
    void (*finish_records)(bool all);
    /* The collector calls this as each of its pauses begins. It may not call the JVM. */
    void (*collection_started)(void);
} SourceType;
