#include "base/attributes.h"
#include "base/clock.h"
#include "exporters/formats/formats.h"
#include "model/request_counts.h"
#include "store/cutting.h"
#include "store/merging.h"
#include "store/recording.h"
#include "store/window_codec.h"

#define START HOUR

static const SampleIds in_request = { 7, 900001, { UINT64_MAX, 5 }, 6 };

static void add_sample(Recording *recording, Event event, int64_t since, int64_t time, const char *leaf,
                       const SampleIds *ids)
{
    Frame *frames[] = { frame_intern_like((Frame){ leaf, "Cart.java", "(I)V", .line = 12, .kind = FRAME_INLINED }),
                        frame_intern("Shop.main", "Shop.java", 3, FRAME_INTERPRETED) };
    const char *labels[LABEL_LIMIT] = { [LABEL_THREAD_NAME] = "w\u00f6rker-1", [LABEL_THREAD_STATE] = "waiting" };
    Sample sample = {
        stack_intern(frames, 2), label_set_of(labels), (uint8_t)event, 1, time - since + MILLISECOND, 1, 5
    };
    if (event_is_snapshot(event)) {
        Tally tally = { 0 };
        tally_add(&tally, &sample);
        g_autoptr(SampleSet) set = tally_take(&tally);
        recording_set_snapshot(recording, event, set);
    } else {
        recording_add(recording, since, time, &sample, ids);
    }
    stack_release(sample.stack);
    stack_release(sample.labels);
    frame_release(frames[0]);
    frame_release(frames[1]);
}

static void add_slow_request(Recording *recording)
{
    LabelSet endpoint = label_set_with(NO_LABELS, LABEL_ENDPOINT, "GET /cart");
    Sample wait = { stack_of_mark(MARK_UNSAMPLED), endpoint, EVENT_WALL, 1, 3 * SECOND };
    Sample count = request_counts_sample(endpoint, latency_class(3 * SECOND), 1);
    Tally tally = { 0 };
    tally_add(&tally, &wait);
    recording_add(recording, START + SECOND, START + SECOND, &count, NULL);
    g_autoptr(SlowRequest) request = slow_request_create(
        &(SlowRequest){ { UINT64_MAX, 5 }, 6, START - 2 * SECOND, 3 * SECOND, endpoint, tally_take(&tally) });
    recording_add_slow_request(recording, request);
    stack_release(wait.stack);
    stack_release(count.stack);
}

static bool is_in_table(Event event)
{
    return event_types[event].key != NULL;
}

static Window *make_window(void)
{
    static const int64_t periods[EVENT_LIMIT] = { 10 * MILLISECOND, 100 * MILLISECOND, 1 << 19 };
    g_autoptr(Resource) resource = resource_create();
    *resource =
        (Resource){ g_strdup("42-ab"), g_strdup("Shop"), g_strdup("shop"), g_strdup("21"), 42, resource->attributes };
    attributes_set(resource->attributes, "service.version", "2");
    Recording *recording = recording_create(resource, 0, 1 << 20);
    History *history = history_create(HOUR, SIZE_MAX);
    recording_open_window(recording, START, events_where(is_in_table));
    add_sample(recording, EVENT_CPU, START + SECOND, START + SECOND, "Cart.add", &in_request);
    add_sample(recording, EVENT_CPU, START + 6 * SECOND, START + 6 * SECOND, "Cart.total", &(SampleIds){ 8 });
    recording_add_tick(recording, START + 2 * SECOND);
    add_sample(recording, EVENT_WALL, START + 2 * SECOND, START + 8 * SECOND, "Cart.wait", &in_request);
    add_sample(recording, EVENT_LIVE, START, START, "Cart.add", NULL);
    add_slow_request(recording);
    recording_advance(recording, START + 10 * SECOND, (ActiveRates){ ~(EventSet)0, periods, 0.25 });
    window_release(recording_close_window(recording, history));
    history_add_jvm_event(history, resource, &(JvmEvent){ JVM_EVENT_EXIT, .start = START + 11 * SECOND });
    g_autoptr(GPtrArray) windows = history_select(history, INT64_MIN, INT64_MAX);
    history_destroy(history);
    recording_destroy(recording);
    return window_hold(windows->pdata[0]);
}

static GBytes *report(Window *window, const char *type, int64_t from, int64_t to)
{
    g_autoptr(GPtrArray) windows = window_list_create();
    g_ptr_array_add(windows, window_cut(window, START + from, START + to));
    g_autoptr(Profile) profile =
        profile_build(profile_type_find(type), windows, (ProfileOptions){ .exact_labels = true });
    g_assert_cmpint(profile_total(profile, profile->shown_column), >, 0);
    g_autoptr(Body) body = body_create(NULL);
    pprof_encode(profile, &(RenderOptions){ 0 }, body);
    return body_finish(body).bytes;
}

static void test_a_decoded_window_is_the_same(void)
{
    g_autoptr(Window) window = make_window();
    g_autoptr(GBytes) bytes = window_encode(window);
    g_autoptr(Window) decoded = window_decode(bytes, NULL);
    g_assert_nonnull(decoded);
    g_autoptr(GBytes) again = window_encode(decoded);
    g_assert_true(g_bytes_equal(bytes, again));
    g_assert_cmpuint(slow_requests_count(&decoded->slow), ==, 1);
    const SlowRequest *slow = slow_requests_at(&decoded->slow, 0);
    g_assert_true(slow->trace[0] == UINT64_MAX && slow->span == 6 && slow->start == decoded->start - 2 * SECOND);
    g_assert_cmpstr(label_set_get(slow->endpoint, LABEL_ENDPOINT), ==, "GET /cart");
    g_assert_cmpint(slow->samples->samples[0].weight, ==, slow->duration);
    g_assert_true(resources_are_same(window->resource, decoded->resource));
    g_assert_cmpstr(attributes_get(decoded->resource->attributes, "service.version"), ==, "2");
    for (const char *const *type = (const char *const[]){ "cpu", "wall", "heap", NULL }; *type; type++) {
        g_autoptr(GBytes) before = report(window, *type, SECOND, 5 * SECOND);
        g_autoptr(GBytes) after = report(decoded, *type, SECOND, 5 * SECOND);
        g_assert_true(g_bytes_equal(before, after));
    }
}

static void test_ids_and_jvm_events_outlast_storing_cutting_and_merging(void)
{
    g_autoptr(Window) window = make_window();
    g_autoptr(GBytes) bytes = window_encode(window);
    g_autoptr(Window) decoded = window_decode(bytes, NULL);
    g_autoptr(Window) early = window_cut(decoded, START, START + 5 * SECOND);
    g_autoptr(Window) late = window_cut(decoded, START + 5 * SECOND, START + 10 * SECOND);
    int of_the_request = 0, others = 0;
    for (const TimedSample *entry = late->timed->list; entry < late->timed->list + late->timed->length; entry++) {
        SampleIds ids = timed_samples_ids(late->timed, entry);
        of_the_request += memcmp(&ids, &in_request, sizeof ids) == 0;
        others += ids.thread == 8 && ids.span == 0;
    }
    g_assert_true(of_the_request == 1 && others == 1);
    g_assert_null(early->jvm_events);
    g_autoptr(Window) merged = window_merge((Window *const[]){ early, late }, 2);
    g_assert_cmpuint(merged->jvm_events->len, ==, 1);
    g_assert_cmpint(g_array_index(merged->jvm_events, JvmEvent, 0).start, ==, START + 11 * SECOND);
}

static void test_damage_is_an_error_or_a_window_that_works(void)
{
    g_autoptr(Window) window = make_window();
    g_autoptr(GBytes) bytes = window_encode(window);
    size_t length = g_bytes_get_size(bytes), refused = 0;
    for (size_t bit = 0; bit < 8 * length; bit++) {
        uint8_t *copy = g_memdup2(g_bytes_get_data(bytes, NULL), length);
        copy[bit / 8] ^= (uint8_t)(1U << bit % 8);
        g_autoptr(GBytes) damaged = g_bytes_new_take(copy, length);
        g_autoptr(GError) error = NULL;
        g_autoptr(Window) decoded = window_decode(damaged, &error);
        g_assert_true(!decoded != !error);
        refused += !decoded;
        g_assert_true(!decoded || (decoded->buffer_usage >= 0 && decoded->buffer_usage <= 1));
        if (decoded && decoded->end > decoded->start + SECOND)
            window_release(window_cut(decoded, decoded->start + SECOND, INT64_MAX));
    }
    g_assert_cmpuint(refused, >, length);
}

int main(int count, char **arguments)
{
    g_test_init(&count, &arguments, NULL);
    g_test_add_func("/window-codec/same", test_a_decoded_window_is_the_same);
    g_test_add_func("/window-codec/ids-and-events", test_ids_and_jvm_events_outlast_storing_cutting_and_merging);
    g_test_add_func("/window-codec/damage", test_damage_is_an_error_or_a_window_that_works);
    return g_test_run();
}
