#include "agent/events/wall.h"

#include "agent/core/frame_buffer.h"
#include "agent/core/renames.h"
#include "agent/core/source_type.h"
#include "agent/core/state.h"
#include "agent/core/system.h"
#include "agent/events/whereabouts.h"

#include <string.h>

enum {
    SLOTS_UNDER_ONE_LOCK = 16,
    PREFETCH_DISTANCE = 8,
    SLOTS_SEARCHED = 256,
    CARRIERS_IN_A_TICK = 8,
    /* A place is told again now and then, in case the sidecar could not name it. */
    RETELL_TICKS = 1201,
};

static uint64_t next_tick, random_state;
static uint32_t turn; /* 0 until every thread has been looked at */
static uint32_t tick_count;

static TickMark locate(ThreadSlot *slot, const Look *look, bool thorough)
{
    if (slot->renamed && atomic_exchange(&slot->renamed, false))
        slot->told.valid = false;
    return whereabouts_tell(slot, &slot->told, look, thorough || (tick_count + slot->key) % RETELL_TICKS == 0);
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
    Look look = { { SOURCE_WALL }, (uint32_t)(now_sigsafe() / MILLISECOND), agent.intervals[SOURCE_WALL] * stride };
    uint32_t slots = threads.used, looked = 0;
    uint64_t present = 0;
    for (uint32_t index = first; index < slots; index += stride) {
        ThreadSlot *slot = &threads.slots[index];
        prefetch_ahead(index, stride, slots);
        if (looked % SLOTS_UNDER_ONE_LOCK == 0)
            threads_lock();
        TickMark mark = slot->java_thread ? locate(slot, &look, thread_dump != 0) : TICK_ABSENT;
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

/* Carriers are few, and what they do changes all the time, so they do not wait for their turns. */
static void look_at_carriers(uint32_t first, uint32_t stride)
{
    static uint32_t next;
    uint32_t slots = threads.used;
    for (uint32_t step = 0, found = 0; step < smaller(slots, SLOTS_SEARCHED) && found < CARRIERS_IN_A_TICK; step++) {
        uint32_t index = next++ % slots;
        if (!threads.slots[index].is_carrier || !threads.slots[index].java_thread || index % stride == first)
            continue;
        tick(0, index, THREAD_SLOT_LIMIT);
        found++;
    }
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
    uint32_t first = turn++ % stride;
    tick(0, first, stride);
    if (stride > 1 && frame_buffer.control->takes_census)
        look_at_carriers(first, stride);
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
