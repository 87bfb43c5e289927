#include "agent/locks/lock_graph.h"

#include "agent/core/java_threads.h"
#include "agent/core/monitors.h"
#include "agent/core/state.h"
#include "agent/core/system.h"
#include "agent/events/lock.h"
#include "agent/locks/synchronizers.h"

#include <string.h>

enum { SLOTS_UNDER_ONE_LOCK = 16, PREFETCH_DISTANCE = 8 };

static uint32_t find_lock(JNIEnv *jni, LockGraph *graph, uintptr_t monitor, jobject synchronizer)
{
    for (uint32_t position = 0; position < graph->lock_count; position++)
        if (graph->locks[position].monitor == monitor &&
            (monitor || (*jni)->IsSameObject(jni, graph->locks[position].synchronizer, synchronizer)))
            return position;
    jobject kept =
        synchronizer && graph->lock_count < AWAITED_LOCK_LIMIT ? (*jni)->NewGlobalRef(jni, synchronizer) : NULL;
    if (graph->lock_count == AWAITED_LOCK_LIMIT || (!kept && !monitor))
        return NO_LOCK;
    graph->locks[graph->lock_count] = (GraphLock){ monitor, kept, .told.holder_awaits = NO_LOCK };
    return graph->lock_count++;
}

/* Returns its entry, or NULL if there is no room for that. */
static GraphWaiter *add_waiter(LockGraph *graph, uint32_t lock, JavaThread thread, double stands_for)
{
    *(lock == NO_LOCK ? &graph->unlisted : &graph->locks[lock].waiters) += stands_for;
    if (lock == NO_LOCK || graph->waiter_count == WAITER_LIMIT)
        return NULL;
    const ThreadSlot *slot = threads_by_key_sigsafe(thread.slot_key);
    LockWaiter told = { thread.is_virtual ? thread.id : 0, slot && !thread.is_virtual ? (uint32_t)slot->tid : 0, lock };
    graph->waiters[graph->waiter_count] = (GraphWaiter){ thread, stands_for, .told = told };
    return &graph->waiters[graph->waiter_count++];
}

/* With no event for its end, a thread may have left its JavaThread's memory to something else. */
static bool is_alive(const ThreadSlot *slot)
{
    return agent.hears_thread_ends || clock_read_sigsafe(thread_cpu_clock(slot->tid), &(uint64_t){ 0 });
}

static void find_blocked_threads(LockGraph *graph)
{
    for (uint32_t first = 0, slots = threads.used; first < slots; first += SLOTS_UNDER_ONE_LOCK) {
        threads_lock();
        for (uint32_t index = first; index < smaller(first + SLOTS_UNDER_ONE_LOCK, slots); index++) {
            const ThreadSlot *slot = &threads.slots[index];
            if (index + PREFETCH_DISTANCE < slots)
                __builtin_prefetch((const void *)(slot[PREFETCH_DISTANCE].java_thread + agent.layout.monitor.awaited));
            uintptr_t monitor = monitor_awaited_sigsafe(slot);
            if (monitor && is_alive(slot))
                add_waiter(graph, find_lock(NULL, graph, monitor, NULL), java_thread_in_slot(slot), 1);
        }
        threads_unlock();
    }
}

/* Returns whether it waits for one. */
static bool look_for_synchronizer(JNIEnv *jni, LockGraph *graph, jthread thread, double stands_for, bool is_virtual)
{
    bool retakes = false;
    jobject synchronizer = synchronizer_awaited(jni, thread, &retakes);
    if (!synchronizer)
        return false;
    uint64_t id = java_threads_id(jni, thread);
    JavaThread own = is_virtual && !retakes ? (JavaThread){ id, 0, true } : java_thread_of_object(jni, thread);
    GraphWaiter *waiter = add_waiter(graph, find_lock(jni, graph, 0, synchronizer), own, stands_for);
    if (waiter)
        waiter->retakes = retakes;
    else
        java_thread_clear(jni, &own);
    (*jni)->DeleteLocalRef(jni, synchronizer);
    return true;
}

static void look_at_platform_thread(JNIEnv *jni, jthread thread, void *graph)
{
    look_for_synchronizer(jni, graph, thread, 1, false);
}

static void look_at_virtual_thread(JNIEnv *jni, jthread thread, double stands_for, void *graph)
{
    if (look_for_synchronizer(jni, graph, thread, stands_for, true) || !agent.layout.running_id ||
        !unmounted_is_blocked(jni, thread))
        return;
    uint64_t id = java_threads_id(jni, thread);
    uintptr_t monitor = lock_awaited_monitor(id);
    add_waiter(graph, monitor ? find_lock(jni, graph, monitor, NULL) : NO_LOCK, (JavaThread){ id, 0, true },
               stands_for);
}

void lock_graph_find_waiters(JNIEnv *jni, LockGraph *graph, double virtual_threads)
{
    find_blocked_threads(graph);
    if (!synchronizers_prepare(jni))
        return;
    java_threads_for_each(jni, look_at_platform_thread, graph);
    java_thread_visit_virtual(jni, virtual_threads, look_at_virtual_thread, graph);
}

static const GraphWaiter *find_waiter(const LockGraph *graph, uint64_t id)
{
    for (const GraphWaiter *waiter = graph->waiters; waiter < graph->waiters + graph->waiter_count; waiter++)
        if (id && waiter->thread.id == id)
            return waiter;
    return NULL;
}

void lock_graph_follow(JNIEnv *jni, LockGraph *graph, jthread thread)
{
    if (!find_waiter(graph, java_threads_id(jni, thread)))
        look_at_virtual_thread(jni, thread, 0, graph);
}

void graph_lock_find_holder(JNIEnv *jni, GraphLock *lock)
{
    java_thread_clear(jni, &lock->holder);
    jthread owner = lock->monitor ? NULL : synchronizer_owner(jni, lock->synchronizer);
    if (lock->monitor || owner)
        lock->holder = owner ? java_thread_of_object(jni, owner) : java_thread_owning(jni, lock->monitor);
    lock->is_held = lock->holder.id || (lock->monitor && monitor_owner_sigsafe(lock->monitor) != NO_OWNER);
    (*jni)->DeleteLocalRef(jni, owner);
}

bool graph_lock_has_same_holder(JNIEnv *jni, const void *context)
{
    const GraphLock *lock = context;
    if (!lock->monitor) {
        jthread owner = synchronizer_owner(jni, lock->synchronizer);
        bool is_same = owner && (uint32_t)java_threads_id(jni, owner) == (uint32_t)lock->holder.id;
        (*jni)->DeleteLocalRef(jni, owner);
        return is_same;
    }
    uint64_t owner = monitor_owner_sigsafe(lock->monitor);
    Reference object = owner == ANONYMOUS_OWNER ? monitor_object_sigsafe(lock->monitor) : (Reference){ 0 };
    threads_lock();
    const ThreadSlot *slot = threads_by_key_sigsafe(lock->holder.slot_key);
    bool is_same = slot ? monitor_is_owned_by_sigsafe(owner, object, slot) : owner == lock->holder.id;
    threads_unlock();
    return is_same || (lock->holder.object && unmounted_has_locked(jni, lock->holder.object, object));
}

static uintptr_t address_of(const GraphLock *lock, jobject local)
{
    return (lock->monitor ? monitor_object_sigsafe(lock->monitor) : reference_of_local(local)).address;
}

static void copy_header(JNIEnv *jni, GraphLock *lock)
{
    jobject local = lock->monitor ? NULL : (*jni)->NewLocalRef(jni, lock->synchronizer);
    uintptr_t address = address_of(lock, local);
    kernel_copy_sigsafe(lock->told.object_header, address, sizeof lock->told.object_header);
    if (address_of(lock, local) != address)
        memset(lock->told.object_header, 0, sizeof lock->told.object_header);
    (*jni)->DeleteLocalRef(jni, local);
}

void lock_graph_find_holders(JNIEnv *jni, LockGraph *graph)
{
    for (uint32_t position = 0; position < graph->lock_count; position++) {
        GraphLock *lock = &graph->locks[position];
        graph_lock_find_holder(jni, lock);
        java_thread_name(jni, &lock->holder, lock->told.holder_name);
        copy_header(jni, lock);
        if (lock->holder.object)
            lock_graph_follow(jni, graph, lock->holder.object);
        /* A thread that waits for what it holds has only just got it. */
        const GraphWaiter *waiter = find_waiter(graph, lock->holder.id);
        if (waiter && waiter->told.lock != position)
            lock->told.holder_awaits = (uint16_t)waiter->told.lock;
    }
}

void lock_graph_clear(JNIEnv *jni, LockGraph *graph)
{
    for (GraphLock *lock = graph->locks; lock < graph->locks + graph->lock_count; lock++) {
        java_thread_clear(jni, &lock->holder);
        if (lock->synchronizer)
            (*jni)->DeleteGlobalRef(jni, lock->synchronizer);
    }
    for (GraphWaiter *waiter = graph->waiters; waiter < graph->waiters + graph->waiter_count; waiter++)
        java_thread_clear(jni, &waiter->thread);
    graph->lock_count = graph->waiter_count = 0;
    graph->unlisted = 0;
}
