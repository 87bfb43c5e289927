/* sample_distance.h: the bytes that a thread has left to allocate until its next sample.
 * HotSpot draws them from one generator, which each new thread seeds with its own address. Addresses are reused, so
 * the same few distances come again and again. The agent draws its own, once it has proven where they are kept.
 * Threads: each passes its own JavaThread, and no other thread uses that word. */
#pragma once
#include <stdint.h>

/* For a thread that has had no sample yet, and that was made while that interval was in force. */
void sample_distance_prove(uintptr_t java_thread, uint64_t interval);
/* Does nothing without the proof. */
void sample_distance_redraw(uintptr_t java_thread, uint64_t interval, uint64_t *random);
