/* recording.h: one JVM's stream of samples, and its three views: the open window, the totals since the attach, and
 * readers' windows, which cover exactly the time that somebody asked for.
 * Ownership: it owns the open windows. A reader closes the one that it opened before it lets go of the target.
 * Threads: the JVM's writes, and any may read. Its mutex is held only to add or to copy, and is taken before
 * history's.
 * Memory: see open_window.h and recording_create(). The limits on requests and collections bound the readers'
 * windows. */
#pragma once
#include "store/history.h"
#include "store/open_window.h"

typedef struct Recording Recording;

/* The totals have those events. They take new stacks until those of all JVMs fill a third of the memory; later ones
 * go to [other]. */
Recording *recording_create(Resource *resource, EventSet totalled, size_t memory);
void recording_destroy(Recording *recording);

/* For the writer. */
void recording_open_window(Recording *recording, int64_t start, EventSet events);
/* At the last advance. It goes into history in the same step, so that a reader finds it in one or the other.
 * Returns it too; NULL if none is open, or it has no length. */
Window *recording_close_window(Recording *recording, History *history);
/* To the windows. The sample stands for the milliseconds from since to time, both included. */
void recording_add(Recording *recording, int64_t since, int64_t time, const Sample *sample, const SampleIds *ids);
void recording_add_to_totals(Recording *recording, const Sample *sample); /* a label there is never revised */
void recording_add_slow_request(Recording *recording, SlowRequest *request);
void recording_add_jvm_event(Recording *recording, const JvmEvent *event); /* to the windows in which it ends */
void recording_add_tick(Recording *recording, int64_t time);
void recording_add_precision(Recording *recording, int64_t time, Precision precision);
void recording_set_snapshot(Recording *recording, Event kind, SampleSet *set);
void recording_add_memory(Recording *recording, const MemoryAccount *account);
void recording_advance(Recording *recording, int64_t now, ActiveRates active); /* all samples before now are in */
/* Ends all readers' windows, and refuses new ones until a window opens. */
void recording_stop(Recording *recording);
/* Lets go of what only a running JVM needs. The totals stay. */
void recording_finish(Recording *recording);
/* Of all readers' windows together: the allowed events and those that are insisted on, at the finest periods. */
RequestedRates recording_requested_rates(Recording *recording, EventSet allowed);
/* When the next reader's window starts after that time, or ends; or INT64_MAX. */
int64_t recording_next_reader_edge(Recording *recording, int64_t after);

/* For readers, who hold what they get. */
Window *recording_copy_open_window(Recording *recording); /* or NULL */
Window *recording_copy_totals(Recording *recording);
Window *recording_copy_times(Recording *recording);        /* the totals without their samples */
MemoryAccount recording_last_memory(Recording *recording); /* its time is 0 if there is none */
OpenWindow *recording_open_reader_window(Recording *recording, const RequestedRates *requested, int64_t start,
                                         int64_t end); /* NULL if stopped */
void recording_shorten_reader_window(Recording *recording, OpenWindow *open, int64_t end);
Window *recording_copy_reader_window(Recording *recording, const OpenWindow *open);
int64_t recording_reader_window_length(Recording *recording, const OpenWindow *open); /* so far */
bool recording_reader_window_is_done(Recording *recording, const OpenWindow *open);
Window *recording_close_reader_window(Recording *recording, OpenWindow *open);
