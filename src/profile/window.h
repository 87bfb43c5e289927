/* window.h: what one JVM did in one stretch of time. Once shared it never changes, and any thread may hold it. */
#pragma once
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

typedef struct {
    Subject *subject;
    int64_t start, end;
    int64_t sampled[EVENT_LIMIT]; /* for how much of it each event was on */
    int64_t periods[EVENT_LIMIT];
    Precision precision;
    SampleSet *samples;
    SampleSet *snapshots[SNAPSHOT_LIMIT]; /* the last of each, or NULL */
} Window;

Window *window_create(Subject *subject, int64_t start);
Window *window_hold(Window *window);
void window_release(Window *window);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Window, window_release)

/* One window for several of the same JVM, oldest first. */
Window *window_merge(Window *const *windows, size_t count);
void window_totals(const Window *window, Total totals[EVENT_LIMIT]);
/* An array that releases its windows. */
GPtrArray *window_list_create(void);
