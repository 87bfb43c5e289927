/* renames.h: keeps the name in a thread's slot the one that the thread has now.
 * Thread.setName calls a native method, and a wrapper around that announces the new name. From JDK 21 on it makes that
 * call only for the calling thread. So callbacks look the name up themselves, and the worker checks the names of the
 * threads that were sampled. For a while after a rename that nobody announced, each sample waits for that check. */
#pragma once
#include "agent/core/threads.h"

#include <jni.h>

enum { RENAME_PLACES = 64 };

typedef struct {
    _Atomic uint64_t wary_until;    /* 0 while every rename is announced */
    _Atomic bool all_reach_wrapper; /* as far as this JVM's version tells */
    _Atomic bool worker_dozes;
    /* By slot number, folded. */
    _Atomic uint32_t sampled[RENAME_PLACES];
    SampleRecord *_Atomic unnamed[RENAME_PLACES];
} Renames;

extern Renames renames;

static inline bool renames_may_be_silent(void)
{
    return !renames.all_reach_wrapper || renames.wary_until;
}

/* For the wrapper in set_name.h. */
void renames_announce(JNIEnv *jni, ThreadSlot *slot, jstring text);
/* Worker only. */
void renames_stop(JNIEnv *jni);
/* Worker only. Returns whether to come again soon; if not, a sample that needs it wakes the worker. */
bool renames_check_sampled(JNIEnv *jni);

/* A slot has a weak reference to its Thread between these two. The second is for the thread itself. */
void renames_follow(JNIEnv *jni, ThreadSlot *slot, uint32_t key, jobject thread);
void renames_unfollow(JNIEnv *jni, ThreadSlot *slot);
void renames_release(JNIEnv *jni, void *object); /* for what somebody else has taken out of a slot */
/* Returns false if another thread is checking the same slot, and may have read an older name. */
bool renames_check(JNIEnv *jni, ThreadSlot *slot);
/* For the thread itself. It needs no turn at the slot's reference, so it never waits for that other thread. */
void renames_check_own(JNIEnv *jni, ThreadSlot *slot, jobject thread);

/* Listener only. Gives the worker a moment to check the names that a tick is about to use. */
void renames_settle(bool of_every_thread);
/* Lets the waiting samples go with the names that they have, for the worker may be held at a safepoint. */
void renames_give_up(void);

/* Commits a handler's sample, or leaves that to the worker if it has room for any name at its end. */
void renames_commit_sigsafe(const ThreadSlot *slot, SampleRecord *record, bool has_room);
