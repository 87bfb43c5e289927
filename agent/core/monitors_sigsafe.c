#include "agent/core/monitors.h"
#include "agent/core/state.h"
#include "agent/core/system.h"
#include "agent/core/thread_reading.h"

/* In the first word of an object that has a monitor. */
enum { TAG_BITS = 3, HAS_MONITOR = 2 };
enum { MOST_HELD_OBJECTS = 16 };

uintptr_t monitor_awaited_sigsafe(const ThreadSlot *slot)
{
    uintptr_t java_thread = slot->java_thread;
    uint32_t offset = agent.layout.monitor.awaited;
    return java_thread && offset ? thread_word_sigsafe(slot, java_thread + offset) : 0;
}

uint64_t monitor_owner_sigsafe(uintptr_t monitor)
{
    return kernel_word_sigsafe(monitor + agent.layout.monitor.owner);
}

/* Older releases point at the object, and newer ones at a handle. */
Reference monitor_object_sigsafe(uintptr_t monitor)
{
    uintptr_t pointer = kernel_word_sigsafe(monitor + agent.layout.monitor.object);
    uint64_t first = kernel_word_sigsafe(pointer);
    return (first & TAG_BITS) == HAS_MONITOR ? (Reference){ pointer } : heap_handle_sigsafe(first);
}

static bool has_locked(const ThreadSlot *slot, uintptr_t java_thread, uintptr_t object)
{
    const MonitorLayout *layout = &agent.layout.monitor;
    uint32_t end = layout->held_objects ? (uint32_t)thread_word_sigsafe(slot, java_thread + layout->held_end) : 0;
    for (uint32_t at = layout->held_objects, i = 0; at < end && i < MOST_HELD_OBJECTS; at += sizeof object, i++)
        if (thread_word_sigsafe(slot, java_thread + at) == object)
            return true;
    return false;
}

bool monitor_is_owned_by_sigsafe(uint64_t owner, Reference object, const ThreadSlot *slot)
{
    uintptr_t java_thread = slot->java_thread;
    if (!java_thread || owner == NO_OWNER)
        return false;
    if (owner == ANONYMOUS_OWNER)
        return object.address && has_locked(slot, java_thread, object.address);
    if (!agent.layout.running_id)
        return owner == java_thread || (owner >= slot->stack_low && owner < slot->stack_high);
    return slot->is_carrier ? owner == thread_word_sigsafe(slot, java_thread + agent.layout.running_id)
                            : (uint32_t)owner == slot->java_id;
}
