/* lock.h: weighs waits for locks, and times those for monitors.
 * In a storm of waits even timing them costs too much. Then only those are timed that begin in one short slice of each
 * round, and each stands for as many as there are slices in a round. */
#pragma once

#include "agent/core/capture.h"

#include <jvmti.h>

/* Begins a wait. Returns what lock_weigh_wait() needs to know of that, or 0 if this wait is not timed. */
uint64_t lock_stamp_wait(void);
/* Ends a wait of the calling thread. Returns its slot if the wait is sampled, with its weight. */
ThreadSlot *lock_weigh_wait(JNIEnv *jni, Source source, uint64_t stamp, SampleFacts *facts);
void lock_record_wait(JNIEnv *jni, ThreadSlot *slot, SampleFacts facts, jobject lock);

/* The time of the waits that have been sampled since the last call. */
uint64_t lock_take_waited_time(void);
/* The monitor that a virtual thread has left its carrier for, or 0 if that wait is not timed. */
uintptr_t lock_awaited_monitor(uint64_t thread_id);

/* Worker only. Begins and ends the slices, and returns when to call it again. */
uint64_t lock_run_slices(uint64_t now);
