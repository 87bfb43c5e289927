/* window.h: what one JVM did in one stretch of time. Once shared it never changes, and any thread may hold it. */
#pragma once
#include "profile/moments.h"
#include "profile/tally.h"

/* One run of a JVM. */
typedef struct {
    char *id, *name, *service_name, *java_version;
    int pid;
    GArray *attributes; /* of its OTLP resource */
} Subject;

Subject *subject_create(void); /* zeroed, with an empty list of attributes */
Subject *subject_hold(Subject *subject);
void subject_release(Subject *subject);

typedef struct {
    int64_t count, weight;
} Total;

/* Of the CPU samples. */
typedef struct {
    int64_t in_compiled_code, in_older_code;
} Precision;

typedef enum { SNAPSHOT_LIVE, SNAPSHOT_THREADS, SNAPSHOT_LIMIT } Snapshot;

/* What a window has given up to save memory. */
typedef enum { DETAIL_FULL, DETAIL_FOLDED, DETAIL_THINNED } Detail;

typedef struct {
    Subject *subject;
    int64_t start, end;
    int64_t sampled[EVENT_LIMIT]; /* for how much of it each event was on */
    int64_t periods[EVENT_LIMIT]; /* the finest that was in force */
    int64_t taken[EVENT_LIMIT];   /* samples, before any scaling */
    double buffer_usage;
    Detail detail;
    Precision precision;
    SampleSet *samples;
    Moments *moments;                     /* or NULL */
    SampleSet *snapshots[SNAPSHOT_LIMIT]; /* the last of each, or NULL */
} Window;

Window *window_create(Subject *subject, int64_t start);
Window *window_hold(Window *window);
void window_release(Window *window);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Window, window_release)

/* One window for several of the same JVM, oldest first. */
Window *window_merge(Window *const *windows, size_t count);
/* The part in [from, to). It is the whole window if that no longer has its moments. */
Window *window_cut(Window *window, int64_t from, int64_t to);
Window *window_without_moments(const Window *window);
/* The same with folded thread names; if they are folded already, with half the rows. */
Window *window_coarsen(const Window *window);
size_t window_rows(const Window *window);
void window_totals(const Window *window, Total totals[EVENT_LIMIT]);
static inline int64_t finer_period(int64_t a, int64_t b)
{
    return a == 0 || (b != 0 && b < a) ? b : a;
}

static inline int64_t samples_taken(const Sample *sample)
{
    return events_hold(EVENTS_PERIODIC, sample->event) ? sample->count : 1;
}

/* An array that releases its windows. */
GPtrArray *window_list_create(void);
