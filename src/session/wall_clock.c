#include "session/wall_clock.h"

#include "agent/protocol.h"
#include "base/clock.h"

typedef struct {
    int64_t since, until, ticks;
    bool continues; /* it is the rest of one that a flush has cut */
} Stay;

typedef struct {
    uint32_t key;
    uint8_t mark, state;
    StackId thread, stack, java_stack;
    int64_t java_stack_time;
    bool staying, awaits_stack, newly_told;
    Stay stay;          /* the present one; its ticks are those before it */
    StackId stay_stack; /* of a thread in Java code, once it has one */
    GArray *awaiting;   /* of Stay: those in Java code that have ended, and wait for the next CPU sample; or NULL */
} WallThread;

/* A tick only compares its marks with these, and so costs next to nothing for a thread that stays where it is. */
enum { STAYS_ABSENT = TICK_ABSENT, STAYS_AT_STACK = TICK_AS_TOLD, NEEDS_A_LOOK = 0xff };

/* Its times are whole milliseconds. */
struct WallClock {
    SampleSink *sink;
    void *context;
    GArray *places;
    StackId unsampled, dropped;
    GByteArray *standings;
    int64_t interval, now, ticks, last_tick;
    int64_t next_tick_due; /* at the latest, if the agent is on time */
    int64_t unseen_since;  /* not 0 while the first tick is awaited, which then stands for that time too */
    int64_t lost_before;   /* not 0 while ticks may be missing */
    bool awaited;          /* whether any thread may be waiting for its next CPU sample */
};

static void clear_place(void *element)
{
    WallThread *place = element;
    stack_release(place->thread);
    stack_release(place->stack);
    stack_release(place->java_stack);
    stack_release(place->stay_stack);
    g_clear_pointer(&place->awaiting, g_array_unref);
    *place = (WallThread){ 0 };
}

WallClock *wall_clock_create(SampleSink *sink, void *context)
{
    WallClock *wall = g_new0(WallClock, 1);
    *wall = (WallClock){ sink,
                         context,
                         g_array_new(FALSE, TRUE, sizeof(WallThread)),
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

static WallThread *place_at(const WallClock *wall, uint32_t slot)
{
    while (slot >= wall->places->len) {
        g_array_set_size(wall->places, wall->places->len + 1);
        g_byte_array_append(wall->standings, &(guint8){ STAYS_ABSENT }, 1);
    }
    return &g_array_index(wall->places, WallThread, slot);
}

static StackId java_stack_of(const WallClock *wall, const WallThread *place)
{
    return place->java_stack ? place->java_stack : wall->unsampled;
}

static bool is_in_java(const WallThread *place)
{
    return place->mark == TICK_AS_TOLD && !place->stack;
}

static void hand_over(const WallClock *wall, Stay stay, Sample sample)
{
    sample.event = EVENT_WALL;
    sample.count = stay.ticks;
    sample.weight = stay.until - stay.since;
    sample_reckon_stay(&sample, stay.continues ? 0 : wall->interval);
    wall->sink(wall->context, stay.since, stay.until - MILLISECOND, &sample);
}

static void stop_waiting(const WallClock *wall, WallThread *place)
{
    StackId stack = java_stack_of(wall, place);
    for (guint i = 0; place->awaiting && i < place->awaiting->len; i++)
        hand_over(wall, g_array_index(place->awaiting, Stay, i),
                  (Sample){ stack, place->thread, .state = THREAD_RUNNABLE });
    g_clear_pointer(&place->awaiting, g_array_unref);
    if (place->awaits_stack)
        stack_replace(&place->stay_stack, stack);
    place->awaits_stack = false;
}

static int64_t ticks_before_now(const WallClock *wall)
{
    return wall->ticks - (wall->last_tick == wall->now);
}

static void begin_stay(WallClock *wall, WallThread *place, bool continues)
{
    place->staying = wall->interval > 0 && place->mark != TICK_ABSENT;
    place->stay = (Stay){ wall->unseen_since ? wall->unseen_since : wall->now, 0, ticks_before_now(wall), continues };
}

static void end_stay(WallClock *wall, WallThread *place)
{
    Stay stay = { place->stay.since, wall->now, ticks_before_now(wall) - place->stay.ticks, place->stay.continues };
    bool has_length = place->staying && stay.until > stay.since;
    place->staying = false;
    if (!has_length)
        return;
    if (place->mark == TICK_DROPPED) {
        hand_over(wall, stay, (Sample){ wall->dropped });
    } else if (place->stack) {
        hand_over(wall, stay, (Sample){ place->stack, place->thread, .state = place->state });
    } else if (!place->awaits_stack) {
        hand_over(wall, stay, (Sample){ place->stay_stack, place->thread, .state = THREAD_RUNNABLE });
    } else {
        place->awaiting = place->awaiting ? place->awaiting : g_array_new(FALSE, FALSE, sizeof(Stay));
        g_array_append_val(place->awaiting, stay);
    }
}

static void drop_all(WallClock *wall)
{
    for (uint32_t slot = 0; slot < wall->places->len; slot++) {
        WallThread *place = place_at(wall, slot);
        if (!place->staying || place->mark != TICK_AS_TOLD)
            continue;
        end_stay(wall, place);
        place->mark = TICK_DROPPED;
        wall->standings->data[slot] = NEEDS_A_LOOK;
        begin_stay(wall, place, false);
    }
}

static void move_to(WallClock *wall, int64_t time)
{
    time = MAX(whole_milliseconds(time), wall->now);
    if (wall->lost_before && time > wall->next_tick_due) {
        wall->now = MAX(wall->now, wall->next_tick_due);
        wall->next_tick_due = INT64_MAX;
        drop_all(wall);
    }
    wall->now = time;
}

static void choose_java_stack(WallClock *wall, WallThread *place, bool is_near)
{
    place->awaits_stack = !is_near;
    wall->awaited |= !is_near;
    stack_replace(&place->stay_stack, is_near ? place->java_stack : NO_STACK);
}

static WallThread *place_of_thread(WallClock *wall, uint32_t key)
{
    uint32_t slot = thread_key_slot(key) % THREAD_SLOT_LIMIT;
    WallThread *place = place_at(wall, slot);
    if (place->key != key) {
        end_stay(wall, place);
        stop_waiting(wall, place);
        clear_place(place);
        place->key = key;
        wall->standings->data[slot] = STAYS_ABSENT;
    }
    return place;
}

void wall_clock_note_place(WallClock *wall, uint32_t thread_key, int64_t time, const Sample *told)
{
    move_to(wall, time);
    WallThread *place = place_of_thread(wall, thread_key);
    bool was_staying = place->staying;
    end_stay(wall, place);
    if (place->thread != told->thread)
        stop_waiting(wall, place);
    stack_replace(&place->stack, told->stack);
    stack_replace(&place->thread, told->thread);
    place->state = told->state;
    place->newly_told = true;
    choose_java_stack(wall, place, !is_in_java(place));
    if (was_staying)
        begin_stay(wall, place, false);
    wall->standings->data[thread_key_slot(thread_key) % THREAD_SLOT_LIMIT] = NEEDS_A_LOOK;
}

void wall_clock_note_java_stack(WallClock *wall, uint32_t thread_key, int64_t time, StackId stack)
{
    move_to(wall, time);
    WallThread *place = place_of_thread(wall, thread_key);
    stack_replace(&place->java_stack, stack);
    place->java_stack_time = time;
    stop_waiting(wall, place);
}

static void look_at(WallClock *wall, uint32_t slot, uint8_t mark, const Tick *tick)
{
    WallThread *place = place_at(wall, slot);
    /* In Java code each tick is a stay of its own, with the stack that is nearest to it. */
    bool goes_on = place->staying && mark == place->mark && (!is_in_java(place) || place->newly_told);
    place->newly_told = false;
    if (!goes_on) {
        end_stay(wall, place);
        place->mark = mark;
        begin_stay(wall, place, false);
    }
    choose_java_stack(wall, place,
                      !is_in_java(place) ||
                          (place->java_stack && tick->time - place->java_stack_time <= tick->cpu_interval));
    wall->standings->data[slot] = mark == TICK_DROPPED || is_in_java(place) ? NEEDS_A_LOOK : mark;
}

bool wall_clock_tick(WallClock *wall, const Tick *tick)
{
    move_to(wall, tick->time);
    bool counts = wall->last_tick != wall->now;
    wall->ticks += counts;
    wall->last_tick = wall->now;
    wall->next_tick_due = whole_milliseconds(wall->now + wall->interval * 3 / 2) + MILLISECOND;
    wall->lost_before = tick->time < wall->lost_before ? wall->lost_before : 0;
    uint32_t marked = MIN(tick->mark_count, THREAD_SLOT_LIMIT);
    if (marked > 0)
        place_at(wall, marked - 1);
    const guint8 *standings = wall->standings->data;
    for (uint32_t slot = 0; slot < wall->places->len; slot++) {
        uint8_t mark = slot < marked ? MIN(tick->marks[slot], TICK_DROPPED) : TICK_ABSENT;
        if (mark != standings[slot])
            look_at(wall, slot, mark, tick);
    }
    wall->unseen_since = 0;
    return counts;
}

void wall_clock_note_loss(WallClock *wall, int64_t time)
{
    wall->lost_before = time;
}

void wall_clock_flush(WallClock *wall, int64_t time)
{
    move_to(wall, time);
    wall->unseen_since = wall->unseen_since ? wall->now : 0;
    for (uint32_t slot = 0; slot < wall->places->len; slot++) {
        WallThread *place = place_at(wall, slot);
        stop_waiting(wall, place);
        if (!place->staying || place->stay.since == wall->now)
            continue;
        end_stay(wall, place);
        begin_stay(wall, place, true);
    }
}

void wall_clock_set_interval(WallClock *wall, int64_t time, int64_t interval)
{
    if ((interval > 0) != (wall->interval > 0)) {
        wall_clock_flush(wall, time);
        wall->unseen_since = interval ? wall->now : 0;
        for (uint32_t slot = 0; slot < wall->places->len; slot++) {
            place_at(wall, slot)->staying = false;
            wall->standings->data[slot] = NEEDS_A_LOOK;
        }
    }
    wall->interval = interval;
}

void wall_clock_give_up_waiting(WallClock *wall, int64_t before)
{
    bool awaited = false;
    for (uint32_t slot = 0; wall->awaited && slot < wall->places->len; slot++) {
        WallThread *place = place_at(wall, slot);
        if (place->awaiting && g_array_index(place->awaiting, Stay, 0).since < before)
            stop_waiting(wall, place);
        awaited = awaited || place->awaiting || place->awaits_stack;
    }
    wall->awaited = awaited;
}

bool wall_clock_awaits_stacks(const WallClock *wall)
{
    for (uint32_t slot = 0; slot < wall->places->len; slot++)
        if (place_at(wall, slot)->awaits_stack)
            return true;
    return false;
}

SampleSet *wall_clock_snapshot(const WallClock *wall)
{
    Tally threads = { 0 };
    for (uint32_t slot = 0; slot < wall->places->len; slot++) {
        const WallThread *place = place_at(wall, slot);
        StackId stack = place->stack ? place->stack : java_stack_of(wall, place);
        if (place->mark == TICK_AS_TOLD)
            tally_add(&threads, &(Sample){ stack, place->thread, EVENT_THREADS, place->state, 1, 1, .taken = 1 });
        else if (place->mark == TICK_DROPPED)
            tally_add(&threads, &(Sample){ wall->dropped, NO_STACK, EVENT_THREADS, THREAD_STATE_NONE, 1, 1 });
    }
    return tally_take(&threads);
}
