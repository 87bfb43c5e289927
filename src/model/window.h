/* window.h: what one JVM did in one stretch of time.
 * Ownership: it is reference-counted, and holds its resource and its sets, which other windows may share.
 * Threads: its maker fills it in. Once shared it never changes, and any thread may hold it.
 * Memory: bounded while it is written, by store/open_window.h, and afterwards by store/history.h. */
#pragma once
#include "model/jvm_event.h"
#include "model/memory_account.h"
#include "model/resource.h"
#include "model/slow_requests.h"
#include "model/timed_samples.h"

typedef struct {
    int64_t count, weight;
} Total;

/* Of the CPU samples. */
typedef struct {
    int64_t in_compiled_code, in_older_code;
} Precision;

/* What a window has given up to save memory. */
typedef enum { DETAIL_FULL, DETAIL_FOLDED, DETAIL_THINNED } Detail;

/* The sampling intervals that were in force. Both are 0 if there was none. */
typedef struct {
    int64_t finest, coarsest;
} Intervals;

typedef struct {
    Resource *resource;
    int64_t start, end;
    int64_t unix_start;           /* what the wall clock said then, which alone means something to another process */
    int64_t sampled[EVENT_LIMIT]; /* for how much of it each event was on */
    Intervals intervals[EVENT_LIMIT];
    double buffer_usage;
    Detail detail;
    bool taken_is_guessed; /* it is from a saved file that does not say how many samples it has */
    Precision precision;
    SampleSet *samples;
    TimedSamples *timed;               /* or NULL */
    SampleSet *snapshots[EVENT_LIMIT]; /* of the events that are snapshots: the last, or NULL */
    GArray *jvm_events;                /* of JvmEvent, or NULL */
    GArray *memory;                    /* the course of it, from the last account before */
    SlowRequests slow;                 /* that ended in it; a part that is cut out has those of the whole */
} Window;

Window *window_create(Resource *resource, int64_t start);
Window *window_hold(Window *window);
void window_release(Window *window);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Window, window_release)

Window *window_without_timed_samples(const Window *window);
Window *window_with_jvm_event(const Window *window, const JvmEvent *event);
Window *window_without_faster_requests(const Window *window);
size_t window_rows(const Window *window); /* that can be thinned */
void window_totals(const Window *window, Total totals[EVENT_LIMIT]);

static inline int64_t finer_period(int64_t a, int64_t b)
{
    return a == 0 || (b != 0 && b < a) ? b : a;
}

static inline Intervals intervals_join(Intervals a, Intervals b)
{
    return (Intervals){ finer_period(a.finest, b.finest), MAX(a.coarsest, b.coarsest) };
}

/* An array that releases its windows. */
GPtrArray *window_list_create(void);
