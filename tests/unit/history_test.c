/* Days of history on a simulated clock. */
#include "base/clock.h"
#include "model/profile.h"
#include "model/request_counts.h"
#include "store/history.h"
#include "store/merging.h"
#include "store/recording.h"

#define START (1000 * HOUR)
#define WINDOW (10 * SECOND)
#define KEEPING (6 * HOUR)

enum { DEPTH = 40, SHARED_DEPTH = 30, NAMES = 50, HOT_SHARE = 4 };

typedef struct {
    Resource *resource;
    Recording *recording;
    History *history;
    GRand *random;
    Frame *frames[NAMES];
    int64_t now;
    int slow_requests; /* in each window */
} World;

static World create_world(size_t memory)
{
    World world = { resource_create(), .history = history_create(KEEPING, memory), g_rand_new_with_seed(1),
                    .now = START };
    world.recording = recording_create(world.resource, 0, 0);
    for (int i = 0; i < NAMES; i++) {
        g_autofree char *name = g_strdup_printf("method%d", i);
        world.frames[i] = frame_intern(name, "", 1, FRAME_COMPILED);
    }
    return world;
}

static void destroy_world(World *world)
{
    history_destroy(world->history);
    recording_destroy(world->recording);
    resource_release(world->resource);
    g_rand_free(world->random);
    for (int i = 0; i < NAMES; i++)
        frame_release(world->frames[i]);
}

/* The hot stack is always the same, and the others hardly ever. */
static Sample make_sample(World *world, Event event, bool hot)
{
    Frame *frames[DEPTH];
    for (int i = 0; i < DEPTH; i++)
        frames[i] = world->frames[hot || i >= DEPTH - SHARED_DEPTH ? i : g_rand_int_range(world->random, 1, NAMES)];
    return (Sample){ stack_intern(frames, DEPTH), label_set_with(NO_LABELS, LABEL_THREAD_NAME, "worker-1"),
                     (uint8_t)event, 1, MILLISECOND };
}

/* Their durations are 1 s, 2 s and so on, and each has stacks of its own. */
static void add_slow_requests(World *world)
{
    for (int i = 1; i <= world->slow_requests; i++) {
        Tally tally = { 0 };
        Sample wait = make_sample(world, EVENT_WALL, false);
        wait.weight = i * SECOND;
        tally_add(&tally, &wait);
        Sample count = request_counts_sample(wait.labels, latency_class((uint64_t)wait.weight), 1);
        recording_add(world->recording, world->now, world->now, &count, NULL);
        g_autoptr(SlowRequest) request = slow_request_create(
            &(SlowRequest){ { 0 }, 1, world->now - wait.weight, wait.weight, wait.labels, tally_take(&tally) });
        recording_add_slow_request(world->recording, request);
        stack_release(wait.stack);
        stack_release(count.stack);
    }
}

static void record_window(World *world, int64_t length, int samples)
{
    static const int64_t periods[EVENT_LIMIT] = { 1, 1, 1, 1, 1, 1 };
    recording_open_window(world->recording, world->now, ~(EventSet)0);
    add_slow_requests(world);
    Tally heap = { 0 };
    for (int i = 0; i <= samples; i++) {
        Sample sample = make_sample(world, i < samples ? EVENT_CPU : EVENT_LIVE, i % HOT_SHARE == 0);
        int64_t time = world->now + length * i / samples;
        if (i < samples)
            recording_add(world->recording, time, time, &sample, NULL);
        else
            tally_add(&heap, &sample);
        stack_release(sample.stack);
        stack_release(sample.labels);
    }
    g_autoptr(SampleSet) snapshot = tally_take(&heap);
    recording_set_snapshot(world->recording, EVENT_LIVE, snapshot);
    recording_advance(world->recording, world->now += length, (ActiveRates){ ~(EventSet)0, periods, 0 });
    window_release(recording_close_window(world->recording, world->history));
}

static void live_through_window(World *world, int64_t length, int samples)
{
    record_window(world, length, samples);
    history_trim(world->history, world->now);
}

static void test_six_hours_of_ever_new_stacks_fit_with_true_totals(void)
{
    enum { MEMORY = 4 << 20, SAMPLES = 100 };
    World world = create_world(MEMORY);
    while (world.now < START + KEEPING + HOUR) {
        live_through_window(&world, WINDOW, SAMPLES);
        g_assert_cmpfloat(history_usage(world.history), <=, 1);
    }
    g_autoptr(GPtrArray) windows = history_select(world.history, INT64_MIN, INT64_MAX);
    g_assert_cmpint(((Window *)windows->pdata[0])->start, <=, world.now - KEEPING);
    for (guint i = 0; i < windows->len; i++) {
        const Window *window = windows->pdata[i];
        Total totals[EVENT_LIMIT];
        window_totals(window, totals);
        g_assert_cmpint(totals[EVENT_CPU].weight, ==, (window->end - window->start) / WINDOW * SAMPLES * MILLISECOND);
        int64_t hot = 0;
        for (size_t row = 0; row < window->samples->length; row++)
            if (stack_leaf(window->samples->samples[row].stack) == world.frames[0])
                hot += window->samples->samples[row].weight;
        g_assert_cmpint(hot * HOT_SHARE, ==, totals[EVENT_CPU].weight);
    }
    destroy_world(&world);
}

/* Returns how many an hour has kept. */
static int64_t live_with_slow_requests(int in_each_window)
{
    World world = create_world(4 << 20);
    world.slow_requests = in_each_window;
    recording_destroy(world.recording);
    world.recording = recording_create(world.resource, 0, 4 << 20);
    while (world.now < START + HOUR) {
        live_through_window(&world, WINDOW, 400);
        g_assert_cmpfloat(history_usage(world.history), <=, 1);
    }
    g_autoptr(GPtrArray) windows = history_select(world.history, INT64_MIN, INT64_MAX);
    g_assert_cmpint(((Window *)windows->pdata[0])->start, ==, START);
    g_assert_cmpint(((Window *)windows->pdata[0])->detail, ==, DETAIL_THINNED);
    int64_t kept = 0;
    for (guint i = 0; i < windows->len; i++) {
        const Window *window = windows->pdata[i];
        int64_t merged = (window->end - window->start) / WINDOW, complete = 0;
        Total totals[EVENT_LIMIT];
        window_totals(window, totals);
        g_assert_cmpint(totals[EVENT_SPANS].count, ==, merged * in_each_window);
        for (guint n = 0; n < slow_requests_count(&window->slow); n++, kept++) {
            const SlowRequest *request = slow_requests_at(&window->slow, n);
            g_assert_cmpint(request->samples->samples[0].weight, ==, request->duration);
            complete += request->duration >= window->slow.complete_from;
        }
        int64_t left_out = MAX(window->slow.complete_from - 1, 0) / SECOND;
        g_assert_cmpint(complete, ==, merged * (in_each_window - left_out));
    }
    g_clear_pointer(&windows, g_ptr_array_unref);
    destroy_world(&world);
    return kept;
}

static void test_slow_requests_outlast_other_detail_and_the_slowest_go_last(void)
{
    g_assert_cmpint(live_with_slow_requests(2), ==, 2 * HOUR / WINDOW);
    g_assert_cmpint(live_with_slow_requests(100), >, 2 * HOUR / WINDOW);
}

static void test_each_hour_of_a_week_keeps_its_live_heap(void)
{
    World world = create_world(16 << 20);
    while (world.now < START + 9 * 24 * HOUR)
        live_through_window(&world, 10 * MINUTE, 4);
    g_autoptr(GPtrArray) heaps = history_select_old_heaps(world.history, INT64_MIN, INT64_MAX);
    int64_t expected = world.now - 7 * 24 * HOUR;
    for (guint i = 0; i < heaps->len; i++, expected += HOUR) {
        const Window *heap = heaps->pdata[i];
        g_assert_cmpint(heap->end, ==, expected);
        g_assert_cmpint(heap->snapshots[EVENT_LIVE]->samples[0].weight, ==, MILLISECOND);
    }
    g_assert_cmpint(expected, ==, world.now - KEEPING);
    destroy_world(&world);
}

static void test_what_a_reader_holds_evicts_nothing(void)
{
    World world = create_world(1 << 20);
    while (history_usage(world.history) < 0.9)
        live_through_window(&world, WINDOW, 20);
    double usage = history_usage(world.history);
    g_autoptr(GPtrArray) before = history_select(world.history, INT64_MIN, INT64_MAX);
    Profile *profile = profile_build(profile_type_find("cpu"), before, (ProfileOptions){ .shaping.annotate = true });
    g_assert_cmpuint(samples_memory(), >, 1 << 20);
    history_trim(world.history, world.now);
    g_autoptr(GPtrArray) after = history_select(world.history, INT64_MIN, INT64_MAX);
    g_assert_cmpuint(after->len, ==, before->len);
    for (guint i = 0; i < before->len; i++)
        g_assert_true(after->pdata[i] == before->pdata[i]);
    g_assert_cmpfloat(history_usage(world.history), ==, usage);
    profile_destroy(profile);
    destroy_world(&world);
}

static _Atomic int64_t recorded_until;

static void *close_windows(void *context)
{
    static const int64_t periods[EVENT_LIMIT] = { 1 };
    World *world = context;
    for (int i = 0; i < 20000; i++) {
        recording_open_window(world->recording, world->now, EVENT_BIT(EVENT_CPU));
        recording_advance(world->recording, world->now += MILLISECOND,
                          (ActiveRates){ EVENT_BIT(EVENT_CPU), periods, 0 });
        recorded_until = world->now;
        window_release(recording_close_window(world->recording, world->history));
    }
    recorded_until = INT64_MAX;
    return NULL;
}

static void test_a_window_is_always_open_or_in_history(void)
{
    World world = create_world(SIZE_MAX);
    GThread *writer = g_thread_new("writer", close_windows, &world);
    for (int64_t until; (until = recorded_until) != INT64_MAX;) {
        g_autoptr(Window) open = recording_copy_open_window(world.recording);
        g_autoptr(GPtrArray) closed = history_select(world.history, until - 1, until);
        g_assert_true(until == 0 || closed->len > 0 || (open && open->end >= until));
    }
    g_thread_join(writer);
    destroy_world(&world);
}

static int64_t cpu_weight(const GPtrArray *windows)
{
    int64_t weight = 0;
    for (guint i = 0; i < windows->len; i++) {
        Total totals[EVENT_LIMIT];
        window_totals(windows->pdata[i], totals);
        weight += totals[EVENT_CPU].weight;
    }
    return weight;
}

static _Atomic bool trimming;

static void *trim_as_if_later(void *history)
{
    while (trimming)
        history_trim(history, START + KEEPING);
    return NULL;
}

static void test_merging_beside_a_writer_and_a_reader_keeps_each_sample_once(void)
{
    enum { WINDOWS = 300, SAMPLES = 100 };
    World world = create_world(16 << 20);
    trimming = true;
    GThread *trimmer = g_thread_new("trimmer", trim_as_if_later, world.history);
    for (int64_t closed = 1; closed <= WINDOWS; closed++) {
        record_window(&world, WINDOW, SAMPLES);
        if (closed % 50 == 0)
            history_add_jvm_event(world.history, world.resource, &(JvmEvent){ JVM_EVENT_EXIT, .start = world.now });
        g_autoptr(GPtrArray) windows = history_select(world.history, INT64_MIN, INT64_MAX);
        g_assert_cmpint(cpu_weight(windows), ==, closed * SAMPLES * MILLISECOND);
    }
    trimming = false;
    g_thread_join(trimmer);
    destroy_world(&world);
}

static void test_a_merge_within_a_limit_keeps_the_total(void)
{
    enum { ROWS = 100 };
    World world = create_world(SIZE_MAX);
    for (int i = 0; i < 10; i++)
        record_window(&world, WINDOW, ROWS);
    g_autoptr(GPtrArray) windows = history_select(world.history, INT64_MIN, INT64_MAX);
    g_autoptr(GPtrArray) merged = window_list_create();
    g_ptr_array_add(merged, window_merge_within((Window *const *)windows->pdata, windows->len, ROWS));
    g_assert_cmpuint(((Window *)merged->pdata[0])->samples->length, <, 2 * ROWS);
    g_assert_cmpint(cpu_weight(merged), ==, cpu_weight(windows));
    destroy_world(&world);
}

int main(int count, char **arguments)
{
    g_test_init(&count, &arguments, NULL);
    g_test_add_func("/history/six-hours-fit", test_six_hours_of_ever_new_stacks_fit_with_true_totals);
    g_test_add_func("/history/a-week-of-heaps", test_each_hour_of_a_week_keeps_its_live_heap);
    g_test_add_func("/history/readers-evict-nothing", test_what_a_reader_holds_evicts_nothing);
    g_test_add_func("/history/open-or-stored", test_a_window_is_always_open_or_in_history);
    g_test_add_func("/history/merging-beside-others", test_merging_beside_a_writer_and_a_reader_keeps_each_sample_once);
    g_test_add_func("/history/merging-within-a-limit", test_a_merge_within_a_limit_keeps_the_total);
    g_test_add_func("/history/slow-requests", test_slow_requests_outlast_other_detail_and_the_slowest_go_last);
    return g_test_run();
}
