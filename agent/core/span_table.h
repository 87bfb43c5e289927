/* span_table.h: the root spans, and which Java thread works for which. agent/spans/ writes it, and samples read it.
 * Threads: any, and handlers. Nothing waits.
 * Memory: address space for about 40 MiB, which is never given back, so a hook that is still running when the
 * ownership ends cannot fault. Only the pages that were used cost any, and only while spans are followed. */
#pragma once
#include "agent/core/threads.h"

enum {
    ROOT_SPAN_LIMIT = 1 << 17,
    SPAN_KEY_BUCKETS = 1 << 15,
    SPAN_KEY_WAYS = 8,
    VISIT_BUCKETS = 1 << 16,
    VISIT_WAYS = 4
};

/* A position in the table, and above that a number, not 0, that changes when the position is reused. */
typedef uint32_t SpanHandle;

typedef struct {
    _Atomic SpanHandle handle;
    _Atomic uint32_t name_version; /* odd while the name changes */
    _Atomic uint64_t end;
    uint64_t start, trace[2], span;
    uint32_t span_key, identity, nested_calls;
    _Atomic bool sampled;
    bool started, past_endpoint_limit, is_filed_alone;
    uint8_t name_bytes;
    _Alignas(64) char name[SPAN_NAME_LIMIT];
} RootSpan;

/* A thread's time in one root span. The word is 0 while the entry is free. */
typedef struct {
    _Atomic uint64_t word; /* the thread's id, the VISIT_ bits, and the handle */
    uint32_t entered_milliseconds;
    SpanHandle outer; /* in a listed method: what the tracer has made current */
} Visit;

#define VISIT_IS_WATCHED (UINT64_C(1) << 32)
#define VISIT_IS_IN_METHOD (UINT64_C(1) << 33)
enum { VISIT_THREAD_SHIFT = 34 };

typedef struct {
    RootSpan roots[ROOT_SPAN_LIMIT];
    Visit visits[VISIT_BUCKETS][VISIT_WAYS];
    _Atomic uint64_t keys[SPAN_KEY_BUCKETS][SPAN_KEY_WAYS]; /* a key, and below it a handle */
    _Atomic uint32_t roots_filed_alone;                     /* see spans/span_keys.h */
    Endpoints endpoints;
} SpanTable;

extern SpanTable *_Atomic span_table; /* NULL unless spans are followed */

/* NULL if its position has been reused. */
static inline RootSpan *root_span_of(SpanTable *table, SpanHandle handle)
{
    RootSpan *root = &table->roots[handle % ROOT_SPAN_LIMIT];
    return handle >= ROOT_SPAN_LIMIT && root->handle == handle ? root : NULL;
}

/* Sets *word if there is one. */
static inline Visit *visit_of(SpanTable *table, uint32_t thread_id, uint64_t *word)
{
    Visit *ways = table->visits[thread_id % VISIT_BUCKETS];
    for (Visit *visit = ways; visit < ways + VISIT_WAYS; visit++) {
        uint64_t own = visit->word;
        if (own && (own ^ (uint64_t)thread_id << VISIT_THREAD_SHIFT) >> VISIT_THREAD_SHIFT == 0) {
            *word = own;
            return visit;
        }
    }
    return NULL;
}

/* As a sample carries it. */
typedef struct {
    SpanFacts facts;
    char name[SPAN_NAME_LIMIT];
} NamedSpan;

/* These return the bytes that they have filled, or 0 for no span. A name that is being changed is left out. */
size_t span_table_copy_sigsafe(SpanTable *table, SpanHandle handle, NamedSpan *span);
/* For a sample of that thread. If it is watched, the sidecar will hear when the thread leaves. */
size_t span_table_sample_sigsafe(uint32_t thread_id, bool watches, NamedSpan *span);
