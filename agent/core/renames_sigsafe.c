#include "agent/core/frame_buffer.h"
#include "agent/core/renames.h"
#include "agent/core/state.h"
#include "agent/core/system.h"

HANDLER_DATA Renames renames;

void renames_commit_sigsafe(const ThreadSlot *slot, SampleRecord *record, bool has_room)
{
    uint32_t key = slot->key, place = thread_key_slot(key) % RENAME_PLACES;
    SampleRecord *none = NULL;
    bool waits = has_room && atomic_compare_exchange_strong(&renames.unnamed[place], &none, record);
    if (!waits)
        frame_buffer_finish_sigsafe(record, CELL_COMMITTED);
    if (!slot->java_thread)
        return;
    if (renames.sampled[place] != key) /* a store would wait until the whole copy has reached the cache */
        renames.sampled[place] = key;
    if (waits || (renames.worker_dozes && atomic_exchange(&renames.worker_dozes, false)))
        state_wake_worker_sigsafe();
}
