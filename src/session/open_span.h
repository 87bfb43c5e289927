/* open_span.h: what the sidecar knows of one request, from its first sample until shortly after its end.
 * Ownership: it is reference-counted, and holds its label and its samples.
 * Threads: the JVM's. */
#pragma once
#include "model/timed_samples.h"
#include "session/request_profile.h"

typedef struct {
    uint32_t holders;
    uint64_t trace[2], span;
    int64_t start, end; /* the end is 0 while it runs */
    int64_t first_seen, last_seen;
    Frame *endpoint; /* a label, which is provisional until the end */
    uint64_t name_hash;
    int renames;
    bool awaits_end_record, is_slow;
    bool is_settled; /* its name is final, or is no longer waited for */
    Tally postponed; /* what the totals get once it is */
    RequestProfile profile;
} OpenSpan;

OpenSpan *open_span_create(const SpanFacts *facts);
/* Releases *held, and leaves a hold on span there. Either may be NULL. */
void open_span_replace(OpenSpan **held, OpenSpan *span);
/* The name is as the JVM wrote it. */
void open_span_note_name(OpenSpan *span, const char *name, size_t bytes, bool is_final);
void open_span_note_other(OpenSpan *span); /* its final name is [other] */

/* Whether its profile may yet be wanted. */
static inline bool open_span_gathers(const OpenSpan *span)
{
    return span && (!span->end || (span->is_slow && span->awaits_end_record));
}

static inline Frame *open_span_endpoint(const OpenSpan *span)
{
    return span ? span->endpoint : NULL;
}

/* Never empty. The caller frees it. */
char *endpoint_from_java(const char *name, size_t bytes);
