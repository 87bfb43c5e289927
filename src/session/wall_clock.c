#include "session/wall_clock.h"

#include "agent/protocol.h"
#include "base/clock.h"
#include "session/lock_waits.h"

typedef struct {
    int64_t since, until, ticks;
    bool continues; /* it is the rest of one that a flush has cut */
} Stay;

typedef struct {
    uint32_t key, java_key; /* the second is that of java, which may come before a new thread's first look */
    uint8_t mark;
    Place told, java;     /* the second is its last CPU sample */
    LabelSet java_labels; /* as of when it was last in Java code */
    int64_t java_stack_time;
    bool staying, awaits_stack, newly_told;
    Stay stay;        /* the present one; its ticks are those before it */
    Place stay_place; /* of a thread in Java code, once it has one */
    GArray *awaiting; /* of Stay: those in Java code that have ended, and wait for the next CPU sample; or NULL */
} WallThread;

/* A tick only compares its marks with these, and so costs next to nothing for a thread that stays where it is. */
enum { STAYS_ABSENT = TICK_ABSENT, STAYS_AT_STACK = TICK_AS_TOLD, NEEDS_A_LOOK = 0xff };

/* Its times are whole milliseconds. */
struct WallClock {
    SampleSink *sink;
    void *context;
    GArray *threads;
    StackId unsampled, dropped;
    GByteArray *standings;
    int64_t interval, now, ticks, last_tick;
    int64_t next_tick_due; /* at the latest, if the agent is on time */
    int64_t unseen_since;  /* not 0 while the first tick is awaited, which then stands for that time too */
    int64_t lost_before;   /* not 0 while ticks may be missing */
    bool awaited;          /* whether any thread may be waiting for its next CPU sample */
};

static void place_replace(Place *held, Place place)
{
    stack_replace(&held->stack, place.stack);
    stack_replace(&held->labels, place.labels);
    stack_replace(&held->lock_stack, place.lock_stack);
    open_span_replace(&held->span, place.span);
    *held = place;
}

static void clear_thread(void *element)
{
    WallThread *thread = element;
    stack_release(thread->java_labels);
    place_replace(&thread->told, (Place){ 0 });
    place_replace(&thread->java, (Place){ 0 });
    place_replace(&thread->stay_place, (Place){ 0 });
    g_clear_pointer(&thread->awaiting, g_array_unref);
    *thread = (WallThread){ 0 };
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
    g_array_set_clear_func(wall->threads, clear_thread);
    return wall;
}

void wall_clock_destroy(WallClock *wall)
{
    g_array_unref(wall->threads);
    g_byte_array_unref(wall->standings);
    stack_release(wall->unsampled);
    stack_release(wall->dropped);
    g_free(wall);
}

static WallThread *thread_at(const WallClock *wall, uint32_t slot)
{
    while (slot >= wall->threads->len) {
        g_array_set_size(wall->threads, wall->threads->len + 1);
        g_byte_array_append(wall->standings, &(guint8){ STAYS_ABSENT }, 1);
    }
    return &g_array_index(wall->threads, WallThread, slot);
}

static Place java_place_of(const WallClock *wall, const WallThread *thread)
{
    return thread->java.stack && thread->java_key == thread->key ? thread->java : (Place){ wall->unsampled };
}

static bool is_in_java(const WallThread *thread)
{
    return thread->mark == TICK_AS_TOLD && !thread->told.stack;
}

static void hand_over(const WallClock *wall, const WallThread *thread, Stay stay, Place place, LabelSet own_labels)
{
    Sample sample = { place.stack, place.labels ? place.labels : own_labels, EVENT_WALL, stay.ticks,
                      stay.until - stay.since };
    SampleIds ids = { thread->told.ids.thread, place.ids.virtual_thread };
    int64_t last = stay.until - MILLISECOND;
    sample_reckon_stay(&sample, stay.continues ? 0 : wall->interval);
    if (!place.is_uncounted)
        wall->sink(wall->context, stay.since, last, &sample, &ids, place.span);
    if (place.lock_stack == NO_STACK)
        return;
    /* Looks cannot tell how many waits there were. */
    Sample wait = { place.lock_stack, label_set_with(sample.labels, LABEL_THREAD_STATE, NULL),
                    EVENT_MONITOR,    0,
                    sample.weight,    sample.taken,
                    sample.variance };
    wall->sink(wall->context, last, last, &wait, &ids, place.span);
    stack_release(wait.labels);
}

static void stop_waiting(const WallClock *wall, WallThread *thread)
{
    Place place = java_place_of(wall, thread);
    for (guint i = 0; thread->awaiting && i < thread->awaiting->len; i++)
        hand_over(wall, thread, g_array_index(thread->awaiting, Stay, i), place, thread->java_labels);
    g_clear_pointer(&thread->awaiting, g_array_unref);
    if (thread->awaits_stack)
        place_replace(&thread->stay_place, place);
    thread->awaits_stack = false;
}

static int64_t ticks_before_now(const WallClock *wall)
{
    return wall->ticks - (wall->last_tick == wall->now);
}

static void begin_stay(WallClock *wall, WallThread *thread, bool continues)
{
    thread->staying = wall->interval > 0 && thread->mark != TICK_ABSENT;
    thread->stay = (Stay){ wall->unseen_since ? wall->unseen_since : wall->now, 0, ticks_before_now(wall), continues };
}

static void end_stay(WallClock *wall, WallThread *thread)
{
    Stay stay = { thread->stay.since, wall->now, ticks_before_now(wall) - thread->stay.ticks, thread->stay.continues };
    bool has_length = thread->staying && stay.until > stay.since;
    thread->staying = false;
    if (!has_length)
        return;
    if (thread->mark == TICK_DROPPED) {
        hand_over(wall, thread, stay, (Place){ wall->dropped }, NO_LABELS);
    } else if (thread->told.stack) {
        hand_over(wall, thread, stay, thread->told, NO_LABELS);
    } else if (!thread->awaits_stack) {
        hand_over(wall, thread, stay, thread->stay_place, thread->java_labels);
    } else {
        thread->awaiting = thread->awaiting ? thread->awaiting : g_array_new(FALSE, FALSE, sizeof(Stay));
        g_array_append_val(thread->awaiting, stay);
    }
}

static void drop_all(WallClock *wall)
{
    for (uint32_t slot = 0; slot < wall->threads->len; slot++) {
        WallThread *thread = thread_at(wall, slot);
        if (!thread->staying || thread->mark != TICK_AS_TOLD)
            continue;
        end_stay(wall, thread);
        thread->mark = TICK_DROPPED;
        wall->standings->data[slot] = NEEDS_A_LOOK;
        begin_stay(wall, thread, false);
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

static void choose_java_stack(WallClock *wall, WallThread *thread, bool is_near)
{
    thread->awaits_stack = !is_near;
    wall->awaited |= !is_near;
    place_replace(&thread->stay_place, is_near ? thread->java : (Place){ 0 });
}

static WallThread *find_thread(WallClock *wall, uint32_t key)
{
    uint32_t slot = thread_key_slot(key) % THREAD_SLOT_LIMIT;
    WallThread *thread = thread_at(wall, slot);
    if (thread->key != key) {
        end_stay(wall, thread);
        stop_waiting(wall, thread);
        WallThread next = { key, key };
        if (thread->java_key == key) {
            place_replace(&next.java, thread->java);
            next.java_stack_time = thread->java_stack_time;
        }
        clear_thread(thread);
        *thread = next;
        wall->standings->data[slot] = STAYS_ABSENT;
    }
    return thread;
}

void wall_clock_note_place(WallClock *wall, uint32_t thread_key, int64_t time, Place place)
{
    move_to(wall, time);
    WallThread *thread = find_thread(wall, thread_key);
    bool was_staying = thread->staying;
    end_stay(wall, thread);
    if (!place.stack && thread->java_labels != place.labels) {
        stop_waiting(wall, thread);
        stack_replace(&thread->java_labels, place.labels);
    }
    place_replace(&thread->told, place);
    thread->newly_told = true;
    choose_java_stack(wall, thread, !is_in_java(thread));
    if (was_staying)
        begin_stay(wall, thread, false);
    wall->standings->data[thread_key_slot(thread_key) % THREAD_SLOT_LIMIT] = NEEDS_A_LOOK;
}

void wall_clock_note_java_stack(WallClock *wall, uint32_t thread_key, int64_t time, Place place)
{
    move_to(wall, time);
    /* The slot's last thread stays until a tick misses it, just as its time began only when a tick saw it. */
    WallThread *thread = thread_at(wall, thread_key_slot(thread_key) % THREAD_SLOT_LIMIT);
    if (thread->java_key != thread_key)
        stop_waiting(wall, thread);
    thread->java_key = thread_key;
    place_replace(&thread->java, place);
    thread->java_stack_time = time;
    stop_waiting(wall, thread);
}

static void look_at(WallClock *wall, uint32_t slot, uint8_t mark, const Tick *tick)
{
    WallThread *thread = thread_at(wall, slot);
    /* In Java code each tick is a stay of its own, with the stack that is nearest to it. */
    bool goes_on = thread->staying && mark == thread->mark && (!is_in_java(thread) || thread->newly_told);
    thread->newly_told = false;
    if (!goes_on) {
        end_stay(wall, thread);
        thread->mark = mark;
        begin_stay(wall, thread, false);
    }
    choose_java_stack(wall, thread,
                      !is_in_java(thread) || (thread->java.stack && thread->java_key == thread->key &&
                                              tick->time - thread->java_stack_time <= tick->cpu_interval));
    wall->standings->data[slot] = mark == TICK_DROPPED || is_in_java(thread) ? NEEDS_A_LOOK : mark;
}

bool wall_clock_tick(WallClock *wall, const Tick *tick)
{
    move_to(wall, tick->time);
    bool counts = wall->last_tick != wall->now && tick->first_slot == 0;
    wall->ticks += counts;
    wall->last_tick = counts ? wall->now : wall->last_tick;
    wall->next_tick_due = whole_milliseconds(wall->now + wall->interval * 3 / 2) + MILLISECOND;
    wall->lost_before = tick->time < wall->lost_before ? wall->lost_before : 0;
    uint32_t stride = CLAMP(tick->stride, 1, THREAD_SLOT_LIMIT), first = tick->first_slot % stride;
    uint32_t marked = MIN(tick->mark_count, (THREAD_SLOT_LIMIT - first + stride - 1) / stride);
    if (marked > 0)
        thread_at(wall, first + (marked - 1) * stride);
    const guint8 *standings = wall->standings->data;
    for (uint32_t slot = first, i = 0; slot < wall->threads->len; slot += stride, i++) {
        uint8_t mark = i < marked ? MIN(tick->marks[i], TICK_DROPPED) : TICK_ABSENT;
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
    for (uint32_t slot = 0; slot < wall->threads->len; slot++) {
        WallThread *thread = thread_at(wall, slot);
        stop_waiting(wall, thread);
        if (!thread->staying || thread->stay.since == wall->now)
            continue;
        end_stay(wall, thread);
        begin_stay(wall, thread, true);
    }
}

void wall_clock_set_interval(WallClock *wall, int64_t time, int64_t interval)
{
    if ((interval > 0) != (wall->interval > 0)) {
        wall_clock_flush(wall, time);
        wall->unseen_since = interval ? wall->now : 0;
        for (uint32_t slot = 0; slot < wall->threads->len; slot++) {
            thread_at(wall, slot)->staying = false;
            wall->standings->data[slot] = NEEDS_A_LOOK;
        }
    }
    wall->interval = interval;
}

void wall_clock_give_up_waiting(WallClock *wall, int64_t before)
{
    bool awaited = false;
    for (uint32_t slot = 0; wall->awaited && slot < wall->threads->len; slot++) {
        WallThread *thread = thread_at(wall, slot);
        if (thread->awaiting && g_array_index(thread->awaiting, Stay, 0).since < before)
            stop_waiting(wall, thread);
        awaited = awaited || thread->awaiting || thread->awaits_stack;
    }
    wall->awaited = awaited;
}

uint32_t wall_clock_slot_count(const WallClock *wall)
{
    return wall->threads->len;
}

bool wall_clock_awaits_stacks(const WallClock *wall)
{
    for (uint32_t slot = 0; slot < wall->threads->len; slot++)
        if (thread_at(wall, slot)->awaits_stack)
            return true;
    return false;
}

SampleSet *wall_clock_snapshot(const WallClock *wall, const SampleSet *others, const LockWaits *waits)
{
    Tally sum = { 0 };
    tally_add_set(&sum, others);
    for (uint32_t slot = 0; slot < wall->threads->len; slot++) {
        const WallThread *thread = thread_at(wall, slot);
        Place place = thread->told.stack ? thread->told : java_place_of(wall, thread);
        LabelSet own = place.labels ? place.labels : thread->told.labels;
        LabelSet waiting = thread->told.stack ? lock_waits_describe(waits, &place.ids, own) : stack_hold(own);
        LabelSet labels = label_set_join(waiting, open_span_endpoint(place.span));
        stack_release(waiting);
        if (thread->mark == TICK_AS_TOLD)
            tally_add(&sum, &(Sample){ place.stack, labels, EVENT_THREADS, 1, 1, .taken = 1 });
        else if (thread->mark == TICK_DROPPED)
            tally_add(&sum, &(Sample){ wall->dropped, NO_LABELS, EVENT_THREADS, 1, 1 });
        stack_release(labels);
    }
    return tally_take(&sum);
}
