/* capture.h: copies a thread's registers and stack into the frame buffer. Signal-safe. */
#pragma once
#include "agent/core/virtual_thread.h"

#include <ucontext.h>

typedef struct {
    const char *key; /* as for a LabelHeader */
    LabelValueType type;
    const void *value;
    size_t bytes;
} SampleLabel;

typedef struct {
    Source source;
    uint16_t flags;
    uint64_t count, weight, object_id;
    const char *class_signature;
    const uint64_t *kernel_frames;
    const SampleLabel *labels;      /* beside the thread's name. One that would pass LABEL_AREA_LIMIT is left out */
    const VirtualThread *unmounted; /* for a sample with no slot */
    uint16_t kernel_frame_count, label_count;
} SampleFacts;

typedef struct {
    FrameAnchor anchor;
    uint16_t state;
} JavaPlace;

static inline bool anchors_equal(const FrameAnchor *a, const FrameAnchor *b)
{
    return a->sp == b->sp && a->pc == b->pc && a->fp == b->fp;
}

/* These are for a slot that has a Java thread. One that may have ended is read through the kernel. */
JavaPlace capture_place_sigsafe(const ThreadSlot *slot);
uint64_t capture_word_sigsafe(const ThreadSlot *slot, uintptr_t address);

/* These are for the calling thread, and count the weight as dropped if there is no room. */
void capture_interrupted_sigsafe(ThreadSlot *slot, const SampleFacts *facts, const ucontext_t *context);
void capture_caller_sigsafe(const ThreadSlot *slot, const SampleFacts *facts);

/* Copies the Java frames under a place, or no stack if its anchor is empty. Returns the record,
 * for frame_buffer_finish_sigsafe(), or NULL if there is no room. slot may be NULL. */
SampleRecord *capture_place_record_sigsafe(const ThreadSlot *slot, const SampleFacts *facts, JavaPlace place);
/* The same with the native frames above those, for a thread that waits in the kernel at that sp and pc. */
SampleRecord *capture_waiting_record_sigsafe(const ThreadSlot *slot, const SampleFacts *facts, JavaPlace place,
                                             uintptr_t sp, uintptr_t pc);
