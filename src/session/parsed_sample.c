#include "session/parsed_sample.h"

enum { OS_THREAD_MONITOR_WAIT = 3, OS_THREAD_SLEEPING = 7 };

static ThreadState own_state(const SampleRecord *fixed, const Layout *layout)
{
    if (fixed->flags & SAMPLE_UNMOUNTED)
        return fixed->thread_state == UNMOUNTED_BLOCKED   ? THREAD_BLOCKED
               : fixed->thread_state == UNMOUNTED_WAITING ? THREAD_WAITING
                                                          : THREAD_RUNNABLE;
    if (fixed->flags & SAMPLE_IN_JAVA)
        return THREAD_RUNNABLE;
    if (fixed->thread_state == layout->state_in_native)
        return THREAD_NATIVE;
    if (fixed->thread_state != layout->state_blocked)
        return THREAD_RUNNABLE;
    if (fixed->os_thread_state == OS_THREAD_MONITOR_WAIT)
        return THREAD_BLOCKED;
    /* What remains is a thread that a safepoint holds up. */
    return fixed->os_thread_state > OS_THREAD_MONITOR_WAIT && fixed->os_thread_state <= OS_THREAD_SLEEPING
               ? THREAD_WAITING
               : THREAD_RUNNABLE;
}

static void find_state(ParsedSample *parsed, const Layout *layout)
{
    ThreadState state = own_state(&parsed->fixed, layout);
    parsed->awaits_monitor = state == THREAD_BLOCKED;
    parsed->capture.is_pinned = (parsed->fixed.flags & SAMPLE_VIRTUAL) && !parsed->capture.is_unmounted &&
                                (state == THREAD_BLOCKED || state == THREAD_WAITING);
    parsed->state = parsed->capture.is_pinned ? THREAD_PINNED : state;
}

bool parsed_sample_read(ParsedSample *parsed, const Record *record, const Layout *layout)
{
    const SampleRecord *fixed = &parsed->fixed;
    record_copy_fixed(record, &parsed->fixed, sizeof *fixed);
    uint64_t room = record->header.variable_bytes, kernel_bytes = fixed->kernel_frames * sizeof(uint64_t);
    if (fixed->segments[0].bytes > room || fixed->segments[1].bytes > room || fixed->label_bytes > LABEL_AREA_LIMIT ||
        fixed->class_name_bytes > CLASS_NAME_LIMIT ||
        kernel_bytes + fixed->segments[0].bytes + fixed->segments[1].bytes + fixed->frozen_bytes + fixed->label_bytes +
                fixed->class_name_bytes + fixed->span_bytes >
            room)
        return false;
    Capture *capture = &parsed->capture;
    bool is_unmounted = fixed->flags & SAMPLE_UNMOUNTED;
    *capture = (Capture){
        .has_registers = fixed->flags & SAMPLE_HAS_REGISTERS,
        .in_java = !is_unmounted && fixed->thread_state == layout->state_in_java,
        .only_sp_and_pc = fixed->flags & SAMPLE_ONLY_SP_AND_PC,
        .cut = fixed->flags & SAMPLE_STACK_CUT,
        .is_unmounted = is_unmounted,
        .anchor = fixed->anchor,
        .kernel_frames = record->variable,
        .kernel_frame_count = fixed->kernel_frames,
        .chunk_bytes = fixed->frozen_bytes,
    };
    memcpy(capture->registers, fixed->registers, sizeof capture->registers);
    const uint8_t *next = record->variable + kernel_bytes;
    for (int i = 0; i < SEGMENT_COUNT; next += fixed->segments[i++].bytes)
        capture->segments[i] = (CopiedSegment){ fixed->segments[i].address, fixed->segments[i].bytes, next };
    capture->chunks = next;
    parsed->class_name = (const char *)next + fixed->frozen_bytes;
    parsed->span = next + fixed->frozen_bytes + fixed->class_name_bytes;
    parsed->labels = parsed->span + fixed->span_bytes;
    find_state(parsed, layout);
    return true;
}
