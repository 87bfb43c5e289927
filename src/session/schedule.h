/* schedule.h: a JVM's windows and the rests between them. A closed window goes to history and to the backends.
 * Ownership: it borrows the context and the recording, and holds the windows that wait to be pushed.
 * Threads: the JVM's. */
#pragma once
#include "session/context.h"
#include "store/recording.h"

typedef struct {
    const SessionContext *context;
    Recording *recording;
    EventSet events;   /* that are sampled without any request */
    int64_t phase_end; /* of the window or of the rest */
    int64_t windows, last_window_end;
    bool is_open;
    GQueue unpushed;
} Schedule;

void schedule_open_window(Schedule *schedule, int64_t start);
/* At the end of a phase: closes the window if one is open, and begins the rest or the next window. */
void schedule_change_phase(Schedule *schedule);
/* Pushes the closed windows that end by then; see open_spans.h for why they may wait. */
void schedule_push(Schedule *schedule, int64_t settled_until);
/* Closes the window, and those of readers, and pushes all. Nothing more is scheduled until one is opened. */
void schedule_stop(Schedule *schedule);
