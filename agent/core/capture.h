/* capture.h: copies a thread's registers and stack into the frame buffer. Signal-safe. */
#pragma once
#include "agent/core/thread_reading.h"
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

/* These are for the calling thread, and count the weight as dropped if there is no room. */
void capture_interrupted_sigsafe(ThreadSlot *slot, const SampleFacts *facts, const ucontext_t *context);
void capture_caller_sigsafe(const ThreadSlot *slot, const SampleFacts *facts);

/* Copies the Java frames under a place, or no stack if its anchor is empty. Returns the record,
 * for frame_buffer_finish_sigsafe(), or NULL if there is no room. slot may be NULL. */
SampleRecord *capture_place_record_sigsafe(const ThreadSlot *slot, const SampleFacts *facts, JavaPlace place);
/* The same with the native frames above those, for a thread that waits in the kernel at that sp and pc. */
SampleRecord *capture_waiting_record_sigsafe(const ThreadSlot *slot, const SampleFacts *facts, JavaPlace place,
                                             uintptr_t sp, uintptr_t pc);
/* Asks for the cold pages of a capture all at once, so that the waits for them overlap. The slot is not read. */
void capture_prefetch_sigsafe(const ThreadSlot *slot);
