#include "agent/core/monitors.h"
#include "agent/core/system.h"
#include "agent/events/running_holders.h"

RunningHolder running_holders[RUNNING_HOLDER_LIMIT];

uint64_t held_lock_owner_id_sigsafe(const HeldLock *lock)
{
    ObjectCopy object;
    if (!heap_is_still_sigsafe(lock->moment) ||
        !heap_read_sigsafe(lock->synchronizer, &object, lock->owner_offset + sizeof(uint64_t)) ||
        !heap_read_sigsafe(heap_field_sigsafe(&object, lock->owner_offset), &object,
                           lock->id_offset + sizeof(uint64_t)))
        return 0;
    return heap_is_still_sigsafe(lock->moment) ? heap_number(&object, lock->id_offset, sizeof(uint64_t)) : 0;
}

static bool holds(const ThreadSlot *slot, const HeldLock *lock)
{
    if (lock->monitor)
        return monitor_is_owned_by_sigsafe(monitor_owner_sigsafe(lock->monitor), monitor_object_sigsafe(lock->monitor),
                                           slot);
    uint64_t owner = held_lock_owner_id_sigsafe(lock);
    if (!owner || !slot->is_carrier)
        return owner && (uint32_t)owner == slot->java_id;
    VirtualThread mounted;
    return virtual_fields.are_proven && virtual_thread_find_sigsafe(slot, &mounted) && mounted.id == owner;
}

OUT_OF_LINE void running_holders_sample_sigsafe(ThreadSlot *slot, const ucontext_t *context)
{
    for (RunningHolder *each = running_holders; each < running_holders + RUNNING_HOLDER_LIMIT; each++) {
        uint64_t weight = each->weight;
        HeldLock lock = each->lock;
        atomic_thread_fence(memory_order_acquire);
        if (weight && slot->java_thread && holds(slot, &lock) && each->lock.number == lock.number &&
            atomic_compare_exchange_strong(&each->weight, &weight, 0))
            capture_interrupted_sigsafe(
                slot, &(SampleFacts){ SOURCE_HOLDERS, SAMPLE_OF_LOCK, .weight = weight, .object_id = lock.number },
                context);
    }
}
