/* open_spans.h: the requests of one JVM that records have told of, and the way of their samples into the recording.
 * A route is often learnt only as a request ends. So the samples of one that still runs get a provisional endpoint, and
 * the totals and the pushes, which cannot be revised, wait for its end for up to half a minute.
 * Ownership: it holds the spans, and borrows the recording. A span that it returns stands until the next record.
 * Threads: the JVM's.
 * Memory: 8,192 spans; see also request_profile.h. */
#pragma once
#include "session/open_span.h"
#include "store/recording.h"

typedef struct OpenSpans OpenSpans;

/* As a record has it. The JVM may have written anything. */
typedef struct {
    SpanFacts facts;
    char name[SPAN_NAME_LIMIT];
    size_t name_bytes;
    uint64_t jvm_time; /* the record's own */
    int64_t time;      /* the same on our clock */
} ToldSpan;

OpenSpans *open_spans_create(Recording *recording);
void open_spans_destroy(OpenSpans *spans); /* the totals get what has waited */

OpenSpan *open_spans_note(OpenSpans *spans, const ToldSpan *told);
Sighting open_spans_sighting(const OpenSpan *span, const ToldSpan *told);
/* For a record of an end that lies ahead in the frame buffer, so that most samples get their final names at once. */
void open_spans_foresee_end(OpenSpans *spans, const ToldSpan *told);
void open_spans_note_end(OpenSpans *spans, const ToldSpan *told, bool with_wall_time);
void open_spans_note_leaving(OpenSpans *spans, const ToldSpan *told);
/* As recording_add(), and to the totals too. The span may be NULL. */
void open_spans_record(OpenSpans *spans, OpenSpan *span, int64_t since, int64_t time, const Sample *sample,
                       const SampleIds *ids);
/* Returns the time before which all samples have the endpoints that they will be pushed with. */
int64_t open_spans_end_batch(OpenSpans *spans, int64_t now);
