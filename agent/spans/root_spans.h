/* root_spans.h: the life of a root span, from its start to the record of its end. Threads: any; nothing waits.
 * Memory: an entry is reused some time after its span has ended. With ROOT_SPAN_LIMIT running, the oldest go. */
#pragma once
#include "agent/core/span_table.h"

typedef struct {
    uint64_t trace[2], span;
    uint32_t span_key, identity;
} SpanIds;

/* Returns 0 if it finds no entry. */
SpanHandle root_spans_open(SpanTable *table, const SpanIds *ids);
void root_spans_rename(RootSpan *root, const char *name, size_t bytes);
/* It counts as a request if it has been marked as started, and is not abandoned. */
void root_spans_close(SpanTable *table, SpanHandle handle, bool abandoned);
/* For a thread that is watched. */
void root_spans_tell_leaving(SpanTable *table, SpanHandle handle, uint32_t thread_id);
void root_spans_forget(void); /* for when their memory has been cleared */
