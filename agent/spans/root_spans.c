#include "agent/spans/root_spans.h"

#include "agent/core/frame_buffer.h"
#include "agent/core/state.h"
#include "agent/core/system.h"
#include "agent/spans/endpoints.h"

#include <string.h>

/* The entries are taken in turn. The ring grows when it meets a run of running spans. */
enum { FIRST_RING_LENGTH = 2048, LONGEST_RUN = 16, RANDOM_TRIES = 64, BEING_FILLED = 1 };

static _Atomic uint32_t turn, ring_length = FIRST_RING_LENGTH;

/* Returns the handle that it is to get, or 0. */
static SpanHandle claim(SpanTable *table, uint32_t position, bool even_if_running)
{
    RootSpan *root = &table->roots[position];
    SpanHandle old = root->handle;
    if (old == BEING_FILLED || (old && !root->end && !even_if_running) ||
        !atomic_compare_exchange_strong(&root->handle, &old, BEING_FILLED))
        return 0;
    SpanHandle next = old + ROOT_SPAN_LIMIT;
    return old && next > old ? next : position + ROOT_SPAN_LIMIT;
}

static SpanHandle claim_any(SpanTable *table)
{
    uint32_t length = ring_length, oldest = 0;
    for (int step = 0; step < LONGEST_RUN; step++) {
        uint32_t position = turn++ % length;
        SpanHandle handle = claim(table, position, false);
        if (handle)
            return handle;
        oldest = step == 0 || table->roots[position].start < table->roots[oldest].start ? position : oldest;
    }
    /* In the longest ring, many that began together may all be running. */
    for (uint64_t step = 0, random = turn; length == ROOT_SPAN_LIMIT && step < RANDOM_TRIES; step++) {
        SpanHandle handle = claim(table, (uint32_t)(random_next_sigsafe(&random) % length), false);
        if (handle)
            return handle;
    }
    /* Spans that are never ended must not take the table for good. */
    if (length == ROOT_SPAN_LIMIT)
        return claim(table, oldest, true);
    if (atomic_compare_exchange_strong(&ring_length, &(uint32_t){ length }, 2 * length))
        turn = length;
    return claim_any(table);
}

SpanHandle root_spans_open(SpanTable *table, const SpanIds *ids)
{
    SpanHandle handle = claim_any(table);
    if (!handle)
        return 0;
    RootSpan *root = &table->roots[handle % ROOT_SPAN_LIMIT];
    /* The next request will need this, and its turn comes too seldom for the caches. */
    __builtin_prefetch(root + 1, 1);
    __builtin_prefetch(root[1].name, 1);
    if (root->is_filed_alone)
        table->roots_filed_alone--;
    root->start = now_sigsafe();
    root->trace[0] = ids->trace[0];
    root->trace[1] = ids->trace[1];
    root->span = ids->span ? ids->span : random_next_sigsafe(&(uint64_t){ root->start * ROOT_SPAN_LIMIT + handle });
    root->span_key = ids->span_key;
    root->identity = ids->identity;
    root->nested_calls = root->name_bytes = 0;
    root->started = root->past_endpoint_limit = root->is_filed_alone = false;
    atomic_store_explicit(&root->sampled, false, memory_order_relaxed);
    atomic_store_explicit(&root->end, 0, memory_order_relaxed);
    atomic_store_explicit(&root->handle, handle, memory_order_release);
    return handle;
}

/* Of two threads that rename it at the same moment, one may as well have come first. */
void root_spans_rename(RootSpan *root, const char *name, size_t bytes)
{
    uint32_t version = root->name_version;
    if (root->end || version % 2 || !atomic_compare_exchange_strong(&root->name_version, &version, version + 1))
        return;
    memcpy(root->name, name, bytes);
    root->name_bytes = (uint8_t)bytes;
    atomic_store_explicit(&root->name_version, version + 2, memory_order_release);
}

static void tell(RecordType type, const NamedSpan *span, size_t name_bytes)
{
    if (!state_enter_sigsafe())
        return;
    uint64_t entered = now_sigsafe();
    SpanRecord *record = frame_buffer_reserve_sigsafe(type, sizeof *record, name_bytes);
    _Atomic uint64_t *longest_lost = &frame_buffer.control->longest_lost_span;
    if (record) {
        record->facts = span->facts;
        memcpy(record + 1, span->name, name_bytes);
        frame_buffer_finish_sigsafe(record, CELL_COMMITTED);
    } else if (span->facts.flags & SPAN_IS_SLOW) {
        *longest_lost = larger(*longest_lost, span->facts.end - span->facts.start);
    }
    frame_buffer_count_time_sigsafe(span->facts.flags & SPAN_IS_SLOW ? SOURCE_SPANS : SOURCE_UPKEEP, entered);
    state_leave_sigsafe();
}

void root_spans_close(SpanTable *table, SpanHandle handle, bool abandoned)
{
    NamedSpan span;
    size_t bytes = span_table_copy_sigsafe(table, handle, &span);
    if (!bytes || span.facts.end)
        return;
    size_t name_bytes = smaller(bytes - sizeof span.facts, SPAN_NAME_LIMIT - 1);
    RootSpan *root = &table->roots[handle % ROOT_SPAN_LIMIT];
    bool counts = root->started && !abandoned;
    Endpoint *endpoint = endpoints_find_or_add(&table->endpoints, span.name, name_bytes);
    root->past_endpoint_limit = endpoint == table->endpoints.list;
    span.facts.end = now_sigsafe();
    if (!atomic_compare_exchange_strong(&root->end, &(uint64_t){ 0 }, span.facts.end))
        return;
    uint64_t duration = span.facts.end - span.facts.start;
    if (counts)
        endpoint->requests[latency_class(duration)]++;
    span.facts.flags = (counts && duration >= agent.slow_span && source_wanted(SOURCE_SPANS) ? SPAN_IS_SLOW : 0) |
                       (endpoint == table->endpoints.list ? SPAN_PAST_ENDPOINT_LIMIT : 0);
    /* From its end on, the entry may be reused. */
    if ((span.facts.flags & SPAN_IS_SLOW) || root->sampled || root->handle != handle)
        tell(RECORD_SPAN_END, &span, name_bytes);
}

void root_spans_tell_leaving(SpanTable *table, SpanHandle handle, uint32_t thread_id)
{
    NamedSpan span;
    if (!span_table_copy_sigsafe(table, handle, &span) || span.facts.end)
        return;
    span.facts.thread_id = thread_id;
    tell(RECORD_SPAN_LEFT, &span, 0);
}

void root_spans_forget(void)
{
    ring_length = FIRST_RING_LENGTH;
}
