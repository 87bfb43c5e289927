#include "agent/events/heap_wrapper.h"

#include "agent/core/capture.h"
#include "agent/core/frame_buffer.h"
#include "agent/core/java_threads.h"
#include "agent/core/libjvm.h"
#include "agent/core/state.h"
#include "agent/core/system.h"

#include <sys/mman.h>
#include <unistd.h>

/* By then its thread has made the object, even if that is a large one and the thread has lost its core. */
#define MAKING_TIME (50 * MILLISECOND)

enum { FUNCTION_LIMIT = 256, OPEN_LIMIT = 256, LARGEST_ALIGNMENT_WORDS = 32, SMALLEST_LIMIT = 512 << 10 };
/* Until a record is finished, its header words hold these. */
enum { OPEN_OBJECT, OPEN_PAUSES };

/* Sizes are in words. Each has fewer parameters in some releases, and then ignores the others. */
typedef uintptr_t AllocatingFunction(void *heap, uintptr_t size, uintptr_t second, uintptr_t third);

static AllocatingFunction *jvm_new_buffer, *jvm_outside;
static _Atomic uintptr_t *new_buffer_entry, *outside_entry;
static _Atomic uint32_t period, pauses, turn; /* the first is odd while it is on */
static SampleRecord *_Atomic open_records[OPEN_LIMIT];

static void finish(SampleRecord *record)
{
    if (!record)
        return;
    uint64_t header[OBJECT_HEADER_WORDS] = { 0 };
    kernel_copy_sigsafe(header, record->object_header[OPEN_OBJECT], sizeof header);
    bool has_stayed = record->object_header[OPEN_PAUSES] == pauses;
    for (int i = 0; i < OBJECT_HEADER_WORDS; i++)
        record->object_header[i] = has_stayed ? header[i] : 0;
    frame_buffer_finish_sigsafe(record, CELL_COMMITTED);
}

static void finish_if(uint32_t place, SampleRecord *record, bool is_ready)
{
    if (is_ready && atomic_compare_exchange_strong(&open_records[place], &record, NULL))
        finish(record);
}

void heap_wrapper_finish_records(bool all)
{
    uint64_t now = period ? now_sigsafe() : 0;
    for (uint32_t place = 0; period && place < OPEN_LIMIT; place++) {
        SampleRecord *record = open_records[place];
        finish_if(place, record, record && (all || record->header.time + MAKING_TIME < now));
    }
}

void heap_wrapper_collection_started(void)
{
    if (state_enter_sigsafe()) {
        heap_wrapper_finish_records(true);
        state_leave_sigsafe();
    }
    pauses++;
}

/* Keeps one in so many of the small weights, and makes up for the others. */
static uint64_t thinned(ThreadSlot *slot, uint64_t weight)
{
    uint64_t interval = agent.intervals[SOURCE_ALLOC];
    return weight >= interval ? weight : random_next_sigsafe(&slot->random) % interval < weight ? interval : 0;
}

static void record_unsampled(ThreadSlot *slot, uint64_t bytes)
{
    SampleFacts facts = { SOURCE_ALLOC, SAMPLE_UNSAMPLED, .weight = thinned(slot, bytes) };
    slot->buffers.weighed_until += bytes;
    if (facts.weight)
        capture_caller_sigsafe(slot, &facts);
}

static void record_object(ThreadSlot *slot, uintptr_t object, uint64_t bytes)
{
    SampleFacts facts = { SOURCE_ALLOC, SAMPLE_OBJECT_HEADER, 1, thinned(slot, bytes) };
    slot->buffers.weighed_until += bytes;
    if (!facts.weight)
        return;
    SampleRecord *record = capture_place_record_sigsafe(slot, &facts, thread_place_sigsafe(slot));
    if (!record) {
        frame_buffer_count_drop_sigsafe(SOURCE_ALLOC, 0, facts.weight);
        return;
    }
    record->object_header[OPEN_OBJECT] = object;
    record->object_header[OPEN_PAUSES] = pauses;
    slot->buffers.waiting_place = turn++ % OPEN_LIMIT;
    finish(atomic_exchange(&open_records[slot->buffers.waiting_place], record));
}

typedef struct {
    uint64_t allocated, free, usual; /* bytes: by the thread in all, left in its buffer, and in a new one */
} Buffer;

static Buffer own_buffer(void)
{
    const AllocatorLayout *layout = &agent.layout.allocator;
    const uint8_t *thread = (const uint8_t *)state_own_vm_thread_sigsafe();
    if (!thread)
        return (Buffer){ 0 };
#define WORD_AT(offset) (*(const uint64_t *)(const void *)(thread + (offset)))
    return (Buffer){ WORD_AT(layout->allocated_bytes) + WORD_AT(layout->top) - WORD_AT(layout->start),
                     WORD_AT(layout->end) - WORD_AT(layout->top), WORD_AT(layout->usual_words) * sizeof(uint64_t) };
}

/* JDK 8 takes some buffers and large objects in generated code. No sample stands for those. */
static void settle(ThreadSlot *slot, Buffer buffer)
{
    BufferAccount *account = &slot->buffers;
    SampleRecord *last = open_records[account->waiting_place];
    finish_if(account->waiting_place, last, last && last->tid == (uint32_t)slot->tid);
    uint64_t end = buffer.allocated + buffer.free;
    if (account->period != period)
        *account = (BufferAccount){
            buffer.allocated - smaller(buffer.allocated, buffer.usual - smaller(buffer.free, buffer.usual)), end, period
        };
    if (end > account->buffer_ends_at)
        record_unsampled(slot, end - account->buffer_ends_at);
}

/* Of the buffer, the last bytes could not have gone to an object of this size, so they wait for the next sample. The
 * sizes are in words; that of the new buffer is 0 if there is none, and the object's is 0 if only that tells it. */
static void sample(uintptr_t object, uint64_t object_words, uint64_t buffer_words)
{
    if (!object || period % 2 == 0 || !state_knows_threads() || !state_enter_sigsafe())
        return;
    uint64_t entered = now_sigsafe();
    ThreadSlot *slot = java_threads_linked_slot();
    if (slot) {
        Buffer buffer = own_buffer();
        BufferAccount *account = &slot->buffers;
        uint64_t buffer_bytes = buffer_words * sizeof(uint64_t);
        uint64_t bytes =
            object_words ? object_words * sizeof(uint64_t) : buffer_bytes - smaller(buffer.usual, buffer_bytes);
        settle(slot, buffer);
        uint64_t reached = buffer.allocated + smaller(buffer.free, bytes);
        record_object(slot, object, larger(bytes, reached - smaller(account->weighed_until, reached)));
        account->buffer_ends_at = buffer.allocated + (buffer_bytes ? buffer_bytes : bytes + buffer.free);
    }
    frame_buffer_count_time_sigsafe(SOURCE_ALLOC, entered);
    state_leave_sigsafe();
}

/* A sample stands for a buffer, so that is made no larger than the interval. And buffers of one size could keep step
 * with a loop. */
static uint64_t random_size(uint64_t least, uint64_t wanted)
{
    uint64_t most = smaller(wanted, larger(agent.intervals[SOURCE_ALLOC], SMALLEST_LIMIT) / sizeof(uint64_t) + least);
    uint64_t words = most - random_next_sigsafe(&(uint64_t){ now_sigsafe() }) % (most / 2 + 1);
    words -= words % LARGEST_ALIGNMENT_WORDS;
    return words >= least ? words : wanted;
}

static uintptr_t new_buffer(void *heap, uintptr_t size, uintptr_t second, uintptr_t third)
{
    bool takes_least_size = agent.layout.allocator.takes_least_size;
    second = takes_least_size ? random_size(size, second) : second;
    uintptr_t buffer = jvm_new_buffer(heap, size, second, third);
    sample(buffer, takes_least_size ? size : 0, takes_least_size ? second : size);
    return buffer;
}

static uintptr_t outside(void *heap, uintptr_t size, uintptr_t second, uintptr_t third)
{
    uintptr_t object = jvm_outside(heap, size, second, third);
    sample(object, size, 0);
    return object;
}

void heap_wrapper_java_thread_ends(ThreadSlot *slot)
{
    uint64_t allocated = period % 2 && slot->buffers.period == period ? own_buffer().allocated : 0;
    if (allocated > slot->buffers.weighed_until)
        record_unsampled(slot, allocated - slot->buffers.weighed_until);
}

/* Returns the function that is there, or 0. The page stays writable, since another agent may count on that too. */
static uintptr_t open_entry(uintptr_t table, uint32_t position, _Atomic uintptr_t **entry)
{
    uintptr_t address = table + position * sizeof table, page = (uintptr_t)sysconf(_SC_PAGESIZE);
    *entry = (_Atomic uintptr_t *)address;
    uintptr_t function = kernel_word_sigsafe(address);
    bool is_the_jvms = position < FUNCTION_LIMIT && libjvm_contains(address) && libjvm_contains(function);
    return is_the_jvms && mprotect((void *)(address / page * page), page, PROT_READ | PROT_WRITE) == 0 ? function : 0;
}

static void replace(_Atomic uintptr_t *entry, AllocatingFunction *present, AllocatingFunction *wanted)
{
    atomic_compare_exchange_strong(entry, &(uintptr_t){ (uintptr_t)present }, (uintptr_t)wanted);
}

static uint32_t wrap(const AllocatorLayout *layout)
{
    uintptr_t table = 0;
    if (!layout->heap || !agent.knows_vm_thread_key || !kernel_copy_sigsafe(&table, layout->heap, sizeof table))
        return SOURCE_STATE_UNSUPPORTED;
    uintptr_t first = open_entry(table, layout->new_buffer, &new_buffer_entry),
              second = first ? open_entry(table, layout->outside, &outside_entry) : 0;
    if (!second)
        return SOURCE_STATE_TAKEN;
    jvm_new_buffer = (AllocatingFunction *)first;
    jvm_outside = (AllocatingFunction *)second;
    replace(new_buffer_entry, jvm_new_buffer, new_buffer);
    replace(outside_entry, jvm_outside, outside);
    period++;
    return SOURCE_STATE_ON;
}

uint32_t heap_wrapper_switch(bool on)
{
    if (on)
        return period % 2 ? SOURCE_STATE_ON : wrap(&agent.layout.allocator);
    if (period % 2) {
        period++;
        replace(new_buffer_entry, new_buffer, jvm_new_buffer);
        replace(outside_entry, outside, jvm_outside);
    }
    return SOURCE_STATE_OFF;
}
