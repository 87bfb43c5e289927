/* digest.h: turns the agent's records into samples of a recording. Threads: one. */
#pragma once
#include "collector/ring.h"
#include "collector/wall_clock.h"
#include "exporters/metrics.h"
#include "probes/prober.h"
#include "profile/recording.h"
#include "unwind/walker.h"

typedef struct {
    int64_t samples[EVENT_LIMIT], dropped[EVENT_LIMIT], stacks[WALK_OUTCOMES];
    Histogram lock_waits;
} SampleCounts;

typedef struct LiveHeap LiveHeap;

enum { KNOWN_THREADS = 256 };

typedef struct {
    /* Set by the owner: */
    Walker *walker;
    const Layout *layout;
    Recording *recording;
    SampleCounts *counts;
    Prober *prober;  /* or NULL */
    EventSet wanted; /* the agent also samples for the sake of other events */
    bool kernel_frames;
    int64_t cpu_interval;

    WallClock *wall;
    uint32_t census; /* the last that the agent answered */
    LiveHeap *live;
    int64_t live_since, heap_reports;
    GHashTable *class_frames;
    StackId known_threads[KNOWN_THREADS];
    DropCounter dropped[SOURCE_LIMIT];
    uint64_t dropped_records[SOURCE_LIMIT];
} Digest;

void digest_start(Digest *digest);
void digest_finish(Digest *digest);
/* Returns the event that it was for, or EVENT_THREADS for none. */
Event digest_record(Digest *digest, const Record *record, int64_t time);
/* Before a batch, notes whether ticks found no room in the buffer; after it, books the other weight that found none. */
void digest_lost_ticks(Digest *digest, const FrameBufferControl *control);
void digest_drops(Digest *digest, const FrameBufferControl *control, int64_t time);
/* For when the agent has let go of its objects. */
void digest_forget_live(Digest *digest);
