/* thread_reading.h: reads the JavaThread of a slot that has one: directly if that thread cannot end meanwhile, and
 * otherwise through the kernel. Signal-safe. Another thread's slot needs the table's lock. */
#pragma once
#include "agent/core/threads.h"

typedef struct {
    FrameAnchor anchor;
    uint16_t state;
} JavaPlace;

static inline bool anchors_equal(const FrameAnchor *a, const FrameAnchor *b)
{
    return a->sp == b->sp && a->pc == b->pc && a->fp == b->fp;
}

bool thread_is_sure_to_live_sigsafe(const ThreadSlot *slot);
JavaPlace thread_place_sigsafe(const ThreadSlot *slot);
uint64_t thread_word_sigsafe(const ThreadSlot *slot, uintptr_t address); /* of memory that lives as long as that does */
