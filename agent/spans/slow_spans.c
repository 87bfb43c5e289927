#include "agent/spans/slow_spans.h"

#include "agent/core/source_type.h"
#include "agent/core/span_table.h"
#include "agent/core/state.h"
#include "agent/core/system.h"
#include "agent/events/whereabouts.h"

/* A span that has run for long needs no looks that are closer than this fraction of its age. */
enum { WATCH_LIMIT = 1024, THREADS_WORTH_A_SEARCH = 512, AGE_FRACTION = 16, PREFETCH_DISTANCE = 8 };

#define FINEST_GRID (10 * MILLISECOND)

typedef struct {
    uint32_t thread_key;
    SpanHandle handle;
    uint64_t start, looked_at, due;
    ToldPlace told;
} Watch;

static Watch watches[WATCH_LIMIT];
static uint32_t watch_count;
static uint64_t next_search, next_look;

/* A first look is the last thing that gives way, since a request's profile is empty without one. */
static uint64_t grid(void)
{
    return smaller(agent.intervals[SOURCE_SPANS], larger(agent.slow_span, FINEST_GRID));
}

/* Waking up is most of the cost, and the wall ticks do that anyway. */
static bool goes_with_ticks(void)
{
    return grid() > agent.intervals[SOURCE_WALL] / 2;
}

/* So that one waking serves many threads. A tick takes all that is due before the next may come. */
static uint64_t on_grid(uint64_t time)
{
    uint64_t early = agent.intervals[SOURCE_WALL] / 2;
    return goes_with_ticks() ? time - early : (time + grid() / 2) / grid() * grid();
}

static uint64_t age_of_first_look(void)
{
    return larger(agent.slow_span, grid());
}

/* Sets *word to that of its visit. */
static const RootSpan *running_span_of(SpanTable *table, const ThreadSlot *slot, uint64_t *word)
{
    const RootSpan *root =
        slot->java_thread && visit_of(table, slot->java_id, word) ? root_span_of(table, (SpanHandle)*word) : NULL;
    return root && !root->end ? root : NULL;
}

static void look_at(Watch *watch, const ThreadSlot *slot, uint64_t word, uint64_t now)
{
    uint64_t gap = larger(agent.intervals[SOURCE_SPANS], (now - smaller(watch->start, now)) / AGE_FRACTION);
    /* It has left and come back, and the sidecar has heard of that. */
    if (!(word & VISIT_IS_WATCHED))
        watch->told.valid = false;
    Look look = { { SOURCE_SPANS, .weight = now - watch->looked_at }, (uint32_t)(now / MILLISECOND), gap };
    if (whereabouts_tell(slot, &watch->told, &look, false) == TICK_AS_TOLD)
        watch->looked_at = now;
    watch->due = on_grid(now + gap);
}

/* Returns whether the thread is still in that span. */
static bool follow(SpanTable *table, Watch *watch, uint64_t now)
{
    threads_lock();
    ThreadSlot *slot = threads_by_key_sigsafe(watch->thread_key);
    uint64_t word = 0;
    bool stays = slot && running_span_of(table, slot, &word) && (SpanHandle)word == watch->handle;
    if (stays && watch->due <= now)
        look_at(watch, slot, word, now);
    if (slot)
        slot->in_slow_span = stays;
    threads_unlock();
    return stays;
}

/* The searches are as far apart as the first look is from a span's start, so each slow span is found in time. What is
 * read here without the lock is checked again under it. */
static void search(SpanTable *table)
{
    for (uint32_t index = 0, slots = threads.used; index < slots && watch_count < WATCH_LIMIT; index++) {
        ThreadSlot *slot = &threads.slots[index];
        if (index + PREFETCH_DISTANCE < slots)
            __builtin_prefetch(table->visits[slot[PREFETCH_DISTANCE].java_id % VISIT_BUCKETS]);
        uint64_t word = 0;
        const RootSpan *root = slot->in_slow_span ? NULL : running_span_of(table, slot, &word);
        if (!root)
            continue;
        slot->in_slow_span = true;
        watches[watch_count++] = (Watch){ slot->key, (SpanHandle)word, root->start, root->start,
                                          on_grid(root->start + age_of_first_look()) };
    }
}

static void follow_all(SpanTable *table, uint64_t now, bool even_if_not_due)
{
    for (uint32_t i = 0; i < watch_count;) {
        if ((even_if_not_due || watches[i].due <= now) && !follow(table, &watches[i], now))
            watches[i] = watches[--watch_count];
        else
            i++;
    }
}

static bool are_wanted(void)
{
    return span_table && source_wanted(SOURCE_SPANS) && source_wanted(SOURCE_WALL);
}

uint64_t slow_spans_next_look(void)
{
    return are_wanted() && !goes_with_ticks() ? next_look : UINT64_MAX;
}

bool slow_spans_look(uint64_t now)
{
    SpanTable *table = span_table;
    if (!table || !are_wanted() || now < next_look)
        return false;
    /* A span that is slow already may hand work to another thread at any moment. */
    if (now >= next_search || threads.used <= THREADS_WORTH_A_SEARCH) {
        follow_all(table, now, true);
        search(table);
        next_search = on_grid(now + age_of_first_look());
    }
    follow_all(table, now, false);
    next_look = next_search;
    for (uint32_t i = 0; i < watch_count; i++)
        next_look = smaller(next_look, watches[i].due);
    return true;
}

/* The hooks switch it, and the listener makes the looks. */
const SourceType spans_source = { 0 };
