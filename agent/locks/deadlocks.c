#include "agent/locks/deadlocks.h"

#include "agent/core/system.h"
#include "agent/locks/synchronizers.h"

#define LASTING (3 * SECOND)

enum { CYCLE_LIMIT = AWAITED_LOCK_LIMIT / 2 };

typedef struct {
    uint64_t threads; /* a hash of their ids and waits; 0 for no cycle */
    uint64_t since;
    jweak virtual_thread;
    bool is_seen;
} Cycle;

/* A cycle keeps its position, which is its number. */
static Cycle cycles[CYCLE_LIMIT];

void deadlocks_follow(JNIEnv *jni, LockGraph *graph)
{
    for (const Cycle *cycle = cycles; cycle < cycles + CYCLE_LIMIT; cycle++) {
        jthread thread = cycle->virtual_thread ? (*jni)->NewLocalRef(jni, cycle->virtual_thread) : NULL;
        if (!thread)
            continue;
        lock_graph_follow(jni, graph, thread);
        (*jni)->DeleteLocalRef(jni, thread);
    }
}

static uint32_t next_lock(const LockGraph *graph, uint32_t lock)
{
    return graph->locks[lock].told.holder_awaits;
}

/* Each cycle is met once, at the first of its locks. */
static bool begins_cycle(const LockGraph *graph, uint32_t first)
{
    uint32_t lock = next_lock(graph, first);
    for (uint32_t step = 0; lock != NO_LOCK && lock > first && step < graph->lock_count; step++)
        lock = next_lock(graph, lock);
    return lock == first;
}

static Cycle *note_cycle(JNIEnv *jni, const LockGraph *graph, uint32_t first, uint64_t now)
{
    uint64_t ids = 0;
    jthread virtual_thread = NULL;
    uint32_t lock = first;
    do {
        const JavaThread *holder = &graph->locks[lock].holder;
        /* Threads that time out and try again are in the same circle at every look, but not in the same waits. */
        jobject awaited = graph->locks[next_lock(graph, lock)].synchronizer;
        uint64_t wait = awaited ? synchronizer_wait_id(jni, awaited, holder->id) : 0;
        ids += random_next_sigsafe(&(uint64_t){ holder->id ^ wait << 32 });
        virtual_thread = holder->object ? holder->object : virtual_thread;
    } while ((lock = next_lock(graph, lock)) != first);
    Cycle *unused = NULL;
    for (Cycle *cycle = cycles; cycle < cycles + CYCLE_LIMIT; cycle++) {
        if (cycle->threads == ids)
            return cycle;
        unused = unused || cycle->threads ? unused : cycle;
    }
    if (unused)
        *unused = (Cycle){ ids, now, virtual_thread ? (*jni)->NewWeakGlobalRef(jni, virtual_thread) : NULL };
    return unused;
}

static void forget_unseen(JNIEnv *jni)
{
    for (Cycle *cycle = cycles; cycle < cycles + CYCLE_LIMIT; cycle++) {
        if (!cycle->is_seen && cycle->virtual_thread)
            (*jni)->DeleteWeakGlobalRef(jni, cycle->virtual_thread);
        *cycle = cycle->is_seen ? (Cycle){ cycle->threads, cycle->since, cycle->virtual_thread } : (Cycle){ 0 };
    }
}

uint32_t deadlocks_find(JNIEnv *jni, LockGraph *graph, uint64_t now)
{
    uint32_t deadlocked = 0;
    for (uint32_t first = 0; first < graph->lock_count; first++) {
        Cycle *cycle = begins_cycle(graph, first) ? note_cycle(jni, graph, first, now) : NULL;
        if (!cycle)
            continue;
        cycle->is_seen = true;
        for (uint32_t lock = first; now - cycle->since >= LASTING && !graph->locks[lock].told.deadlock; deadlocked++) {
            graph->locks[lock].told.deadlock = (uint16_t)(cycle - cycles + 1);
            lock = next_lock(graph, lock);
        }
    }
    forget_unseen(jni);
    return deadlocked;
}

void deadlocks_forget(JNIEnv *jni)
{
    forget_unseen(jni);
}
