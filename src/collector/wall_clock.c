#include "collector/wall_clock.h"

#include "agent/protocol.h"

typedef struct {
    int64_t since, time, count, weight;
} Sum;

typedef struct {
    uint32_t key;
    uint8_t mark, state;
    StackId thread, stack, java_stack;
    int64_t java_stack_time;
    int64_t awaiting_since; /* not 0 while in_java waits for the next CPU sample */
    Sum in_java;
    Sum ticks_before; /* all ticks' sum, and the time, when it began to stay at its stack */
} Place;

/* A tick only compares its marks with these, and so costs next to nothing for a thread that stays where it is. */
enum { STAYS_ABSENT = TICK_ABSENT, STAYS_AT_STACK = TICK_AS_TOLD, NEEDS_A_LOOK = 0xff };

struct WallClock {
    SampleSink *sink;
    void *context;
    GArray *places;
    StackId unsampled, dropped;
    GByteArray *standings;
    Sum ticks;
    bool awaited; /* whether any thread may be waiting for its next CPU sample */
};

static void clear_place(void *element)
{
    Place *place = element;
    stack_release(place->thread);
    stack_release(place->stack);
    stack_release(place->java_stack);
    *place = (Place){ 0 };
}

WallClock *wall_clock_create(SampleSink *sink, void *context)
{
    WallClock *wall = g_new0(WallClock, 1);
    *wall = (WallClock){ sink,
                         context,
                         g_array_new(FALSE, TRUE, sizeof(Place)),
                         stack_of_mark(MARK_UNSAMPLED),
                         stack_of_mark(MARK_DROPPED),
                         g_byte_array_new() };
    g_array_set_clear_func(wall->places, clear_place);
    return wall;
}

void wall_clock_destroy(WallClock *wall)
{
    g_array_unref(wall->places);
    g_byte_array_unref(wall->standings);
    stack_release(wall->unsampled);
    stack_release(wall->dropped);
    g_free(wall);
}

static Place *place_at(const WallClock *wall, uint32_t slot)
{
    while (slot >= wall->places->len) {
        g_array_set_size(wall->places, wall->places->len + 1);
        g_byte_array_append(wall->standings, &(guint8){ STAYS_ABSENT }, 1);
    }
    return &g_array_index(wall->places, Place, slot);
}

static StackId java_stack_of(const WallClock *wall, const Place *place)
{
    return place->java_stack ? place->java_stack : wall->unsampled;
}

static void hand_over(const WallClock *wall, Sum *sum, StackId stack, StackId thread, uint8_t state)
{
    if (sum->weight > 0)
        wall->sink(wall->context, sum->since, sum->time,
                   &(Sample){ stack, thread, EVENT_WALL, state, sum->count, sum->weight });
    *sum = (Sum){ 0 };
}

static void hand_over_at_stack(const WallClock *wall, Place *place)
{
    guint8 *standing = &wall->standings->data[place - (Place *)(void *)wall->places->data];
    Sum stay = { place->ticks_before.time, wall->ticks.time, wall->ticks.count - place->ticks_before.count,
                 wall->ticks.weight - place->ticks_before.weight };
    if (*standing == STAYS_AT_STACK)
        hand_over(wall, &stay, place->stack, place->thread, place->state);
    *standing = place->mark == TICK_ABSENT ? STAYS_ABSENT : NEEDS_A_LOOK;
}

static void hand_over_in_java(const WallClock *wall, Place *place)
{
    hand_over(wall, &place->in_java, java_stack_of(wall, place), place->thread, THREAD_RUNNABLE);
    place->awaiting_since = 0;
}

static Place *place_of_thread(const WallClock *wall, uint32_t key)
{
    Place *place = place_at(wall, thread_key_slot(key) % THREAD_SLOT_LIMIT);
    if (place->key != key) {
        hand_over_at_stack(wall, place);
        hand_over_in_java(wall, place);
        clear_place(place);
        place->key = key;
    }
    return place;
}

void wall_clock_note_place(WallClock *wall, uint32_t thread_key, const Sample *told)
{
    Place *place = place_of_thread(wall, thread_key);
    hand_over_at_stack(wall, place);
    stack_replace(&place->stack, told->stack);
    stack_replace(&place->thread, told->thread);
    place->state = told->state;
}

void wall_clock_note_java_stack(WallClock *wall, uint32_t thread_key, int64_t time, StackId stack)
{
    Place *place = place_of_thread(wall, thread_key);
    stack_replace(&place->java_stack, stack);
    place->java_stack_time = time;
    hand_over_in_java(wall, place);
}

static void add_tick(Sum *sum, const Tick *tick)
{
    *sum = (Sum){ sum->weight ? sum->since : tick->time, tick->time, add_saturating(sum->count, tick->count),
                  add_saturating(sum->weight, tick->weight) };
}

static void look_at(WallClock *wall, uint32_t slot, uint8_t mark, const Tick *tick)
{
    Place *place = place_at(wall, slot);
    place->mark = mark;
    hand_over_at_stack(wall, place);
    if (mark == TICK_DROPPED && tick->weight > 0)
        wall->sink(wall->context, tick->time, tick->time,
                   &(Sample){ wall->dropped, .event = EVENT_WALL, .count = tick->count, .weight = tick->weight });
    if (mark != TICK_AS_TOLD)
        return;
    if (place->stack) {
        place->ticks_before = wall->ticks;
        place->ticks_before.time = tick->time;
        wall->standings->data[slot] = STAYS_AT_STACK;
        return;
    }
    add_tick(&place->in_java, tick);
    if (place->awaiting_since)
        return;
    place->awaiting_since = tick->time;
    wall->awaited = true;
    if (place->java_stack && tick->time - place->java_stack_time <= tick->cpu_interval)
        hand_over_in_java(wall, place);
}

void wall_clock_tick(WallClock *wall, const Tick *tick)
{
    uint32_t marked = MIN(tick->mark_count, THREAD_SLOT_LIMIT);
    if (marked > 0)
        place_at(wall, marked - 1);
    const guint8 *standings = wall->standings->data;
    for (uint32_t slot = 0; slot < wall->places->len; slot++) {
        uint8_t mark = slot < marked ? MIN(tick->marks[slot], TICK_DROPPED) : TICK_ABSENT;
        if (mark != standings[slot])
            look_at(wall, slot, mark, tick);
    }
    add_tick(&wall->ticks, tick);
}

void wall_clock_flush(WallClock *wall)
{
    for (uint32_t slot = 0; slot < wall->places->len; slot++) {
        hand_over_in_java(wall, place_at(wall, slot));
        hand_over_at_stack(wall, place_at(wall, slot));
    }
    wall->ticks = (Sum){ 0 };
}

void wall_clock_give_up_waiting(WallClock *wall, int64_t before)
{
    bool awaited = false;
    for (uint32_t slot = 0; wall->awaited && slot < wall->places->len; slot++) {
        Place *place = place_at(wall, slot);
        if (place->awaiting_since && place->awaiting_since < before)
            hand_over_in_java(wall, place);
        awaited = awaited || place->awaiting_since;
    }
    wall->awaited = awaited;
}

bool wall_clock_awaits_stacks(const WallClock *wall)
{
    for (uint32_t slot = 0; slot < wall->places->len; slot++)
        if (place_at(wall, slot)->awaiting_since)
            return true;
    return false;
}

SampleSet *wall_clock_snapshot(const WallClock *wall)
{
    Tally threads = { 0 };
    for (uint32_t slot = 0; slot < wall->places->len; slot++) {
        const Place *place = place_at(wall, slot);
        StackId stack = place->stack ? place->stack : java_stack_of(wall, place);
        if (place->mark == TICK_AS_TOLD)
            tally_add(&threads, &(Sample){ stack, place->thread, EVENT_THREADS, place->state, 1, 1 });
        else if (place->mark == TICK_DROPPED)
            tally_add(&threads, &(Sample){ wall->dropped, NO_STACK, EVENT_THREADS, THREAD_STATE_NONE, 1, 1 });
    }
    return tally_take(&threads);
}
