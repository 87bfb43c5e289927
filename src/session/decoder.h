/* decoder.h: turns the agent's records into samples of a recording.
 * Ownership: it borrows what its owner sets, and owns the wall clock, the live heap, the open spans and its caches.
 * Threads: the JVM's.
 * Memory: 4,096 frames of classes and KNOWN_THREADS label sets; see also wall_clock.h and live_heap.h. */
#pragma once
#include "model/metrics.h"
#include "probes/prober.h"
#include "session/label_area.h"
#include "session/live_heap.h"
#include "session/open_spans.h"
#include "session/ring.h"
#include "session/wall_clock.h"
#include "store/recording.h"
#include "unwind/walker.h"

typedef struct {
    int64_t samples[EVENT_LIMIT], dropped[EVENT_LIMIT], stacks[WALK_OUTCOMES];
    Histogram lock_waits;
} SampleCounts;

typedef struct {
    uint64_t records, count, weight;
} Drops;

typedef struct {
    /* Set by the owner: */
    Walker *walker;
    const Layout *layout;
    Recording *recording;
    SampleCounts *counts;
    Prober *prober;  /* or NULL */
    EventSet wanted; /* the agent also samples for the sake of other events */
    bool kernel_frames;
    int64_t cpu_interval, wall_interval; /* the second is between two looks at one thread */

    WallClock *wall;
    OpenSpans *spans;
    uint32_t thread_dump; /* the last that the agent answered */
    LiveHeap *live;
    int64_t live_since, swept_at;
    GHashTable *class_frames;
    LabelReader labels;
    Drops dropped[SOURCE_LIMIT]; /* those that have been booked */
} Decoder;

void decoder_start(Decoder *decoder);
void decoder_finish(Decoder *decoder);
/* Returns the event that it was for, or NO_EVENT. */
Event decode_record(Decoder *decoder, const Record *record, int64_t time);
void decoder_foresee_span_end(Decoder *decoder, const Record *record, int64_t time);
/* Before a batch, notes whether ticks found no room in the buffer; after it, books the other weight that found none. */
void decoder_lost_ticks(Decoder *decoder, const FrameBufferControl *control);
void decoder_drops(Decoder *decoder, const FrameBufferControl *control, int64_t time);
/* For when the agent has let go of its objects. */
void decoder_forget_live(Decoder *decoder);
