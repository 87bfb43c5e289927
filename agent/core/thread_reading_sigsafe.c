#include "agent/core/state.h"
#include "agent/core/system.h"
#include "agent/core/thread_reading.h"

enum { UNMAPPED_BYTES = 64 << 10 }; /* from address 0 on; more than any offset in a JavaThread */

bool thread_is_sure_to_live_sigsafe(const ThreadSlot *slot)
{
    return agent.hears_thread_ends || (slot->java_thread && state_own_vm_thread_sigsafe() == slot->java_thread);
}

static uint64_t read_word(bool is_safe, uintptr_t address)
{
    /* The JVM's death unlinks all slots, whatever their threads are doing. */
    if (is_safe && address >= UNMAPPED_BYTES)
        return *(volatile uint64_t *)address;
    return kernel_word_sigsafe(address);
}

uint64_t thread_word_sigsafe(const ThreadSlot *slot, uintptr_t address)
{
    return read_word(thread_is_sure_to_live_sigsafe(slot), address);
}

JavaPlace thread_place_sigsafe(const ThreadSlot *slot)
{
    const JvmLayout *layout = &agent.layout;
    uintptr_t java_thread = slot->java_thread, state = java_thread + layout->state;
    bool is_safe = java_thread && thread_is_sure_to_live_sigsafe(slot);
    JavaPlace place;
    place.state = (uint16_t)(is_safe ? *(volatile uint32_t *)state : read_word(false, state));
    /* A thread writes its anchor's sp last, and then its state. A CPU that reorders loads must read in reverse. */
    atomic_thread_fence(memory_order_acquire);
    place.anchor.sp = read_word(is_safe, java_thread + layout->anchor_sp);
    atomic_thread_fence(memory_order_acquire);
    place.anchor.pc = read_word(is_safe, java_thread + layout->anchor_pc);
    place.anchor.fp = read_word(is_safe, java_thread + layout->anchor_fp);
    return place;
}
