/* threads.h: a slot for each thread of the process.
 * Threads: threads_lock() guards the table. No JNI or JVMTI call is made under it. A thread reads
 * its own slot with no lock. Others may read its JavaThread and its stack under the lock, because
 * its ThreadEnd callback takes the lock to clear java_thread. While that event is off, they read through the kernel.
 * Memory: address space for THREAD_SLOT_LIMIT slots, for one ownership. Only the slots that were used cost any. */
#pragma once
#include "agent/core/thread_name.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

enum { NO_TIMER = -1, PERF_RING_LIMIT = 1 + COUNTER_LIMIT, KERNEL_NAME_BYTES = 16 };

/* What the sidecar was last told of a thread's place. */
typedef struct {
    bool valid : 1, in_java : 1;
    uint8_t state, unchecked_ticks;
    uint8_t moves;  /* the looks in a row that had to tell a new place */
    uint32_t since; /* milliseconds, which wrap */
    FrameAnchor anchor;
    uint64_t cpu_time;
} ToldPlace;

/* What the handler of one of the JVM's own threads has found out about it. */
typedef struct {
    uintptr_t stack_low, stack_high;
    char name[KERNEL_NAME_BYTES];
    bool is_named;
} VmThread;

typedef struct {
    uint64_t cpu_time;
    uint32_t switches, faults;
} ThreadUsage;

/* See events/user_clock.h. The times are the thread's CPU time. */
typedef struct {
    void *_Atomic mapping; /* while it has one */
    uint64_t unreviewed;
    uint64_t sampled_until;
    ThreadUsage reviewed;
    uint32_t reviewed_at; /* milliseconds of real time, which wrap */
    uint16_t place;
    _Atomic bool wanted;
} UserClock;

/* See events/heap_wrapper.h. Positions are in all the bytes that the thread has allocated. */
typedef struct {
    uint64_t weighed_until, buffer_ends_at;
    uint32_t period; /* in which the wrapper was on; the rest holds only for that */
    uint32_t waiting_place;
} BufferAccount;

/* What a tick reads of an idle thread is in the first cache line. */
typedef struct {
    _Alignas(64) _Atomic uint32_t key; /* 0 while free */
    pid_t tid;
    _Atomic uintptr_t java_thread;
    ToldPlace told;
    _Atomic bool renamed; /* since the last tick */
    _Atomic bool renamed_in_silence;
    bool in_slow_span; /* the listener's own note */
    uint32_t java_id;  /* the low half of the id of its platform thread, or 0 */
    uintptr_t stack_low, stack_high;
    UserClock user_clock;
    VmThread vm;
    uint32_t next;
    int timer;
    bool timer_refused, java_ended, in_alloc_sample;
    _Atomic bool is_carrier;
    _Atomic bool reading_perf;
    uint8_t idle_parks; /* in a row, of those that were looked into */
    uint64_t random, alloc_interval, short_waits;
    BufferAccount buffers;
    void *_Atomic perf_rings[PERF_RING_LIMIT];
    void *_Atomic object; /* see renames.h */
    ThreadName name;
} ThreadSlot;

_Static_assert(offsetof(ThreadSlot, java_id) < 64, "a tick reads one cache line");

typedef struct {
    ThreadSlot *slots;
    _Atomic uint32_t used; /* no slot from here on was ever taken */
} ThreadTable;

extern ThreadTable threads;

typedef void ThreadVisitor(ThreadSlot *slot);

/* The two are called under the lock, as a slot is taken and given back. */
bool threads_create(ThreadVisitor *added, ThreadVisitor *removed);
void threads_destroy(void);
void threads_lock(void);
void threads_unlock(void);
/* Finds the threads that no JVMTI event announces, and forgets those that have exited. */
void threads_refresh(void);
/* For the rest of the ownership, since nobody could tell which threads have ended meanwhile. */
void threads_stop_hearing_ends(void);
/* Where a thread waits in the kernel. Fails if it is running. */
bool threads_find_waiting(pid_t tid, uintptr_t *sp, uintptr_t *pc);
/* Takes the lock around each call. */
void threads_for_each(ThreadVisitor *visit);

/* The caller's own slot, or NULL. It never waits, so the caller may hold any lock. */
ThreadSlot *threads_find_own(pid_t tid);

/* These need the lock. The second returns NULL if the table is full. */
ThreadSlot *threads_find(pid_t tid);
ThreadSlot *threads_find_or_add(pid_t tid);
void threads_remove(ThreadSlot *slot);

/* The slot stays until the thread is gone: it samples the exit, and bars a late adoption. */
static inline void threads_unlink_sigsafe(ThreadSlot *slot)
{
    slot->java_ended = true;
    slot->java_thread = 0;
}

static inline ThreadSlot *threads_by_key_sigsafe(uint32_t key)
{
    uint32_t index = thread_key_slot(key);
    return key && index < threads.used && threads.slots[index].key == key ? &threads.slots[index] : NULL;
}
