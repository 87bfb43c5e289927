#include "hotspot/changes.h"

#include "base/clock.h"
#include "base/text.h"

/* A counter does not rise at the very moment of its change. A redefined class is counted when it has been parsed, and
 * its methods are rewritten at the safepoint that follows. */
#define CODE_SETTLING (50 * MILLISECOND)
#define CLASS_SETTLING SECOND

enum { LARGEST_HEAP_RECORD = 512, MANY_COMPILATIONS = 10 };

static bool is_unsettled(Watched *watched, uint64_t fingerprint, int64_t now, int64_t settling)
{
    bool was_unsettled = watched->changed_at != 0;
    if (fingerprint != watched->fingerprint)
        *watched = (Watched){ fingerprint, now };
    else if (now - watched->changed_at >= settling)
        watched->changed_at = 0;
    return was_unsettled || watched->changed_at != 0;
}

/* A heap's own record changes with each blob that comes or goes. The counters tell if one has replaced its like. */
bool changes_in_code(Changes *changes, int64_t now)
{
    const CodeHeaps *heaps = changes->heaps;
    uint8_t record[LARGEST_HEAP_RECORD];
    uint64_t bytes = heaps->layout->heap_bytes;
    if (!changes->compilations || !changes->unloaded_classes || bytes > sizeof record)
        return true;
    uint64_t fingerprint = hash_mix(memory_word(heaps->memory, changes->compilations),
                                    memory_word(heaps->memory, changes->unloaded_classes));
    for (int i = 0; i < heaps->count; i++) {
        if (!memory_read_afresh(heaps->memory, heaps->heaps[i].address, record, bytes))
            return true;
        fingerprint = text_hash(fingerprint, record, bytes);
    }
    return is_unsettled(&changes->code, fingerprint, now, CODE_SETTLING);
}

/* Only a class that is parsed can take the memory of another, and redefinitions count as loaded too. */
bool changes_in_classes(Changes *changes, int64_t now)
{
    Memory *memory = changes->heaps->memory;
    uint64_t fingerprint =
        hash_mix(memory_word(memory, changes->loaded_classes), memory_word(memory, changes->unloaded_classes));
    return !changes->loaded_classes || !changes->unloaded_classes ||
           is_unsettled(&changes->classes, fingerprint, now, CLASS_SETTLING);
}

bool changes_come_fast(Changes *changes, int64_t now)
{
    uint64_t count = memory_word(changes->heaps->memory, changes->compilations);
    if (count - changes->compiled >= MANY_COMPILATIONS)
        changes->fast_until = now + SECOND;
    if (now - changes->counted_at >= SECOND) {
        changes->compiled = count;
        changes->counted_at = now;
    }
    return !changes->compilations || now < changes->fast_until;
}
