/* live.h: weak references to a bounded subset of the sampled objects.
 * An object that is kept with a chance of one in 2^level stands for 2^level samples.
 * Threads: allocating threads only append to an inbox. All else is the worker's.
 * Memory: two static tables; past their limits, a random half of the objects is let go. */
#pragma once
#include <jni.h>
#include <stdbool.h>
#include <stdint.h>

/* Returns the id under which the object is tracked, or 0. */
uint64_t live_track(JNIEnv *jni, jobject object, uint64_t count, uint64_t weight, uint64_t *random);
bool live_is_own_allocation(JNIEnv *jni);
/* For the start of each of the collector's pauses. */
void live_note_pause(void);

/* For any attached thread. The worker waits meanwhile. */
void live_for_each(JNIEnv *jni, void (*visit)(jobject object, uint64_t id, void *context), void *context);

void live_switch(JNIEnv *jni, bool on);
/* Empties the inbox, and reports the tracked objects after a collection. Returns whether objects are coming in;
 * if not, the next one wakes the worker. */
bool live_maintain(JNIEnv *jni);
