#include "agent/core/running_id.h"

#include "agent/core/state.h"
#include "agent/core/system.h"

static uint64_t word_at(uintptr_t address)
{
    uint64_t word = 0;
    kernel_copy_sigsafe(&word, address, sizeof word);
    return word;
}

static bool leads_to(uintptr_t java_thread, uint32_t handle, uint64_t id, uint32_t id_offset)
{
    return handle && running_id_of_reference_sigsafe(word_at(word_at(java_thread + handle)), id_offset) == id;
}

void running_id_prove(uintptr_t java_thread, uint64_t id, uint32_t id_offset)
{
    const JvmLayout *layout = &agent.layout;
    bool proven = layout->running_id ? word_at(java_thread + layout->running_id) == id
                                     : leads_to(java_thread, layout->running_handle, id, id_offset) &&
                                           leads_to(java_thread, layout->own_handle, id, id_offset);
    running_ids.id_offset = proven ? id_offset : 0;
}
