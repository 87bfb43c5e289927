/* The agent's live heap in a made-up JVM, whose collections fall where a test wants them. */
#include "agent/core/frame_buffer.h"
#include "agent/core/state.h"
#include "agent/core/system.h"
#include "agent/events/live.h"

#include <glib.h>

enum { OBJECT_LIMIT = 32 };

/* A weak reference is the object's own address. */
typedef struct {
    bool reachable, collected;
    int looks_until_collection;
} Object;

static Object heap[OBJECT_LIMIT];
static int object_count;
static uint64_t simulated_now = SECOND;
static struct {
    LiveObjectsRecord record;
    LiveObject objects[OBJECT_LIMIT];
    size_t count;
} last_report;

AgentState agent;
FrameBuffer frame_buffer = { .capacity = FRAME_BUFFER_MIN_BYTES };

void *frame_buffer_reserve_sigsafe(G_GNUC_UNUSED RecordType type, G_GNUC_UNUSED size_t fixed_bytes,
                                   size_t variable_bytes)
{
    last_report.count = variable_bytes / sizeof(LiveObject);
    return &last_report;
}

void frame_buffer_finish_sigsafe(G_GNUC_UNUSED void *record, G_GNUC_UNUSED CellState committed_or_skipped)
{
}

uint64_t now_sigsafe(void)
{
    return simulated_now;
}

uint64_t random_next_sigsafe(uint64_t *state)
{
    return ++*state;
}

static Object *allocate(bool reachable)
{
    g_assert_cmpint(object_count, <, OBJECT_LIMIT);
    heap[object_count].reachable = reachable;
    return &heap[object_count++];
}

static void collect_unannounced(void)
{
    for (int i = 0; i < object_count; i++)
        heap[i].collected = !heap[i].reachable;
}

static void collect(void)
{
    live_note_pause();
    collect_unannounced();
}

static jbyteArray new_garbage(G_GNUC_UNUSED JNIEnv *jni, G_GNUC_UNUSED jsize length)
{
    return (jbyteArray)allocate(false);
}

static jweak new_reference(G_GNUC_UNUSED JNIEnv *jni, jobject object)
{
    return object;
}

static void delete_reference(G_GNUC_UNUSED JNIEnv *jni, G_GNUC_UNUSED jobject reference)
{
}

static void clear_exception(G_GNUC_UNUSED JNIEnv *jni)
{
}

static jboolean is_same_as_null(G_GNUC_UNUSED JNIEnv *jni, jobject reference, G_GNUC_UNUSED jobject null)
{
    Object *object = (Object *)reference;
    if (--object->looks_until_collection == 0)
        collect();
    return object->collected;
}

static const struct JNINativeInterface_ functions = { .NewByteArray = new_garbage,
                                                      .NewWeakGlobalRef = new_reference,
                                                      .DeleteLocalRef = delete_reference,
                                                      .DeleteWeakGlobalRef = delete_reference,
                                                      .ExceptionClear = clear_exception,
                                                      .IsSameObject = is_same_as_null };
static JNIEnv jni = &functions;

static void start(void)
{
    live_switch(&jni, false);
    memset(heap, 0, sizeof heap);
    memset(&last_report, 0, sizeof last_report);
    object_count = 0;
    live_switch(&jni, true);
    live_maintain(&jni);
}

static Object *sample(bool reachable)
{
    uint64_t random = 0;
    Object *object = allocate(reachable);
    g_assert_cmpuint(live_track(&jni, (jobject)object, 1, 100, &random), >, 0);
    return object;
}

static size_t survivors_a_second_later(void)
{
    simulated_now += SECOND;
    live_maintain(&jni);
    size_t count = 0;
    for (size_t i = 0; i < last_report.count; i++)
        count += last_report.objects[i].id < last_report.record.collected_id;
    return count;
}

static void test_a_collection_within_a_sweep_brings_about_the_next(void)
{
    start();
    Object *dropped = sample(true), *kept = sample(true);
    collect();
    dropped->reachable = false;
    /* The second look is the sweep's, which has passed the older object by then. */
    kept->looks_until_collection = 2;
    g_assert_cmpuint(survivors_a_second_later(), ==, 2);
    g_assert_cmpuint(survivors_a_second_later(), ==, 1);
    g_assert_cmpuint(last_report.count, ==, 1);
}

static void test_collections_before_the_worker_wakes_see_all_that_is_older(void)
{
    start();
    for (int i = 0; i < 2; i++) {
        sample(true);
        if (i == 0)
            live_maintain(&jni);
        sample(true);
        collect();
    }
    sample(false);
    g_assert_cmpuint(survivors_a_second_later(), ==, 4);
    g_assert_cmpuint(last_report.count, ==, 5);
}

static void test_a_pause_that_collects_nothing_makes_no_survivor(void)
{
    start();
    sample(false);
    live_note_pause();
    g_assert_cmpuint(survivors_a_second_later(), ==, 0);
    g_assert_cmpuint(last_report.count, ==, 1);
}

static void test_a_collection_with_no_pause_is_noticed(void)
{
    start();
    sample(true);
    sample(true);
    live_maintain(&jni);
    collect_unannounced();
    sample(false);
    g_assert_cmpuint(survivors_a_second_later(), ==, 2);
}

int main(int count, char **arguments)
{
    g_test_init(&count, &arguments, NULL);
    g_test_add_func("/live/collection-within-a-sweep", test_a_collection_within_a_sweep_brings_about_the_next);
    g_test_add_func("/live/quick-collections", test_collections_before_the_worker_wakes_see_all_that_is_older);
    g_test_add_func("/live/idle-pause", test_a_pause_that_collects_nothing_makes_no_survivor);
    g_test_add_func("/live/unannounced-collection", test_a_collection_with_no_pause_is_noticed);
    return g_test_run();
}
