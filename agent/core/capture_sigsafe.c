#include "agent/core/capture.h"

#include "agent/core/frame_buffer.h"
#include "agent/core/novelty.h"
#include "agent/core/registers.h"
#include "agent/core/renames.h"
#include "agent/core/span_table.h"
#include "agent/core/state.h"
#include "agent/core/system.h"

#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    /* Below the anchor lies the return address that stands in for a missing pc. */
    ANCHOR_MARGIN_BYTES = 16,
    /* The most that a copy begins below an address. */
    LARGEST_MARGIN_BYTES = 128,
    /* The guard pages lie within this, and the red zone of a thread near them may reach into them. */
    LOWEST_STACK_BYTES = 320 << 10,
    UNKNOWN_STACK_BYTES = 32 << 10,
    LARGEST_PLAUSIBLE_STACK = 64 << 20,
    /* Running code counts as one place for this far. */
    JAVA_PLACE_BYTES = 4 << 10,
    NATIVE_PLACE_BYTES = 64 << 10,
};

typedef struct {
    StackSegment segments[2];
    bool cut, within_known_stack, room_for_any_name;
} CopyPlan;

static bool on_known_stack(const ThreadSlot *slot, uintptr_t address)
{
    return slot && slot->java_thread && address >= slot->stack_low + LARGEST_MARGIN_BYTES && address < slot->stack_high;
}

/* Compilers and collectors get no JVMTI event. Without their stack's bounds, each copy would go through the kernel,
 * which takes several times as long. */
static OUT_OF_LINE void find_vm_stack(ThreadSlot *slot)
{
    uintptr_t thread = state_own_vm_thread_sigsafe();
    uintptr_t base = 0, size = 0;
    if (!thread)
        return;
    kernel_copy_sigsafe(&base, thread + agent.layout.stack_base, sizeof base);
    kernel_copy_sigsafe(&size, thread + agent.layout.stack_size, sizeof size);
    /* The C library has made this stack if the thread's control block is in it. That rules out a process's first. */
    uintptr_t control_block = (uintptr_t)__builtin_thread_pointer() & ~(uintptr_t)7;
    if (size > LARGEST_PLAUSIBLE_STACK || control_block >= base || base - control_block >= size)
        return;
    slot->vm.stack_low = base - size;
    slot->vm.stack_high = control_block;
}

/* Such a thread names itself once, at its start. */
static OUT_OF_LINE void find_vm_name(VmThread *vm)
{
    char name[KERNEL_NAME_BYTES] = "";
    syscall(SYS_prctl, PR_GET_NAME, name);
    vm->is_named = memcmp(name, vm->name, sizeof name) == 0;
    memcpy(vm->name, name, sizeof name);
}

static bool on_vm_stack(const ThreadSlot *slot, uintptr_t sp)
{
    return sp >= slot->vm.stack_low + LOWEST_STACK_BYTES && sp < slot->vm.stack_high;
}

static void plan_last_segment(CopyPlan *plan, int index, uintptr_t from, uintptr_t top, uint64_t budget)
{
    plan->segments[index] = (StackSegment){ from, smaller(top - from, budget) };
    plan->cut = top - from > budget;
}

static CopyPlan plan_interrupted(const ThreadSlot *slot, uintptr_t sp, uintptr_t anchor_sp)
{
    uint64_t budget = agent.max_stack_bytes;
    CopyPlan plan = { .within_known_stack = on_known_stack(slot, sp) };
    uintptr_t from = (sp - RED_ZONE_BYTES) & ~(uintptr_t)7, top = slot->stack_high;
    if (!plan.within_known_stack && !slot->java_thread && on_vm_stack(slot, sp)) {
        plan.within_known_stack = true;
        top = slot->vm.stack_high;
    } else if (!plan.within_known_stack) {
        /* glibc and musl keep a thread's control block just above its stack. */
        top = (uintptr_t)__builtin_thread_pointer() & ~(uintptr_t)7;
        if (top <= sp || top - sp > LARGEST_PLAUSIBLE_STACK)
            top = from + UNKNOWN_STACK_BYTES;
    }
    /* Native frames may not use up the room that the Java frames need. */
    uint64_t native_budget = budget / 32 * 8;
    bool far_anchor = anchor_sp > from + native_budget + ANCHOR_MARGIN_BYTES && top - from > budget;
    if (on_known_stack(slot, anchor_sp) && (far_anchor || !plan.within_known_stack)) {
        plan.segments[0] = (StackSegment){ from, smaller(native_budget, top - from) };
        plan_last_segment(&plan, 1, anchor_sp - ANCHOR_MARGIN_BYTES, slot->stack_high, budget - native_budget);
    } else {
        plan_last_segment(&plan, 0, from, top, budget);
    }
    return plan;
}

/* Getting to the C library's cold pages takes a handler longer than the copy itself. */
static uint8_t *append(uint8_t *to, const void *from, size_t bytes)
{
    if (!bytes)
        return to;
#ifdef __x86_64__
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(bytes) : : "memory");
    return to;
#else
    return (uint8_t *)memcpy(to, from, bytes) + bytes;
#endif
}

static size_t text_bytes(const char *text, size_t limit)
{
    size_t bytes = 0;
    while (text && bytes < limit && text[bytes])
        bytes++;
    return bytes;
}

static OUT_OF_LINE uint8_t *append_through_kernel(uint8_t *to, StackSegment segment)
{
    size_t copied = kernel_copy_sigsafe(to, segment.address, segment.bytes);
    memset(to + copied, 0, segment.bytes - copied);
    return to + segment.bytes;
}

static uint8_t *append_segment(uint8_t *to, StackSegment segment, bool within_known_stack)
{
    return within_known_stack || segment.bytes == 0 ? append(to, (const void *)segment.address, segment.bytes)
                                                    : append_through_kernel(to, segment);
}

static size_t copy_name(const ThreadSlot *slot, char name[THREAD_NAME_LIMIT])
{
    if (!slot)
        return 0;
    if (slot->java_thread || slot->java_ended) {
        thread_name_get_sigsafe(&slot->name, name);
        return text_bytes(name, THREAD_NAME_LIMIT);
    }
    if (slot->vm.is_named)
        memcpy(name, slot->vm.name, KERNEL_NAME_BYTES);
    else if (syscall(SYS_prctl, PR_GET_NAME, name) != 0)
        return 0;
    return text_bytes(name, KERNEL_NAME_BYTES);
}

/* Returns their size, and writes them unless to is NULL. */
static OUT_OF_LINE size_t put_labels(uint8_t *to, const SampleLabel *labels, size_t count, size_t room)
{
    size_t used = 0;
    for (const SampleLabel *label = labels; count > 0; count--, label++) {
        LabelHeader header = { (uint8_t)label->type, (uint8_t)text_bytes(label->key, UINT8_MAX),
                               (uint16_t)label->bytes };
        size_t bytes = sizeof header + header.key_bytes + label->bytes;
        if (bytes > room - used)
            continue;
        if (to) {
            __builtin_memcpy(to + used, &header, sizeof header);
            append(append(to + used + sizeof header, label->key, header.key_bytes), label->value, label->bytes);
        }
        used += bytes;
    }
    return used;
}

/* A thread in Java code has the labels of its CPU samples in the wall profile, so a tick need not find them. */
static const VirtualThread *find_virtual_thread(const ThreadSlot *slot, const SampleFacts *facts, JavaPlace place,
                                                VirtualThread *room)
{
    bool has_frames = facts->flags & SAMPLE_IN_JAVA ? facts->source != SOURCE_WALL
                                                    : place.anchor.sp || place.state == agent.layout.state_in_java;
    return virtual_fields.are_proven && slot && slot->java_thread && has_frames &&
                   virtual_thread_find_sigsafe(slot, room)
               ? room
               : facts->unmounted;
}

/* The thread's labels as a record has them. The name comes last, where renames.c can replace it. */
typedef struct __attribute__((packed)) {
    LabelHeader id_header;
    char id_key[sizeof VIRTUAL_ID_KEY - 1];
    uint64_t id;
    LabelHeader name_header;
    char name_key[sizeof THREAD_NAME_KEY - 1], name[THREAD_NAME_LIMIT];
} ThreadLabels;

/* Returns their size, and where they begin: only a virtual thread has the id. */
static size_t label_thread(ThreadLabels *labels, const ThreadSlot *slot, const VirtualThread *virtual, bool any_name,
                           const void **start)
{
    static HANDLER_DATA char name_key[] = THREAD_NAME_KEY;
    size_t name_bytes, skipped = virtual ? 0 : offsetof(ThreadLabels, name_header);
    if (virtual) {
        labels->id_header = (LabelHeader){ LABEL_VALUE_NUMBER, sizeof labels->id_key, sizeof labels->id };
        __builtin_memcpy(labels->id_key, VIRTUAL_ID_KEY, sizeof labels->id_key);
        labels->id = virtual->id;
        __builtin_memcpy(labels->name, virtual->name, sizeof labels->name);
        name_bytes = text_bytes(labels->name, sizeof labels->name);
    } else {
        name_bytes = copy_name(slot, labels->name);
        name_bytes = any_name ? sizeof labels->name : name_bytes;
    }
    labels->name_header = (LabelHeader){ LABEL_VALUE_TEXT, sizeof labels->name_key, (uint16_t)name_bytes };
    __builtin_memcpy(labels->name_key, name_key, sizeof labels->name_key);
    *start = (const char *)labels + skipped;
    return offsetof(ThreadLabels, name) - skipped + name_bytes;
}

static size_t find_span(const ThreadSlot *slot, const VirtualThread *virtual, Source source, NamedSpan *span)
{
    uint32_t id = virtual ? (uint32_t) virtual->id : slot && slot->java_thread ? slot->java_id : 0;
    /* A tick does not tell when a virtual thread has left its carrier, so it is no look that its request can use. */
    return id ? span_table_sample_sigsafe(id, source == SOURCE_SPANS || (source == SOURCE_WALL && !virtual), span) : 0;
}

static uint16_t flags_of(const ThreadSlot *slot, const VirtualThread *virtual)
{
    uint16_t own = !slot ? 0 : slot->java_thread ? SAMPLE_JAVA_THREAD : 0;
    if (!virtual)
        return own | (slot && slot->is_carrier ? SAMPLE_CARRIER : 0);
    return own | SAMPLE_VIRTUAL | (slot ? 0 : SAMPLE_UNMOUNTED) | (virtual->heap_moved ? SAMPLE_HEAP_MOVED : 0);
}

static uint8_t *append_chunks(uint8_t *to, SampleRecord *record, const VirtualThread *virtual)
{
    if (!virtual || virtual->frozen_bytes == 0)
        return to;
    record->frozen_bytes = virtual->frozen_bytes;
    if (!virtual_thread_copy_chunks_sigsafe(virtual, to)) {
        __builtin_memset(to, 0, sizeof(ChunkHeader));
        record->flags |= SAMPLE_HEAP_MOVED;
    }
    return to + virtual->frozen_bytes;
}

static SampleRecord *write_record(const ThreadSlot *slot, const SampleFacts *facts, JavaPlace place,
                                  const CopyPlan *plan)
{
    VirtualThread mounted;
    const VirtualThread *virtual = find_virtual_thread(slot, facts, place, &mounted);
    ThreadLabels room;
    const void *own;
    size_t own_bytes = label_thread(&room, slot, virtual, plan->room_for_any_name, &own);
    size_t other_label_bytes =
        facts->label_count ? put_labels(NULL, facts->labels, facts->label_count, LABEL_AREA_LIMIT - own_bytes) : 0;
    size_t label_bytes = other_label_bytes + own_bytes;
    size_t class_bytes = text_bytes(facts->class_signature, CLASS_NAME_LIMIT);
    size_t kernel_bytes = facts->kernel_frame_count * sizeof(uint64_t);
    size_t stack_bytes = plan->segments[0].bytes + plan->segments[1].bytes + (virtual ? virtual->frozen_bytes : 0);
    NamedSpan span;
    size_t span_bytes = span_table ? find_span(slot, virtual, facts->source, &span) : 0;

    SampleRecord *record = frame_buffer_reserve_sigsafe(
        RECORD_SAMPLE, sizeof *record, kernel_bytes + stack_bytes + class_bytes + span_bytes + label_bytes);
    if (!record)
        return NULL;
    memset(&record->source, 0, sizeof *record - sizeof record->header);
    record->source = (uint16_t)facts->source;
    record->flags = facts->flags | flags_of(slot, virtual) | (plan->cut ? SAMPLE_STACK_CUT : 0);
    record->tid = slot ? (uint32_t)slot->tid : 0;
    record->thread_key = slot ? slot->key : 0;
    record->thread_state = place.state;
    record->count = facts->count;
    record->weight = facts->weight;
    record->object_id = facts->object_id;
    record->anchor = place.anchor;
    record->kernel_frames = facts->kernel_frame_count;
    record->label_bytes = (uint16_t)label_bytes;
    record->class_name_bytes = (uint16_t)class_bytes;
    record->span_bytes = (uint16_t)span_bytes;

    uint8_t *to = append((uint8_t *)(record + 1), facts->kernel_frames, kernel_bytes);
    for (int i = 0; i < 2; i++) {
        record->segments[i] = plan->segments[i];
        to = append_segment(to, plan->segments[i], plan->within_known_stack);
    }
    if (virtual && !slot)
        novelty_note_sigsafe(novelty_shape_sigsafe(virtual->frozen_bytes, 0));
    to = append_chunks(to, record, virtual);
    to = append(append(to, facts->class_signature, class_bytes), &span, span_bytes);
    if (other_label_bytes)
        to += put_labels(to, facts->labels, facts->label_count, other_label_bytes);
    append(to, own, own_bytes);
    return record;
}

static JavaPlace own_place(const ThreadSlot *slot)
{
    return slot && slot->java_thread ? thread_place_sigsafe(slot) : (JavaPlace){ 0 };
}

static uint32_t shape_of(const ThreadSlot *slot, FrameAnchor anchor, const CopyPlan *plan, uint64_t pc)
{
    if (anchor.sp)
        return novelty_shape_sigsafe(slot->stack_high - anchor.sp, anchor.pc);
    return slot->java_thread ? novelty_shape_sigsafe(plan->segments[0].bytes, pc / JAVA_PLACE_BYTES)
                             : novelty_shape_sigsafe(0, pc / NATIVE_PLACE_BYTES);
}

void capture_prefetch_sigsafe(const ThreadSlot *slot)
{
    for (size_t at = 0; at < sizeof *slot; at += CACHE_LINE_BYTES)
        __builtin_prefetch((const char *)slot + at);
    frame_buffer_prefetch_sigsafe();
    if (!agent.hears_thread_ends)
        __builtin_prefetch((const void *)(uintptr_t)pthread_getspecific);
}

void capture_interrupted_sigsafe(ThreadSlot *slot, const SampleFacts *facts, const ucontext_t *context)
{
    if (slot->java_thread && !thread_is_sure_to_live_sigsafe(slot))
        threads_unlink_sigsafe(slot);
    if (!slot->java_thread && !slot->vm.stack_high)
        find_vm_stack(slot);
    if (!slot->java_thread && slot->vm.stack_high && !slot->vm.is_named)
        find_vm_name(&slot->vm);
    JavaPlace place = own_place(slot);
    CopyPlan plan = plan_interrupted(slot, interrupted_register(context, STACK_POINTER), place.anchor.sp);
    plan.room_for_any_name = slot->java_thread && renames.wary_until;
    uint32_t shape = shape_of(slot, place.anchor, &plan, interrupted_register(context, PROGRAM_COUNTER));
    SampleRecord *record = write_record(slot, facts, place, &plan);
    if (!record) {
        frame_buffer_count_drop_sigsafe(facts->source, facts->count, facts->weight);
        return;
    }
    record->flags |= SAMPLE_HAS_REGISTERS;
#pragma GCC unroll 40 /* so that no table is read, from a page of its own */
    for (int i = 0; i < REGISTER_LIMIT; i++)
        record->registers[i] = interrupted_register(context, i);
    novelty_note_sigsafe(shape);
    renames_commit_sigsafe(slot, record, plan.room_for_any_name && !(record->flags & SAMPLE_VIRTUAL));
}

static SampleRecord *write_place_record(const ThreadSlot *slot, const SampleFacts *facts, JavaPlace place,
                                        const CopyPlan *plan)
{
    uint32_t shape = novelty_shape_sigsafe(plan->segments[0].bytes, place.anchor.pc);
    SampleRecord *record = write_record(slot, facts, place, plan);
    if (record)
        novelty_note_sigsafe(shape);
    return record;
}

SampleRecord *capture_place_record_sigsafe(const ThreadSlot *slot, const SampleFacts *facts, JavaPlace place)
{
    CopyPlan plan = { .within_known_stack = slot && thread_is_sure_to_live_sigsafe(slot) };
    if (on_known_stack(slot, place.anchor.sp))
        plan_last_segment(&plan, 0, place.anchor.sp - ANCHOR_MARGIN_BYTES, slot->stack_high, agent.max_stack_bytes);
    return write_place_record(slot, facts, place, &plan);
}

SampleRecord *capture_waiting_record_sigsafe(const ThreadSlot *slot, const SampleFacts *facts, JavaPlace place,
                                             uintptr_t sp, uintptr_t pc)
{
    /* A thread that waits within its guard pages may protect them again during the copy. */
    uintptr_t guarded = smaller(LOWEST_STACK_BYTES, (slot->stack_high - slot->stack_low) / 4);
    if (!on_known_stack(slot, sp - guarded) || !on_known_stack(slot, place.anchor.sp) ||
        sp + RED_ZONE_BYTES >= slot->stack_high || sp > place.anchor.sp)
        return capture_place_record_sigsafe(slot, facts, place);
    /* A return address is never in the red zone, so the copy starts at sp. */
    CopyPlan plan = plan_interrupted(slot, sp + RED_ZONE_BYTES, place.anchor.sp);
    plan.within_known_stack &= thread_is_sure_to_live_sigsafe(slot);
    SampleRecord *record = write_place_record(slot, facts, place, &plan);
    if (record) {
        record->flags |= SAMPLE_HAS_REGISTERS | SAMPLE_ONLY_SP_AND_PC;
        record->registers[STACK_POINTER] = sp;
        record->registers[PROGRAM_COUNTER] = pc;
    }
    return record;
}

void capture_caller_sigsafe(const ThreadSlot *slot, const SampleFacts *facts)
{
    SampleRecord *record = capture_place_record_sigsafe(slot, facts, own_place(slot));
    if (record)
        frame_buffer_finish_sigsafe(record, CELL_COMMITTED);
    else
        frame_buffer_count_drop_sigsafe(facts->source, facts->count, facts->weight);
}
