/* wall_clock.h: where each thread is, and for how long. A tick is one look at the threads, and a stay is the time
 * from the tick that saw a thread in one place to the tick that sees it elsewhere. So a thread's stays fill its time
 * exactly. The agent reports a place only when it changes. For a thread in Java code, the place is the stack and
 * the span of its nearest CPU sample.
 * Ownership: it holds the stacks, labels and spans of the threads' places. The sink borrows each sample.
 * Threads: the JVM's.
 * Memory: an entry for each of the agent's thread slots, and the stays that wait a second or so for a CPU sample. */
#pragma once
#include "session/open_span.h"

typedef struct WallClock WallClock;
typedef struct LockWaits LockWaits;
/* The sample stands for the milliseconds from since to time, both included. */
typedef void SampleSink(void *context, int64_t since, int64_t time, const Sample *sample, const SampleIds *ids,
                        OpenSpan *span);

typedef struct {
    StackId stack;
    LabelSet labels;
    SampleIds ids;
    OpenSpan *span;     /* or NULL */
    StackId lock_stack; /* if not NO_STACK, its time also counts as a wait for a monitor there */
    bool is_uncounted;  /* a thread dump has it, but its time is left out */
} Place;

typedef struct {
    int64_t time;
    int64_t cpu_interval; /* a CPU sample that is no older than this is near enough */
    const uint8_t *marks;
    uint32_t mark_count;
    uint32_t first_slot, stride; /* of those marks; a stride of 0 is 1 */
} Tick;

WallClock *wall_clock_create(SampleSink *sink, void *context);
void wall_clock_destroy(WallClock *wall);
/* The interval is that between two looks at one thread. With an interval of 0, time is not counted from then on. */
void wall_clock_set_interval(WallClock *wall, int64_t time, int64_t interval);
/* The stack is NO_STACK for a thread in Java code. */
void wall_clock_note_place(WallClock *wall, uint32_t thread_key, int64_t time, Place place);
/* Its labels are NO_LABELS unless they are not those of the thread itself. */
void wall_clock_note_java_stack(WallClock *wall, uint32_t thread_key, int64_t time, Place place);
/* Returns whether it counts: of the ticks that share out the threads only one does, and ticks in one
 * millisecond count once. */
bool wall_clock_tick(WallClock *wall, const Tick *tick);
/* Before that time, some ticks found no room in the frame buffer. The time that they would have told is [dropped]. */
void wall_clock_note_loss(WallClock *wall, int64_t time);
/* Hands over all time before that. */
void wall_clock_flush(WallClock *wall, int64_t time);
/* Hands over that of the threads that have waited for their next CPU sample since before that time. */
void wall_clock_give_up_waiting(WallClock *wall, int64_t before);
uint32_t wall_clock_slot_count(const WallClock *wall);
bool wall_clock_awaits_stacks(const WallClock *wall);
/* Each thread's place at the last tick, with some others, which may be NULL, and what each waits for. */
SampleSet *wall_clock_snapshot(const WallClock *wall, const SampleSet *others, const LockWaits *waits);
