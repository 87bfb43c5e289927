/* decoder.h: turns the agent's records into samples of a recording.
 * Ownership: it borrows what its owner sets, and owns the wall clock, the live heap, the open spans and its caches.
 * Threads: the JVM's.
 * Memory: KNOWN_THREADS label sets, and the samples of two censuses; see also its parts. */
#pragma once
#include "model/metrics.h"
#include "probes/prober.h"
#include "session/label_area.h"
#include "session/live_heap.h"
#include "session/lock_waits.h"
#include "session/open_spans.h"
#include "session/pauses.h"
#include "session/ring.h"
#include "session/sample_stacks.h"
#include "session/wall_clock.h"
#include "store/recording.h"

typedef struct {
    int64_t samples[EVENT_LIMIT], dropped[EVENT_LIMIT], stacks[WALK_OUTCOMES];
    Histogram lock_waits;
} SampleCounts;

typedef struct {
    uint64_t records, count, weight;
} Drops;

/* The agent's looks at the unmounted virtual threads. */
typedef struct {
    Tally present;
    uint64_t number;      /* of that */
    SampleSet *last;      /* or NULL */
    int64_t threads;      /* that it has found, mounted ones too */
    uint32_t thread_dump; /* the last that it answered */
    bool is_awaited;      /* by a thread dump */
} Census;

typedef struct {
    /* Set by the owner: */
    SampleStacks stacks;
    const Layout *layout;
    Recording *recording;
    SampleCounts *counts;
    Prober *prober;  /* or NULL */
    EventSet wanted; /* the agent also samples for the sake of other events */
    bool kernel_frames;
    bool estimates_monitors;             /* from the wall ticks */
    int64_t cpu_interval, wall_interval; /* the second is between two looks at one thread */

    WallClock *wall;
    OpenSpans *spans;
    uint32_t thread_dump;             /* the last that the agent answered */
    LiveHeap *survivors[EVENT_LIMIT]; /* for each snapshot of those */
    int64_t live_since, swept_at;
    Census census;
    LockWaits lock_waits;
    GcCall gc_call;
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
/* For when the agent has let go of the objects of those events. */
void decoder_forget_survivors(Decoder *decoder, EventSet events);
