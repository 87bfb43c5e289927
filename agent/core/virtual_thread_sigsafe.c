#include "agent/core/state.h"
#include "agent/core/system.h"
#include "agent/core/thread_reading.h"
#include "agent/core/virtual_thread.h"

/* Below a chunk's sp lie its top frame's pc and fp. */
enum { WORDS_BELOW_SP = 2, LARGEST_CHUNK_WORDS = 1 << 27 };

HANDLER_DATA VirtualFields virtual_fields;

static size_t reach(uint64_t one, uint64_t other)
{
    return larger(one, other) + sizeof(uint64_t);
}

static size_t put_character(char *to, size_t room, uint32_t code)
{
    size_t bytes = code - 1 < 0x7f ? 1 : code < 0x800 ? 2 : 3;
    if (bytes > room)
        return 0;
    for (size_t i = bytes - 1; i > 0; i--, code >>= 6)
        to[i] = (char)(0x80 | (code & 0x3f));
    to[0] = (char)(code | (bytes == 1 ? 0 : bytes == 2 ? 0xc0 : 0xe0));
    return bytes;
}

bool virtual_thread_read_name_sigsafe(Reference string, char name[THREAD_NAME_LIMIT])
{
    const VirtualFields *fields = &virtual_fields;
    ObjectCopy object;
    if (!heap_read_sigsafe(string, &object, reach(fields->value, fields->coder)))
        return false;
    bool is_wide = object.bytes[fields->coder];
    if (!heap_read_sigsafe(heap_field_sigsafe(&object, fields->value), &object,
                           fields->elements + 2 * THREAD_NAME_LIMIT))
        return false;
    size_t characters = heap_number(&object, agent.layout.heap.array_length, sizeof(uint32_t)) >> is_wide, used = 0;
    for (uint32_t i = 0, added = 1; i < characters && added; i++, used += added) {
        const uint8_t *at = object.bytes + fields->elements + (i << is_wide);
        added = (uint32_t)put_character(name + used, THREAD_NAME_LIMIT - 1 - used,
                                        at[0] | (is_wide ? (uint32_t)at[1] << 8 : 0));
    }
    name[used] = '\0';
    return true;
}

static void note_failure(VirtualThread *thread, Reference reference)
{
    thread->heap_moved = true;
    if (reference.is_stale && !atomic_exchange(&virtual_fields.met_stale_reference, true))
        state_wake_worker_sigsafe();
}

void virtual_thread_find_chunks_sigsafe(VirtualThread *thread, Reference continuation)
{
    const VirtualFields *fields = &virtual_fields;
    uint64_t frames = agent.layout.heap.chunk_frames, room = agent.max_stack_bytes;
    ObjectCopy object;
    Reference next = continuation;
    if (!heap_read_sigsafe(next, &object, reach(fields->tail, 0))) {
        note_failure(thread, next);
        return;
    }
    next = heap_field_sigsafe(&object, fields->tail);
    for (int step = 0; next.address && step < CHUNK_LIMIT && room > 0; step++) {
        if (!heap_read_sigsafe(next, &object, frames)) {
            note_failure(thread, next);
            return;
        }
        uint64_t size = heap_number(&object, fields->size, sizeof(uint32_t)),
                 sp = heap_number(&object, fields->sp, sizeof(uint32_t)),
                 bottom = fields->bottom ? heap_number(&object, fields->bottom, sizeof(uint32_t))
                                         : size - heap_number(&object, fields->argument_words, sizeof(uint32_t));
        if (size > LARGEST_CHUNK_WORDS || bottom > size || sp < WORDS_BELOW_SP)
            return;
        if (sp < bottom) {
            uint64_t bytes = (bottom - sp + WORDS_BELOW_SP) * sizeof(uint64_t), copied = smaller(bytes, room);
            thread->chunks[thread->chunk_count].address = next.address + frames + (sp - WORDS_BELOW_SP) * sizeof sp;
            thread->chunks[thread->chunk_count++].header = (ChunkHeader){ (uint32_t)copied, (uint32_t)bytes };
            thread->frozen_bytes += (uint32_t)(sizeof(ChunkHeader) + copied);
            room -= copied;
        }
        next = heap_field_sigsafe(&object, fields->parent);
    }
}

OUT_OF_LINE bool virtual_thread_copy_chunks_sigsafe(const VirtualThread *thread, uint8_t *to)
{
    bool is_whole = true;
    for (uint32_t i = 0; i < thread->chunk_count; i++) {
        ChunkHeader header = thread->chunks[i].header;
        __builtin_memcpy(to, &header, sizeof header);
        to += sizeof header;
        is_whole &= kernel_copy_sigsafe(to, thread->chunks[i].address, header.copied_bytes) == header.copied_bytes;
        to += header.copied_bytes;
    }
    return is_whole && heap_is_still_sigsafe(thread->moment);
}

/* A thread keeps its handles for as long as it has Java frames. */
static Reference handle_of(const ThreadSlot *slot, uint32_t offset)
{
    uintptr_t handle = thread_word_sigsafe(slot, slot->java_thread + offset);
    return heap_handle_sigsafe(handle ? thread_word_sigsafe(slot, handle) : 0);
}

/* For while it passes for its carrier. */
static Reference thread_of(Reference continuation)
{
    const VirtualFields *fields = &virtual_fields;
    ObjectCopy object;
    bool is_found =
        fields->task && heap_read_sigsafe(continuation, &object, reach(fields->task, 0)) &&
        heap_read_sigsafe(heap_field_sigsafe(&object, fields->task), &object, reach(fields->task_thread, 0));
    return is_found ? heap_field_sigsafe(&object, fields->task_thread) : (Reference){ 0 };
}

static void identify(VirtualThread *thread, Reference running, Reference continuation)
{
    const VirtualFields *fields = &virtual_fields;
    ObjectCopy object;
    /* An id never changes, so an old copy has it too, if that is still one. A name is users' text, and must be sure. */
    if (!heap_read_sigsafe((Reference){ running.address }, &object,
                           reach(larger(fields->id, fields->name), fields->own_continuation)) ||
        (running.is_stale && heap_field_sigsafe(&object, fields->own_continuation).address != continuation.address)) {
        thread->heap_moved = running.address != 0;
        return;
    }
    thread->id = thread->id ? thread->id : heap_number(&object, fields->id, sizeof(uint64_t));
    if (!running.is_stale)
        virtual_thread_read_name_sigsafe(heap_field_sigsafe(&object, fields->name), thread->name);
}

OUT_OF_LINE bool virtual_thread_find_sigsafe(const ThreadSlot *slot, VirtualThread *thread)
{
    const JvmLayout *layout = &agent.layout;
    uint64_t id = layout->running_id ? thread_word_sigsafe(slot, slot->java_thread + layout->running_id) : 0;
    /* JDK 21 lets a virtual thread pass for its carrier now and then. */
    if (id && (uint32_t)id == slot->java_id && !slot->is_carrier)
        return false;
    thread->moment = heap_moment_sigsafe();
    Reference running = handle_of(slot, layout->running_handle), own = handle_of(slot, layout->own_handle);
    if (running.address == own.address && !slot->is_carrier)
        return false;
    ObjectCopy carrier;
    bool has_carrier = heap_read_sigsafe(own, &carrier, reach(virtual_fields.continuation, 0));
    Reference continuation = has_carrier ? heap_field_sigsafe(&carrier, virtual_fields.continuation) : (Reference){ 0 };
    if (has_carrier ? !continuation.address : running.address == own.address)
        return false;
    thread->id = id;
    thread->name[0] = '\0';
    thread->heap_moved = false;
    thread->chunk_count = thread->frozen_bytes = 0;
    identify(thread, running.address == own.address && !id ? thread_of(continuation) : running, continuation);
    if (!has_carrier && (!thread->id || (uint32_t)thread->id == slot->java_id) && !slot->is_carrier)
        return false;
    virtual_thread_find_chunks_sigsafe(thread, has_carrier ? continuation : (Reference){ 0, own.is_stale });
    bool is_still = heap_is_still_sigsafe(thread->moment), passes_for_carrier = (uint32_t)thread->id == slot->java_id;
    thread->heap_moved |= !is_still;
    if (!is_still || passes_for_carrier) {
        thread->id = passes_for_carrier ? 0 : id;
        thread->name[0] = '\0';
    }
    return true;
}
