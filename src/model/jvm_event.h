/* jvm_event.h: something that happened to a JVM at one time, and that is listed, not sampled.
 * Ownership: a list is a reference-counted array, or NULL, and holds its events' labels.
 * Threads: one writes a list. Once it is in a shared window, it never changes.
 * Memory: 2,048 events in a list. Of more, the shortest are summed up, so the totals stay. */
#pragma once
#include "model/label_set.h"

#include <glib.h>

typedef enum { JVM_EVENT_EXIT, JVM_EVENT_GC, JVM_EVENT_SAFEPOINT, JVM_EVENT_THROTTLED, JVM_EVENT_KINDS } JvmEventKind;

extern const char *const jvm_event_keys[JVM_EVENT_KINDS + 1]; /* stored windows have them too; ends with NULL */

typedef enum { EXIT_UNKNOWN, EXIT_IN_ORDER, EXIT_BY_SIGNAL, EXIT_OOM_KILLED, EXIT_CRASHED, EXIT_CAUSES } ExitCause;

extern const char *const exit_cause_names[EXIT_CAUSES + 1]; /* history on disk has them too; ends with NULL */

#define ASKED_GC_CAUSE "System.gc()"

typedef struct {
    JvmEventKind kind;
    LabelSet labels;
    int64_t start, duration;
    /* In a sum, how many more there are than one, and the time between them. Its duration is that of them all. */
    int64_t repeats, gaps;
} JvmEvent;

/* Makes the list if it is NULL. */
void jvm_events_add(GArray **list, const JvmEvent *event);
void jvm_events_add_all(GArray **list, const GArray *more); /* more may be NULL */
/* Replaces a list that has more than so many by one in which the shortest are summed up. */
void jvm_events_shorten(GArray **list, guint most);
/* How much of it fell between those times. A sum is taken to be spread evenly. */
int64_t jvm_event_time_within(const JvmEvent *event, int64_t from, int64_t to);

static inline guint jvm_events_count(const GArray *list)
{
    return list ? list->len : 0;
}

static inline const JvmEvent *jvm_events_at(const GArray *list, guint index)
{
    return &g_array_index(list, JvmEvent, index);
}

static inline bool jvm_event_is_pause(const JvmEvent *event)
{
    return event->kind != JVM_EVENT_EXIT;
}

static inline int64_t jvm_event_end(const JvmEvent *event)
{
    return event->start + event->duration + event->gaps;
}
