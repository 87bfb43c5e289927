/* recording.h: one JVM's stream of samples, and its three views: the open window, the totals since
 * attach, and taps, which cover exactly the seconds that somebody asked for.
 * Threads: one writer, any readers. The lock inside is held only to add or to copy. */
#pragma once
#include "profile/window.h"

typedef struct Recording Recording;
typedef struct Tap Tap;

/* Totals take new stacks until those of all JVMs fill totals_memory; later ones go to [other]. */
Recording *recording_create(Subject *subject, size_t totals_memory);
void recording_destroy(Recording *recording);

/* For the writer. */
void recording_open_window(Recording *recording, int64_t start, EventSet events);
Window *recording_close_window(Recording *recording); /* at the last advance; NULL if none is open */
void recording_add(Recording *recording, int64_t time, const Sample *sample);
void recording_add_precision(Recording *recording, int64_t time, Precision precision);
void recording_set_snapshot(Recording *recording, Snapshot kind, SampleSet *set);
/* Says that all samples before now are in, and which events have been on since the last call. */
void recording_advance(Recording *recording, int64_t now, EventSet on, const int64_t periods[EVENT_LIMIT]);
/* Ends all taps, and refuses new ones until a window opens. */
void recording_stop(Recording *recording);
/* Lets go of what only a running JVM needs. The totals stay. */
void recording_finish(Recording *recording);
EventSet recording_tapped_events(Recording *recording);
/* The earliest start after that time, or end, of a tap that is not done; or INT64_MAX. */
int64_t recording_next_tap_edge(Recording *recording, int64_t after);

/* For readers, who hold what they get. */
Window *recording_copy_open_window(Recording *recording); /* or NULL */
Window *recording_copy_totals(Recording *recording);
Window *recording_copy_times(Recording *recording); /* the totals without their samples */
Tap *recording_open_tap(Recording *recording, EventSet events, int64_t start, int64_t end); /* NULL if stopped */
bool recording_tap_is_done(Recording *recording, const Tap *tap);
Window *recording_close_tap(Recording *recording, Tap *tap);
