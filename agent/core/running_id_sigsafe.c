#include "agent/core/running_id.h"
#include "agent/core/state.h"
#include "agent/core/system.h"

HANDLER_DATA RunningIds running_ids;

uint64_t running_id_of_reference_sigsafe(uintptr_t reference, uint32_t id_offset)
{
    uintptr_t marks = reference & agent.layout.reference_marks;
    uint32_t shift = marks ? (uint32_t)__builtin_ctzl(marks) + 1 : agent.layout.reference_shift;
    uint64_t id = 0;
    kernel_copy_sigsafe(&id, (reference >> shift % 64) + id_offset, sizeof id);
    return id;
}

/* A thread keeps its handles until after its end has been announced. */
static uintptr_t handle_content(uintptr_t java_thread, uint32_t offset)
{
    uintptr_t handle = *(volatile uintptr_t *)(java_thread + offset);
    return handle ? *(volatile uintptr_t *)handle : 0;
}

uint32_t running_id_sigsafe(const ThreadSlot *slot)
{
    const JvmLayout *layout = &agent.layout;
    uintptr_t java_thread = slot->java_thread;
    uint32_t id_offset = running_ids.id_offset;
    if (!java_thread || !id_offset)
        return java_thread ? slot->java_id : 0;
    if (layout->running_id)
        return (uint32_t)(*(volatile uint64_t *)(java_thread + layout->running_id));
    uintptr_t running = handle_content(java_thread, layout->running_handle);
    return running == handle_content(java_thread, layout->own_handle)
               ? slot->java_id
               : (uint32_t)running_id_of_reference_sigsafe(running, id_offset);
}
