/* jvm_event.h: something that happened to a JVM at one time, and that is listed, not sampled.
 * Ownership: a list holds its events' labels.
 * Threads: one writes a list. Once it is in a shared window, it never changes.
 * Memory: 4,096 events in a list. */
#pragma once
#include "model/label_set.h"

#include <glib.h>

typedef enum { JVM_EVENT_EXIT, JVM_EVENT_KINDS } JvmEventKind;

extern const char *const jvm_event_keys[JVM_EVENT_KINDS + 1]; /* for stored windows; ends with NULL */

typedef enum { EXIT_UNKNOWN, EXIT_IN_ORDER, EXIT_BY_SIGNAL, EXIT_OOM_KILLED, EXIT_CRASHED, EXIT_CAUSES } ExitCause;

extern const char *const exit_cause_names[EXIT_CAUSES + 1]; /* history on disk has them too; ends with NULL */

typedef struct {
    JvmEventKind kind;
    LabelSet labels;
    int64_t start, duration;
} JvmEvent;

/* Adds it to a list that holds its labels, and makes that list if it is NULL. A list has the first 4,096. */
void jvm_events_add(GArray **list, const JvmEvent *event);
void jvm_events_add_all(GArray **list, const GArray *more); /* more may be NULL */
