#include "agent/events/wall.h"

#include "agent/core/capture.h"
#include "agent/core/frame_buffer.h"
#include "agent/core/renames.h"
#include "agent/core/source_type.h"
#include "agent/core/state.h"
#include "agent/core/system.h"

#include <string.h>

/* A thread that has not run for this long has its anchor compared on every tick as before. Its CPU clock, which takes
 * a system call, is then read only after a fraction of the ticks for which it has been idle. */
#define LONG_IDLE (5 * SECOND)

enum {
    COPY_ATTEMPTS = 3,
    UNCHECKED_FRACTION = 8,
    MOST_UNCHECKED_TICKS = 128,
    SLOTS_UNDER_ONE_LOCK = 16,
    PREFETCH_DISTANCE = 8,
    /* A place is told again now and then, in case the sidecar could not name it. */
    RETELL_TICKS = 1201,
};

static uint64_t next_tick, random_state, time_between_looks;
static uint32_t turn; /* 0 until every thread has been looked at */
static uint32_t tick_count, tick_milliseconds;

static bool stayed(ThreadSlot *slot, JavaPlace place, bool thorough)
{
    ToldPlace *told = &slot->told;
    if (!told->valid || told->in_java || told->state != place.state || !anchors_equal(&told->anchor, &place.anchor))
        return false;
    if (thorough || (tick_count + slot->key) % RETELL_TICKS == 0)
        return false;
    /* Not counted in ticks, for the governor may have changed their interval since. */
    uint64_t idle = (tick_milliseconds - told->since) * MILLISECOND;
    if (idle > LONG_IDLE && ++told->unchecked_ticks < MOST_UNCHECKED_TICKS &&
        told->unchecked_ticks * time_between_looks < idle / UNCHECKED_FRACTION)
        return true;
    told->unchecked_ticks = 0;
    /* The same anchor can have other callers. Only the clock proves that the thread has not run. */
    uint64_t cpu_time;
    return clock_read_sigsafe(thread_cpu_clock(slot->tid), &cpu_time) && cpu_time == told->cpu_time;
}

static TickMark tell_in_java(ThreadSlot *slot)
{
    if (slot->told.valid && slot->told.in_java)
        return TICK_AS_TOLD;
    SampleFacts facts = { .source = SOURCE_WALL, .flags = SAMPLE_IN_JAVA };
    SampleRecord *record = capture_place_record_sigsafe(slot, &facts, (JavaPlace){ 0 });
    if (!record)
        return TICK_DROPPED;
    frame_buffer_finish_sigsafe(record, CELL_COMMITTED);
    slot->told = (ToldPlace){ .valid = true, .in_java = true };
    return TICK_AS_TOLD;
}

static uint16_t os_thread_state(uintptr_t java_thread)
{
    uintptr_t os_thread = *(volatile uintptr_t *)(java_thread + agent.layout.os_thread);
    return os_thread ? (uint16_t)(*(volatile uint32_t *)(os_thread + agent.layout.os_thread_state)) : 0;
}

/* Native frames hold only if the thread has not run while they were copied. */
static SampleRecord *capture(const ThreadSlot *slot, JavaPlace place, bool in_native, uint64_t cpu_time)
{
    const SampleFacts facts = { .source = SOURCE_WALL };
    uintptr_t sp, pc;
    if (!in_native || !threads_find_waiting(slot->tid, &sp, &pc))
        return capture_place_record_sigsafe(slot, &facts, place);
    SampleRecord *record = capture_waiting_record_sigsafe(slot, &facts, place, sp, pc);
    uint64_t after = 0;
    clock_read_sigsafe(thread_cpu_clock(slot->tid), &after);
    if (record && after != cpu_time)
        record->flags &= (uint16_t) ~(SAMPLE_HAS_REGISTERS | SAMPLE_ONLY_SP_AND_PC);
    return record;
}

static TickMark locate(ThreadSlot *slot, bool thorough)
{
    if (slot->renamed && atomic_exchange(&slot->renamed, false))
        slot->told.valid = false;
    for (int attempt = 0; attempt < COPY_ATTEMPTS; attempt++) {
        JavaPlace place = capture_place_sigsafe(slot->java_thread);
        if (place.state == agent.layout.state_in_java)
            break;
        if (place.anchor.sp == 0)
            return TICK_ABSENT;
        if (stayed(slot, place, thorough))
            return TICK_AS_TOLD;

        ToldPlace told = {
            .valid = true, .state = (uint8_t)place.state, .since = tick_milliseconds, .anchor = place.anchor
        };
        clock_read_sigsafe(thread_cpu_clock(slot->tid), &told.cpu_time);
        SampleRecord *record =
            capture(slot, place, attempt == 0 && place.state == agent.layout.state_in_native, told.cpu_time);
        if (!record)
            return TICK_DROPPED;
        record->os_thread_state = os_thread_state(slot->java_thread);
        atomic_thread_fence(memory_order_acquire);
        JavaPlace after = capture_place_sigsafe(slot->java_thread);
        bool steady = after.state == place.state && anchors_equal(&after.anchor, &place.anchor);
        frame_buffer_finish_sigsafe(record, steady ? CELL_COMMITTED : CELL_SKIPPED);
        if (steady) {
            slot->told = told;
            return TICK_AS_TOLD;
        }
    }
    return tell_in_java(slot);
}

/* Between ticks all of this has left the caches. A prefetch cannot fault, so it needs no lock. */
static void prefetch_ahead(uint32_t index, uint32_t stride, uint32_t slots)
{
    if (index + 2 * PREFETCH_DISTANCE * stride >= slots)
        return;
    __builtin_prefetch(&threads.slots[index + 2 * PREFETCH_DISTANCE * stride]);
    uintptr_t java_thread = threads.slots[index + PREFETCH_DISTANCE * stride].java_thread;
    __builtin_prefetch((const void *)(java_thread + agent.layout.anchor_sp));
    __builtin_prefetch((const void *)(java_thread + agent.layout.state));
}

static void tick(uint32_t thread_dump, uint32_t first, uint32_t stride)
{
    static uint8_t marks[THREAD_SLOT_LIMIT];
    renames_settle(thread_dump != 0);
    tick_count++;
    tick_milliseconds = (uint32_t)(now_sigsafe() / MILLISECOND);
    time_between_looks = agent.intervals[SOURCE_WALL] * stride;
    uint32_t slots = threads.used, looked = 0;
    uint64_t present = 0;
    for (uint32_t index = first; index < slots; index += stride) {
        ThreadSlot *slot = &threads.slots[index];
        prefetch_ahead(index, stride, slots);
        if (looked % SLOTS_UNDER_ONE_LOCK == 0)
            threads_lock();
        TickMark mark = slot->java_thread ? locate(slot, thread_dump != 0) : TICK_ABSENT;
        if (mark != TICK_AS_TOLD)
            slot->told.valid = false;
        marks[looked++] = (uint8_t)mark;
        if (looked % SLOTS_UNDER_ONE_LOCK == 0 || index + stride >= slots)
            threads_unlock();
        present += mark != TICK_ABSENT;
    }
    TickRecord *record = frame_buffer_reserve_sigsafe(RECORD_TICK, sizeof *record, looked);
    if (!record) {
        frame_buffer_count_drop_sigsafe(SOURCE_WALL, present, 0);
        return;
    }
    record->thread_dump = thread_dump;
    record->first_slot = first;
    record->stride = stride;
    memcpy(record + 1, marks, looked);
    frame_buffer_finish_sigsafe(record, CELL_COMMITTED);
}

void wall_start(uint64_t now, bool was_off)
{
    next_tick = random_state = now;
    turn = was_off ? 0 : turn;
}

uint64_t wall_next_tick(void)
{
    return next_tick;
}

/* Each gap is drawn anew, from half an interval to one and a half, so that no rhythm of the application can hide. */
void wall_tick(uint64_t now)
{
    uint64_t interval = agent.intervals[SOURCE_WALL];
    /* The parts take turns, so that a thread's next look does not depend on what it does. */
    uint32_t stride = turn ? agent.wall_stride : 1;
    tick(0, turn++ % stride, stride);
    next_tick = (now - next_tick < interval / 2 ? next_tick : now) + interval / 2 +
                random_next_sigsafe(&random_state) % interval;
}

void wall_thread_dump(uint32_t thread_dump)
{
    tick(thread_dump, 0, 1);
    frame_buffer_wake_reader_sigsafe();
}

/* The listener makes the ticks, once the worker has taken in the threads. */
static uint32_t switch_to(JNIEnv *jni, bool on)
{
    (void)jni, (void)on;
    return SOURCE_STATE_ON;
}

const SourceType wall_source = { .switch_to = switch_to };
