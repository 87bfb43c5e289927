/* The checks on windows that are made up, so that each threshold is met from both sides. */
#include "findings/findings.h"
#include "model/activity.h"

#define START (1000 * HOUR)
#define WINDOW (10 * SECOND)
#define MIB (INT64_C(1) << 20)

enum { WINDOWS = 30 };

/* The names have the leaf first. One that begins with a star is a class, and a dash is [no holder]. */
static StackId stack_of(const char *names)
{
    g_auto(GStrv) list = g_strsplit(names, " ", -1);
    g_autoptr(GPtrArray) frames = g_ptr_array_new_with_free_func(frame_release_element);
    for (char **name = list; *name; name++)
        g_ptr_array_add(frames, **name == '*'   ? frame_intern(*name + 1, "", 0, FRAME_CLASS)
                                : **name == '-' ? frame_hold(frame_mark(MARK_NO_HOLDER))
                                                : frame_intern(*name, "A.java", 7, FRAME_COMPILED));
    return stack_intern((Frame *const *)frames->pdata, frames->len);
}

static SampleSet *set_of(Event event, const char *names, int64_t weight, float variance)
{
    Tally tally = { 0 };
    Sample sample = { stack_of(names), NO_LABELS, (uint8_t)event, 1, weight, 1, variance };
    tally_add(&tally, &sample);
    stack_release(sample.stack);
    return tally_take(&tally);
}

typedef void Filler(Window *window, int64_t position, int64_t amount);

static GArray *examine(Filler *fill, int64_t amount)
{
    g_autoptr(Resource) resource = resource_create();
    g_autoptr(GPtrArray) windows = window_list_create();
    for (int i = 0; i < WINDOWS; i++) {
        Window *window = window_create(resource, START + i * WINDOW);
        window->end += WINDOW;
        for (Event event = 0; event < EVENT_LIMIT; event++)
            window->sampled[event] = WINDOW;
        memory_course_extend(&window->memory,
                             &(MemoryAccount){ window->start, { 100 * MIB }, .heap_limit = 1000 * MIB }, 1);
        fill(window, i, amount);
        g_ptr_array_add(windows, window);
    }
    GArray *findings = findings_create();
    findings_add(findings, windows, resource, EXIT_UNKNOWN);
    return findings;
}

static void expect_none(Filler *fill, int64_t amount)
{
    g_autoptr(GArray) findings = examine(fill, amount);
    g_assert_cmpuint(findings->len, ==, 0);
}

static void expect(Filler *fill, int64_t amount, FindingKind kind, const char *message)
{
    g_autoptr(GArray) findings = examine(fill, amount);
    g_assert_cmpuint(findings->len, ==, 1);
    g_assert_cmpint(g_array_index(findings, Finding, 0).kind, ==, kind);
    g_assert_cmpstr(g_array_index(findings, Finding, 0).message, ==, message);
}

static void wait_for_two_windows(Window *window, int64_t position, int64_t tenths_of_threads)
{
    if (position == 10 || position == 11)
        window->samples = set_of(EVENT_HOLDERS, "*Cart java.lang.Thread.sleep org.apache.Http.get a.Job.sync a.Job.run",
                                 tenths_of_threads * WINDOW / 10, 0);
}

/* Each has 50 samples of 1 s, which is a margin of 1.96 * sqrt(0.25 / 100). */
static void wait_for_two_holders(Window *window, int64_t position, int64_t samples)
{
    if (position == 10 || position == 11)
        window->samples = set_of(EVENT_HOLDERS, position == 10 ? "*Cart a.Job.sync" : "*Cart a.Job.copy",
                                 (samples + (position == 10)) * SECOND, (float)samples * SECOND * SECOND);
}

static void wait_with_no_holder(Window *window, int64_t position, int64_t held_seconds)
{
    if (position == 10 || position == 11)
        window->samples = set_of(EVENT_HOLDERS, "*Cart -", (1000 - held_seconds) * SECOND / 2, 0);
    if (position == 12)
        window->samples = set_of(EVENT_HOLDERS, "*Cart a.Job.sync", held_seconds * SECOND, 0);
}

static void test_a_lock_that_is_mostly_unheld_blames_no_brief_holder(void)
{
    expect(wait_with_no_holder, 15, FINDING_LOCK_CONTENTION,
           "For 30s, 33.3 threads on average waited for a Cart; for 98% of that time readers shared it, or its next "
           "holder was waking up.");
    expect(wait_with_no_holder, 300, FINDING_LOCK_CONTENTION,
           "For 30s, 33.3 threads on average waited for a Cart; for 30% of that time its holder was in a.Job.sync "
           "(A.java:7); for 70% of that time readers shared it, or its next holder was waking up.");
}

static void test_a_share_has_its_margin(void)
{
    expect(wait_for_two_holders, 50, FINDING_LOCK_CONTENTION,
           "For 20s, 5.0 threads on average waited for a Cart; for 50 ± 10% of that time its holder was in a.Job.sync "
           "(A.java:7); for 50 ± 10% in a.Job.copy (A.java:7).");
}

static void test_calm_does_not_hide_an_incident_and_a_blip_is_none(void)
{
    expect_none(wait_for_two_windows, 14);
    expect(wait_for_two_windows, 16, FINDING_LOCK_CONTENTION,
           "For 20s, 1.6 threads on average waited for a Cart; for 100% of that time its holder was in a.Job.sync "
           "(A.java:7), under a.Job.run.");
}

static void hold(Window *window, int64_t bytes, float variance)
{
    window->snapshots[EVENT_LIVE] = set_of(EVENT_LIVE, "*byte[] a.Sessions.add", bytes, variance);
}

static void leak_lately(Window *window, int64_t position, int64_t mebibytes)
{
    hold(window, (10 + MAX(position - 20, 0) * mebibytes) * MIB, 0);
}

static void leak_with_few_samples(Window *window, int64_t position, int64_t mebibytes)
{
    hold(window, position * mebibytes * MIB, 1e16F);
}

static void fill_a_cache(Window *window, int64_t position, int64_t mebibytes)
{
    hold(window, MIN(position, 12) * mebibytes * MIB, 0);
}

static void promote_garbage(Window *window, int64_t position, int64_t mebibytes)
{
    hold(window, position % 3 * mebibytes * MIB, 0);
}

static void jump(Window *window, int64_t position, int64_t mebibytes)
{
    hold(window, (position > 26) * mebibytes * MIB, 0);
}

static void test_only_steady_growth_is_a_leak(void)
{
    expect(leak_lately, 20, FINDING_HEAP_LEAK,
           "For 100s, the live heap from one method grew steadily, from 10MiB to 190MiB; it is allocated in "
           "a.Sessions.add (A.java:7), as byte[].");
    expect_none(leak_lately, 4);
    expect_none(leak_with_few_samples, 10);
    expect_none(fill_a_cache, 20);
    expect_none(promote_garbage, 200);
    expect_none(jump, 400);
}

static void add_pause(Window *window, JvmEventKind kind, const char *cause, int64_t after, int64_t duration)
{
    JvmEvent event = { kind, label_set_with(NO_LABELS, LABEL_CAUSE, cause), window->start + after, duration };
    jvm_events_add(&window->jvm_events, &event);
    stack_release(event.labels);
}

static void pause_once(Window *window, int64_t position, int64_t milliseconds)
{
    if (position == 3)
        add_pause(window, JVM_EVENT_GC, "Allocation Failure", 0, milliseconds * MILLISECOND);
}

/* More than a list holds. */
static void pause_often(Window *window, G_GNUC_UNUSED int64_t position, int64_t microseconds)
{
    for (int i = 0; i < 5000; i++)
        add_pause(window, JVM_EVENT_GC, "Allocation Failure", i * (2 * MILLISECOND), microseconds * 1000);
}

static void test_pauses_count_by_length_and_by_share(void)
{
    expect_none(pause_once, 399);
    expect(pause_once, 400, FINDING_GC_PAUSES, "All threads stood still for 400ms in a GC pause (Allocation Failure).");
    expect_none(pause_often, 300);
    expect(pause_often, 400, FINDING_GC_PAUSES, "For 300s, GC pauses took 20% of the time.");
}

static void near_limit(Window *window, int64_t position, int64_t mebibytes)
{
    MemoryAccount account = { window->start + SECOND,
                              { [REGION_MALLOC] = position == 20 ? mebibytes * MIB : 0 },
                              .limit = 1000 * MIB };
    memory_course_extend(&window->memory, &account, 1);
}

static void test_the_memory_limit(void)
{
    expect_none(near_limit, 899);
    expect(near_limit, 900, FINDING_NEAR_MEMORY_LIMIT,
           "The JVM has reached 900MiB, 90% of its container's limit of 1000MiB; malloc grew most, by 900MiB.");
}

static Activity activity(const char *state, const char *endpoint, const char *wait, int callers, const char *bottom)
{
    g_autoptr(GString) names = g_string_new(wait);
    for (int i = 0; i < callers; i++)
        g_string_append(names, " some.Framework.call");
    g_string_append_printf(names, " %s", bottom);
    StackId stack = stack_of(names->str);
    LabelSet labels =
        label_set_of((const char *[LABEL_LIMIT]){ [LABEL_THREAD_STATE] = state, [LABEL_ENDPOINT] = endpoint });
    Activity result = activity_of(stack, labels);
    stack_release(labels);
    stack_release(stack);
    return result;
}

#define THREAD "java.lang.Thread.run"
#define TASK "java.util.concurrent.ThreadPoolExecutor.runWorker"
#define QUEUE "java.util.concurrent.locks.AbstractQueuedSynchronizer$ConditionObject.await"

static void test_idle_is_waiting_for_work(void)
{
    g_assert_cmpint(activity("waiting", NULL, QUEUE, 6, THREAD), ==, ACTIVITY_IDLE);
    g_assert_cmpint(activity("waiting", NULL, QUEUE, 6, TASK), ==, ACTIVITY_WORK);
    g_assert_cmpint(activity("waiting", NULL, QUEUE, 2, TASK), ==, ACTIVITY_IDLE);
    g_assert_cmpint(activity("waiting", "GET /", QUEUE, 2, TASK), ==, ACTIVITY_AWAITS_POOL);
    g_assert_cmpint(activity("waiting", NULL, QUEUE, 50, THREAD), ==, ACTIVITY_AWAITS_POOL);
    g_assert_cmpint(activity("native", NULL, "sun.nio.ch.SelectorImpl.select", 12, THREAD), ==, ACTIVITY_IDLE);
    g_assert_cmpint(activity("native", NULL, "sun.nio.ch.Net.poll", 1, THREAD), ==, ACTIVITY_WORK);
    g_assert_cmpint(activity("waiting", NULL, "java.util.concurrent.locks.ReentrantLock.lock", 1, THREAD), ==,
                    ACTIVITY_WORK);
    g_assert_cmpint(activity("waiting", NULL, "java.lang.Thread.sleep", 2, THREAD), ==, ACTIVITY_IDLE);
    g_assert_cmpint(activity("waiting", NULL, "java.lang.Thread.sleep", 5, THREAD), ==, ACTIVITY_WORK);
    g_assert_cmpint(activity("blocked", NULL, "java.lang.Object.wait", 0, THREAD), ==, ACTIVITY_WORK);
}

int main(int count, char **arguments)
{
    g_test_init(&count, &arguments, NULL);
    g_test_add_func("/findings/stretch", test_calm_does_not_hide_an_incident_and_a_blip_is_none);
    g_test_add_func("/findings/leaks", test_only_steady_growth_is_a_leak);
    g_test_add_func("/findings/pauses", test_pauses_count_by_length_and_by_share);
    g_test_add_func("/findings/limit", test_the_memory_limit);
    g_test_add_func("/findings/idle", test_idle_is_waiting_for_work);
    g_test_add_func("/findings/no-holder", test_a_lock_that_is_mostly_unheld_blames_no_brief_holder);
    g_test_add_func("/findings/margin", test_a_share_has_its_margin);
    return g_test_run();
}
