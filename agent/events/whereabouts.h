/* whereabouts.h: looks at a Java thread without signalling it, and tells the sidecar its place if that has changed.
 * It needs the thread table's lock. */
#pragma once
#include "agent/core/capture.h"

typedef struct {
    SampleFacts facts;
    uint32_t milliseconds; /* the time now, which wraps */
    uint64_t time_between_looks;
} Look;

/* told is what the sidecar knows from the looks of that source. If retells, a stack is copied even if it is that. */
TickMark whereabouts_tell(const ThreadSlot *slot, ToldPlace *told, const Look *look, bool retells);
