#include "agent/spans/visits.h"

#include "agent/core/system.h"
#include "agent/spans/root_spans.h"

/* Only the listener's mark, or a thread that takes the entry over, can come between. */
enum { ATTEMPTS = 4 };

/* Or one whose span has ended, since a thread can end without leaving its span. Sets *word to what is there. */
static Visit *find_free(SpanTable *table, uint32_t thread_id, uint64_t *word)
{
    Visit *ways = table->visits[thread_id % VISIT_BUCKETS];
    for (Visit *visit = ways; visit < ways + VISIT_WAYS; visit++)
        if ((*word = visit->word) == 0)
            return visit;
    for (Visit *visit = ways; visit < ways + VISIT_WAYS; visit++) {
        const RootSpan *root = root_span_of(table, (SpanHandle)(*word = visit->word));
        if (!root || root->end)
            return visit;
    }
    return NULL;
}

/* The fine clock would be half of what a switch costs. */
static uint32_t coarse_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (uint32_t)((uint64_t)now.tv_sec * (SECOND / MILLISECOND) + (uint64_t)now.tv_nsec / MILLISECOND);
}

static void move(SpanTable *table, uint32_t thread_id, SpanHandle handle, uint64_t bits)
{
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        uint64_t word = 0;
        Visit *own = visit_of(table, thread_id, &word);
        Visit *visit = own || !handle ? own : find_free(table, thread_id, &word);
        if (!visit)
            return;
        uint64_t next = handle ? (uint64_t)thread_id << VISIT_THREAD_SHIFT | bits | handle : 0;
        if (!atomic_compare_exchange_strong(&visit->word, &word, next))
            continue;
        if (handle) {
            visit->entered_milliseconds = coarse_milliseconds();
            visit->outer = own ? (SpanHandle)word : 0;
        }
        if (own && (word & VISIT_IS_WATCHED))
            root_spans_tell_leaving(table, (SpanHandle)word, thread_id);
        return;
    }
}

void visits_switch(SpanTable *table, uint32_t thread_id, SpanHandle handle)
{
    uint64_t word = 0;
    Visit *visit = visit_of(table, thread_id, &word);
    if (visit && (word & VISIT_IS_IN_METHOD))
        visit->outer = handle;
    else if ((SpanHandle)word != handle)
        move(table, thread_id, handle, 0);
}

void visits_enter_method(SpanTable *table, uint32_t thread_id, SpanHandle handle)
{
    move(table, thread_id, handle, VISIT_IS_IN_METHOD);
}

void visits_leave_method(SpanTable *table, uint32_t thread_id, SpanHandle handle)
{
    uint64_t word = 0;
    const Visit *visit = visit_of(table, thread_id, &word);
    if (visit && (SpanHandle)word == handle)
        move(table, thread_id, visit->outer, 0);
}
