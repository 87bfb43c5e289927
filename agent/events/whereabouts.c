#include "agent/events/whereabouts.h"

#include "agent/core/frame_buffer.h"
#include "agent/core/span_table.h"
#include "agent/core/state.h"
#include "agent/core/system.h"

/* A thread that has not run for this long has its anchor compared on every tick as before. Its CPU clock, which takes
 * a system call, is then read only after a fraction of the ticks for which it has been idle. */
#define LONG_IDLE (5 * SECOND)

enum { COPY_ATTEMPTS = 3, UNCHECKED_FRACTION = 8, MOST_UNCHECKED_TICKS = 128 };
/* A thread that every look has found moved is simply copied. Two looks in each round find out if it has settled. */
enum { RESTLESS_ROUND = 8, CHECKS_IN_A_ROUND = 2 };

/* Sets cpu_time if it has had to read the thread's clock. */
static bool stayed(const ThreadSlot *slot, ToldPlace *told, const Look *look, JavaPlace place, uint64_t *cpu_time)
{
    if (!told->valid || told->in_java || told->state != place.state || !anchors_equal(&told->anchor, &place.anchor))
        return false;
    /* Not counted in ticks, for the governor may have changed their interval since. */
    uint64_t idle = (look->milliseconds - told->since) * MILLISECOND;
    if (idle > LONG_IDLE && ++told->unchecked_ticks < MOST_UNCHECKED_TICKS &&
        told->unchecked_ticks * look->time_between_looks < idle / UNCHECKED_FRACTION)
        return true;
    told->unchecked_ticks = 0;
    /* The same anchor can have other callers. Only the clock proves that the thread has not run. */
    return clock_read_sigsafe(thread_cpu_clock(slot->tid), cpu_time) && *cpu_time == told->cpu_time;
}

static TickMark tell_in_java(const ThreadSlot *slot, ToldPlace *told, SampleFacts facts)
{
    if (told->valid && told->in_java)
        return TICK_AS_TOLD;
    facts.flags = SAMPLE_IN_JAVA;
    SampleRecord *record = capture_place_record_sigsafe(slot, &facts, (JavaPlace){ 0 });
    if (!record)
        return TICK_DROPPED;
    frame_buffer_finish_sigsafe(record, CELL_COMMITTED);
    *told = (ToldPlace){ .valid = true, .in_java = true, .moves = told->moves };
    return TICK_AS_TOLD;
}

static uint32_t os_thread_field(const ThreadSlot *slot, uint32_t offset)
{
    uintptr_t os_thread = thread_word_sigsafe(slot, slot->java_thread + agent.layout.os_thread);
    uint32_t within = offset % sizeof(uint64_t);
    return os_thread ? (uint32_t)(thread_word_sigsafe(slot, os_thread + offset - within) >> 8 * within) : 0;
}

/* Native frames hold only if the thread has not run while they were copied. */
static SampleRecord *capture(const ThreadSlot *slot, const SampleFacts *facts, JavaPlace place, bool in_native,
                             uint64_t cpu_time)
{
    uintptr_t sp, pc;
    if (!in_native || !threads_find_waiting(slot->tid, &sp, &pc))
        return capture_place_record_sigsafe(slot, facts, place);
    SampleRecord *record = capture_waiting_record_sigsafe(slot, facts, place, sp, pc);
    uint64_t after = 0;
    clock_read_sigsafe(thread_cpu_clock(slot->tid), &after);
    if (record && after != cpu_time)
        record->flags &= (uint16_t) ~(SAMPLE_HAS_REGISTERS | SAMPLE_ONLY_SP_AND_PC);
    return record;
}

static SpanHandle current_span(const ThreadSlot *slot)
{
    SpanTable *table = span_table;
    uint64_t word;
    return table && visit_of(table, slot->java_id, &word) ? (SpanHandle)word : 0;
}

TickMark whereabouts_tell(const ThreadSlot *slot, ToldPlace *told, const Look *look, bool retells)
{
    /* Reading through the kernel is dearer than asking for its clock, which also tells that it has not ended. */
    uint64_t cpu_time = 0;
    if (!agent.hears_thread_ends && !clock_read_sigsafe(thread_cpu_clock(slot->tid), &cpu_time))
        return TICK_ABSENT;
    if (cpu_time && !retells && told->valid && !told->in_java && cpu_time == told->cpu_time)
        return TICK_AS_TOLD;
    /* A native thread may have detached, and left its JavaThread's memory to another. */
    if (!agent.hears_thread_ends && os_thread_field(slot, agent.layout.os_thread_id) != (uint32_t)slot->tid)
        return TICK_ABSENT;
    for (int attempt = 0; attempt < COPY_ATTEMPTS; attempt++) {
        JavaPlace place = thread_place_sigsafe(slot);
        if (place.state == agent.layout.state_in_java)
            break;
        if (place.anchor.sp == 0)
            return TICK_ABSENT;
        ToldPlace now = { .valid = true,
                          .state = (uint8_t)place.state,
                          .moves = (uint8_t)(told->moves + 1),
                          .since = look->milliseconds,
                          .anchor = place.anchor };
        bool in_native = attempt == 0 && place.state == agent.layout.state_in_native;
        bool is_restless =
            !in_native && told->moves >= RESTLESS_ROUND && told->moves % RESTLESS_ROUND >= CHECKS_IN_A_ROUND;
        if (!retells && !is_restless && stayed(slot, told, look, place, &now.cpu_time)) {
            told->moves = 0;
            return TICK_AS_TOLD;
        }
        if (!now.cpu_time && !is_restless)
            clock_read_sigsafe(thread_cpu_clock(slot->tid), &now.cpu_time);
        /* It may go on to another request meanwhile, and stop at the same anchor. */
        SpanHandle span = current_span(slot);
        SampleRecord *record = capture(slot, &look->facts, place, in_native, now.cpu_time);
        if (!record)
            return TICK_DROPPED;
        record->os_thread_state = (uint16_t)os_thread_field(slot, agent.layout.os_thread_state);
        now.valid = !(record->flags & SAMPLE_HEAP_MOVED);
        atomic_thread_fence(memory_order_acquire);
        JavaPlace after = thread_place_sigsafe(slot);
        bool steady =
            after.state == place.state && anchors_equal(&after.anchor, &place.anchor) && current_span(slot) == span;
        frame_buffer_finish_sigsafe(record, steady ? CELL_COMMITTED : CELL_SKIPPED);
        if (steady) {
            *told = now;
            return TICK_AS_TOLD;
        }
    }
    return tell_in_java(slot, told, look->facts);
}
