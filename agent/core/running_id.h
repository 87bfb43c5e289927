/* running_id.h: the id of the Java thread that a native thread runs now, which may be a virtual one. */
#pragma once
#include "agent/core/threads.h"

typedef struct {
    /* In a java.lang.Thread. It is 0 unless the layout is proven, and then no virtual thread is seen. */
    _Atomic uint32_t id_offset;
} RunningIds;

extern RunningIds running_ids;

/* Tries the layout on the calling thread, whose JavaThread and id those are. */
void running_id_prove(uintptr_t java_thread, uint64_t id, uint32_t id_offset);
/* Its low half, or 0. The slot is the caller's own, or the caller holds the thread table's lock. */
uint32_t running_id_sigsafe(const ThreadSlot *slot);
/* Of the thread that a handle's content refers to. The collector may have moved that, so it is read by the kernel. */
uint64_t running_id_of_reference_sigsafe(uintptr_t reference, uint32_t id_offset);
