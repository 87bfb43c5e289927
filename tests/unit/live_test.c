/* The agent's live heap in a made-up JVM, whose collections fall where a test wants them. */
#include "agent/frame_buffer.h"
#include "agent/jvm_worker.h"
#include "agent/live.h"
#include "agent/system.h"

#include <glib.h>

enum { OBJECT_LIMIT = 16 };

/* A weak reference is the object's own address. */
typedef struct {
    bool reachable, collected, collects_when_looked_at;
} Object;

static Object heap[OBJECT_LIMIT];
static int object_count;
static uint64_t simulated_now = SECOND;
static struct {
    LiveObjectsRecord record;
    LiveObject objects[OBJECT_LIMIT];
    size_t count;
} last_report;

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

void jvm_worker_wake(void)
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

static void collect(void)
{
    for (int i = 0; i < object_count; i++)
        heap[i].collected = !heap[i].reachable;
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

static jboolean is_same_as_null(G_GNUC_UNUSED JNIEnv *jni, jobject reference, G_GNUC_UNUSED jobject null)
{
    Object *object = (Object *)reference;
    if (object->collects_when_looked_at)
        collect();
    object->collects_when_looked_at = false;
    return object->collected;
}

static void test_a_collection_within_a_sweep_brings_about_the_next(void)
{
    static const struct JNINativeInterface_ functions = { .NewByteArray = new_garbage,
                                                          .NewWeakGlobalRef = new_reference,
                                                          .DeleteLocalRef = delete_reference,
                                                          .DeleteWeakGlobalRef = delete_reference,
                                                          .IsSameObject = is_same_as_null };
    JNIEnv jni = &functions;
    uint64_t random = 0;
    live_switch(&jni, true);
    Object *kept = allocate(true), *dropped = allocate(true);
    uint64_t kept_id = live_track(&jni, (jobject)kept, 1, 100, &random);
    live_track(&jni, (jobject)dropped, 1, 100, &random);
    live_maintain(&jni);
    collect();

    /* A sweep goes from the newest to the oldest, so this one has passed the garbage by then. */
    dropped->reachable = false;
    kept->collects_when_looked_at = true;
    live_maintain(&jni);
    g_assert_cmpuint(last_report.count, ==, 2);

    simulated_now += SECOND;
    live_maintain(&jni);
    g_assert_cmpuint(last_report.count, ==, 1);
    g_assert_cmpuint(last_report.objects[0].id, ==, kept_id);
    g_assert_cmpuint(last_report.record.collected_id, >, kept_id);
    live_switch(&jni, false);
}

int main(int count, char **arguments)
{
    g_test_init(&count, &arguments, NULL);
    g_test_add_func("/live/collection-within-a-sweep", test_a_collection_within_a_sweep_brings_about_the_next);
    return g_test_run();
}
