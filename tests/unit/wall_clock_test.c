/* One thread's wall time, through a recording, whatever the ticks and the readers do. */
#include "agent/protocol.h"
#include "base/clock.h"
#include "session/wall_clock.h"
#include "store/cutting.h"
#include "store/recording.h"

#define START HOUR
#define INTERVAL (100 * MILLISECOND)
#define LENGTH (20 * SECOND)

enum { KEY = 1 << 16 };

static const SampleIds thread_ids = { .thread = 42 };
static const uint8_t present[] = { TICK_AS_TOLD };

static void add_to_recording(void *recording, int64_t since, int64_t time, const Sample *sample, const SampleIds *ids,
                             G_GNUC_UNUSED OpenSpan *span)
{
    recording_add(recording, since, time, sample, ids);
}

static void tick(WallClock *wall, Recording *recording, int64_t time)
{
    if (wall_clock_tick(wall, &(Tick){ time, 10 * MILLISECOND, present, 1 }))
        recording_add_tick(recording, time);
}

typedef void Scenario(WallClock *wall, Recording *recording, StackId stack, guint32 seed);

static Window *record(Scenario *scenario, guint32 seed)
{
    static const int64_t periods[EVENT_LIMIT] = { [EVENT_WALL] = INTERVAL };
    Resource *resource = resource_create();
    Recording *recording = recording_create(resource, 0, 16 << 20);
    WallClock *wall = wall_clock_create(add_to_recording, recording);
    StackId stack = stack_of_mark(MARK_OTHER);
    recording_open_window(recording, START, EVENT_BIT(EVENT_WALL));
    wall_clock_set_interval(wall, START, INTERVAL);
    scenario(wall, recording, stack, seed);
    wall_clock_flush(wall, START + LENGTH);
    recording_advance(recording, START + LENGTH, (ActiveRates){ EVENT_BIT(EVENT_WALL), periods, 0 });
    Window *window = recording_copy_open_window(recording);
    stack_release(stack);
    wall_clock_destroy(wall);
    recording_destroy(recording);
    resource_release(resource);
    return window;
}

static int64_t weight_between(Window *window, int64_t from, int64_t to, const Frame *leaf)
{
    g_autoptr(Window) part = window_cut(window, START + from, START + to);
    int64_t weight = 0;
    for (size_t i = 0; i < part->samples->length; i++)
        weight += !leaf || stack_leaf(part->samples->samples[i].stack) == leaf ? part->samples->samples[i].weight : 0;
    return weight;
}

static void move_at_random(WallClock *wall, Recording *recording, StackId stack, guint32 seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    wall_clock_note_place(wall, KEY, START + MILLISECOND, (Place){ stack, .ids = thread_ids });
    tick(wall, recording, START + MILLISECOND);
    for (int64_t time = START + MILLISECOND; (time += g_rand_int_range(random, 1, INTERVAL)) < START + LENGTH;) {
        int what = g_rand_int_range(random, 0, 5);
        if (what < 2)
            wall_clock_note_place(wall, KEY, time, (Place){ what ? stack : NO_STACK, .ids = thread_ids });
        if (what < 3)
            tick(wall, recording, time);
        else if (what == 3)
            wall_clock_note_java_stack(wall, KEY, time, (Place){ stack });
        else
            wall_clock_flush(wall, time);
    }
}

static void test_every_range_has_exactly_its_length(void)
{
    for (guint32 seed = 0; seed < 50; seed++) {
        g_autoptr(Window) window = record(move_at_random, seed);
        g_assert_cmpint(weight_between(window, 0, LENGTH, NULL), ==, LENGTH);
        for (int64_t from = 0; from < LENGTH - SECOND; from += 137 * MILLISECOND)
            g_assert_cmpint(weight_between(window, from, from + 43 * MILLISECOND, NULL), ==, 43 * MILLISECOND);
    }
}

static void stay_parked(WallClock *wall, Recording *recording, StackId stack, guint32 is_read)
{
    wall_clock_note_place(wall, KEY, START, (Place){ stack, .ids = thread_ids });
    for (int64_t time = START; time < START + LENGTH; time += INTERVAL) {
        tick(wall, recording, time);
        if (is_read)
            wall_clock_flush(wall, time + INTERVAL / 3);
    }
}

static void test_readers_leave_no_trace(void)
{
    g_autoptr(Window) unread = record(stay_parked, false);
    g_autoptr(Window) read = record(stay_parked, true);
    g_assert_cmpuint(read->timed->length, ==, unread->timed->length);
    g_assert_cmpuint(read->samples->samples[0].taken, ==, LENGTH / INTERVAL);
    g_assert_cmpfloat(read->samples->samples[0].variance, ==, unread->samples->samples[0].variance);
}

static void miss_ticks(WallClock *wall, Recording *recording, StackId stack, guint32 were_dropped)
{
    wall_clock_note_place(wall, KEY, START, (Place){ stack, .ids = thread_ids });
    tick(wall, recording, START);
    if (were_dropped)
        wall_clock_note_loss(wall, START + 5 * SECOND);
    for (int64_t time = START + 5 * SECOND; time < START + LENGTH; time += INTERVAL)
        tick(wall, recording, time);
}

static void test_the_time_of_lost_ticks_is_dropped_and_that_of_late_ones_is_not(void)
{
    g_autoptr(Window) late = record(miss_ticks, false);
    g_autoptr(Window) lost = record(miss_ticks, true);
    g_assert_cmpint(weight_between(late, 0, LENGTH, frame_mark(MARK_OTHER)), ==, LENGTH);
    g_assert_cmpint(weight_between(lost, 0, LENGTH, NULL), ==, LENGTH);
    g_assert_cmpint(weight_between(lost, 2 * INTERVAL, LENGTH, frame_mark(MARK_DROPPED)), ==,
                    5 * SECOND - 2 * INTERVAL);
}

int main(int count, char **arguments)
{
    g_test_init(&count, &arguments, NULL);
    g_test_add_func("/wall-clock/ranges", test_every_range_has_exactly_its_length);
    g_test_add_func("/wall-clock/readers", test_readers_leave_no_trace);
    g_test_add_func("/wall-clock/lost-ticks", test_the_time_of_lost_ticks_is_dropped_and_that_of_late_ones_is_not);
    return g_test_run();
}
