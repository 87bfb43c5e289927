/* Properties of the profile model, over random streams of samples. */
#include "base/clock.h"
#include "model/profile.h"
#include "store/history.h"
#include "store/recording.h"

enum { STREAMS = 20, DEPTH_LIMIT = 12, ALLOC_SPACE = 1, INUSE_SPACE = 3 };

static const int64_t periods[EVENT_LIMIT] = { 1, 1, 1, 1, 1, 1 };

static Sample random_sample(GRand *random, Event event)
{
    Frame *frames[DEPTH_LIMIT];
    int depth = g_rand_int_range(random, 1, DEPTH_LIMIT);
    for (int i = 0; i < depth; i++)
        frames[i] = frame_intern(g_rand_boolean(random) ? "a" : "b", "", 1, (FrameKind)g_rand_int_range(random, 0, 2));
    g_autofree char *thread = g_strdup_printf("pool-%d", g_rand_int_range(random, 0, 3));
    Sample sample = { stack_intern(frames, (size_t)depth), label_set_with(NO_LABELS, LABEL_THREAD_NAME, thread),
                      (uint8_t)event, 1, g_rand_int_range(random, 1, 1000) };
    for (int i = 0; i < depth; i++)
        frame_release(frames[i]);
    return sample;
}

static int64_t add_random(Recording *recording, GRand *random, int64_t time)
{
    Sample sample = random_sample(random, EVENT_ALLOC);
    recording_add(recording, time, time, &sample, NULL);
    recording_add_to_totals(recording, &sample);
    stack_release(sample.stack);
    stack_release(sample.labels);
    return sample.weight;
}

static int64_t set_random_snapshot(Recording *recording, GRand *random)
{
    Sample sample = random_sample(random, EVENT_LIVE);
    Tally tally = { 0 };
    tally_add(&tally, &sample);
    g_autoptr(SampleSet) set = tally_take(&tally);
    recording_set_snapshot(recording, EVENT_LIVE, set);
    stack_release(sample.stack);
    stack_release(sample.labels);
    return sample.weight;
}

static int64_t weight_of(Window *taken)
{
    g_autoptr(Window) window = taken;
    Total totals[EVENT_LIMIT];
    window_totals(window, totals);
    return totals[EVENT_ALLOC].weight;
}

typedef struct {
    int64_t all, tapped, last_snapshot, end;
} Expected;

static Expected record_stream(Recording *recording, History *history, GRand *random, int window_count)
{
    int64_t start = HOUR, open_window_start = start + g_rand_int_range(random, 0, 100) * SECOND,
            open_window_end = open_window_start + 25 * SECOND;
    Expected expected = { 0 };
    OpenWindow *open = NULL;
    for (int i = 0; i < window_count; i++, start += 10 * SECOND) {
        recording_open_window(recording, start, ~(EventSet)0);
        open = open ? open
                    : recording_open_reader_window(recording, &(RequestedRates){ .events = ~(EventSet)0 },
                                                   open_window_start, open_window_end);
        for (int64_t time = start; time < start + 10 * SECOND; time += g_rand_int_range(random, 1, 5) * SECOND) {
            int64_t weight = add_random(recording, random, time);
            expected.all += weight;
            expected.tapped += time >= open_window_start && time < open_window_end ? weight : 0;
        }
        expected.last_snapshot = set_random_snapshot(recording, random);
        recording_advance(recording, expected.end = start + 10 * SECOND, (ActiveRates){ ~(EventSet)0, periods, 0 });
        window_release(recording_close_window(recording, history));
        history_trim(history, expected.end);
    }
    g_assert_true(recording_reader_window_is_done(recording, open));
    g_assert_cmpint(weight_of(recording_close_reader_window(recording, open)), ==, expected.tapped);
    return expected;
}

static void check_stream(guint32 seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    Resource *resource = resource_create();
    Recording *recording = recording_create(resource, ~(EventSet)0, (size_t)g_rand_int_range(random, 0, 100000));
    History *history = history_create(24 * HOUR, SIZE_MAX);
    int window_count = g_rand_int_range(random, 500, 1000);
    Expected expected = record_stream(recording, history, random, window_count);
    g_assert_cmpint(weight_of(recording_copy_totals(recording)), ==, expected.all);

    g_autoptr(GPtrArray) windows = history_select(history, INT64_MIN, INT64_MAX);
    g_assert_cmpuint(windows->len, <, 66 + 61 + 17);
    for (guint i = 1; i < windows->len; i++)
        g_assert_cmpint(((Window *)windows->pdata[i - 1])->end, ==, ((Window *)windows->pdata[i])->start);
    ProfileOptions options = { g_rand_boolean(random), g_rand_boolean(random),
                               .shaping.max_depth = (uint32_t)g_rand_int_range(random, 0, 5) };
    g_autoptr(Profile) profile = profile_build(profile_type_find("allocs"), windows, options);
    g_assert_cmpint(profile_total(profile, ALLOC_SPACE), ==, expected.all);
    g_assert_cmpint(profile_total(profile, INUSE_SPACE), ==, expected.last_snapshot);
    g_assert_cmpint(profile->covered.duration, ==, (int64_t)window_count * 10 * SECOND);

    history_trim(history, expected.end + 25 * HOUR);
    g_assert_false(history_holds(history, resource));
    history_destroy(history);
    recording_destroy(recording);
    resource_release(resource);
}

static void test_no_view_loses_weight_or_memory(void)
{
    for (Mark mark = 0; mark < MARK_LIMIT; mark++)
        frame_mark(mark);
    size_t before = samples_memory();
    for (guint32 seed = 0; seed < STREAMS; seed++) {
        check_stream(seed);
        g_assert_cmpuint(samples_memory(), ==, before);
        g_assert_cmpuint(samples_kept_memory(), ==, 0);
    }
}

static void test_time_of_several_jvms_counts_once(void)
{
    g_autoptr(GPtrArray) windows = window_list_create();
    for (int64_t start = 0; start <= 5; start += 5) {
        Resource *resource = resource_create();
        Window *window = window_create(resource, start * SECOND);
        window->end += window->sampled[EVENT_ALLOC] = 10 * SECOND;
        g_ptr_array_add(windows, window);
        resource_release(resource);
    }
    g_autoptr(Profile) profile = profile_build(profile_type_find("allocs"), windows, (ProfileOptions){ 0 });
    g_assert_cmpint(profile->covered.duration, ==, 15 * SECOND);
}

int main(int count, char **arguments)
{
    g_test_init(&count, &arguments, NULL);
    g_test_add_func("/profile/no-view-loses-weight-or-memory", test_no_view_loses_weight_or_memory);
    g_test_add_func("/profile/time-of-several-jvms-counts-once", test_time_of_several_jvms_counts_once);
    return g_test_run();
}
