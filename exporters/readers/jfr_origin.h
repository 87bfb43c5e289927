/* jfr_origin.h: who recorded a chunk and with which settings, which decides what its samples stand for.
 * Ownership: plain data.
 * Threads: one at a time. */
#pragma once

#include "config/events.h"
#include "exporters/readers/jfr_chunk.h"

typedef enum { BY_JDK, BY_ASYNC_PROFILER, BY_SIDELIGHT } Recorder;

typedef struct {
    Recorder recorder;
    /* What jdk.ExecutionSample samples, or all of a chunk of ours. NO_EVENT if we have no such event, or are not told.
     */
    Event event;
    char event_name[64];            /* as async-profiler was given it, or "" */
    bool has_wall_beside;           /* then only the samples in the default state are of that event */
    int64_t intervals[EVENT_LIMIT]; /* 0 if it is not said */
    int64_t shortest_wait;          /* that the JDK records */
    int64_t sampled;                /* for how long */
} JfrOrigin;

JfrOrigin jfr_origin_of(JfrChunk *chunk);
