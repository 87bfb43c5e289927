#include "agent/core/span_table.h"
#include "agent/core/system.h"

#include <string.h>

HANDLER_DATA SpanTable *_Atomic span_table;

size_t span_table_copy_sigsafe(SpanTable *table, SpanHandle handle, NamedSpan *span)
{
    const RootSpan *root = root_span_of(table, handle);
    if (!root)
        return 0;
    span->facts = (SpanFacts){ { root->trace[0], root->trace[1] }, root->span, root->start, root->end };
    span->facts.flags = span->facts.end && root->past_endpoint_limit ? SPAN_PAST_ENDPOINT_LIMIT : 0;
    uint32_t version = root->name_version;
    size_t name_bytes = smaller(root->name_bytes, sizeof span->name);
    __builtin_memcpy(span->name, root->name, sizeof span->name);
    atomic_thread_fence(memory_order_acquire);
    if (root->handle != handle)
        return 0;
    return sizeof span->facts + (version % 2 == 0 && root->name_version == version ? name_bytes : 0);
}

OUT_OF_LINE size_t span_table_sample_sigsafe(uint32_t thread_id, bool watches, NamedSpan *span)
{
    SpanTable *table = span_table;
    uint64_t word = 0;
    Visit *visit = table ? visit_of(table, thread_id, &word) : NULL;
    RootSpan *root = visit ? root_span_of(table, (SpanHandle)word) : NULL;
    if (!root)
        return 0;
    if (watches && !atomic_compare_exchange_strong(&visit->word, &word, word | VISIT_IS_WATCHED))
        return 0;
    /* This comes before its end is read, so either the end is seen here, or a record will tell of it. */
    root->sampled = true;
    size_t bytes = span_table_copy_sigsafe(table, (SpanHandle)word, span);
    span->facts.thread_id = thread_id;
    span->facts.entered_milliseconds = visit->entered_milliseconds;
    span->facts.flags |= watches ? SPAN_IS_WATCHED : 0;
    return bytes;
}
