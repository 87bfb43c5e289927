#include "live.h"

#include "frame_buffer.h"
#include "jvm_worker.h"
#include "system.h"

#include <pthread.h>
#include <string.h>

enum {
    TABLE_LIMIT = 8192,
    INBOX_LIMIT = 4096,
    INBOX_STEP = 256,
    INBOX_FREE_RIDE = 2048,
    INBOX_WAKE = 1024,
    CANARY_LIMIT = 32
};
#define SWEEP_SPACING (500 * MILLISECOND)

typedef struct {
    jweak reference;
    LiveObject object;
    uint32_t level;
} Tracked;

/* An object that nobody refers to. Once it is gone, a collection has seen all that is older. The
 * JVM's GC events cannot tell that: concurrent collectors send one for every pause. */
typedef struct {
    jweak reference;
    uint64_t next_id;
} Canary;

static pthread_mutex_t inbox_mutex = PTHREAD_MUTEX_INITIALIZER;
static Tracked inbox[INBOX_LIMIT];
static _Atomic uint32_t inbox_count, admission_level;
static uint64_t last_id;
static JNIEnv *_Atomic worker; /* not NULL while tracking */

static Tracked table[TABLE_LIMIT + INBOX_LIMIT]; /* by rising id */
static uint32_t table_count, canary_count;
static Canary canaries[CANARY_LIMIT];
static uint64_t last_taken_id, collected_id, swept_at, random_state;
static bool report_owed;
static _Atomic bool worker_dozes;

bool live_is_own_allocation(JNIEnv *jni)
{
    return jni == worker;
}

uint64_t live_track(JNIEnv *jni, jobject object, uint64_t count, uint64_t weight, uint64_t *random)
{
    /* Admission halves step by step as the inbox fills, so that it never overflows. */
    uint32_t waiting = inbox_count, level = admission_level;
    if (waiting > INBOX_FREE_RIDE)
        level += (waiting - INBOX_FREE_RIDE) / INBOX_STEP;
    if (!worker || random_next_sigsafe(random) % ((uint64_t)1 << level) != 0)
        return 0;
    jweak reference = (*jni)->NewWeakGlobalRef(jni, object);
    if (!reference) {
        (*jni)->ExceptionClear(jni);
        return 0;
    }
    uint64_t id = 0;
    bool wake = false;
    pthread_mutex_lock(&inbox_mutex);
    if (worker && inbox_count < INBOX_LIMIT) {
        id = ++last_id;
        inbox[inbox_count++] = (Tracked){ reference, { id, count << level, weight << level }, level };
        wake = inbox_count == INBOX_WAKE || atomic_exchange(&worker_dozes, false);
    }
    pthread_mutex_unlock(&inbox_mutex);
    if (wake)
        jvm_worker_wake();
    if (!id)
        (*jni)->DeleteWeakGlobalRef(jni, reference);
    return id;
}

static void take_inbox(void)
{
    pthread_mutex_lock(&inbox_mutex);
    memcpy(table + table_count, inbox, inbox_count * sizeof *inbox);
    table_count += atomic_exchange(&inbox_count, 0);
    last_taken_id = last_id;
    pthread_mutex_unlock(&inbox_mutex);
}

static void release(JNIEnv *jni, jweak *reference)
{
    (*jni)->DeleteWeakGlobalRef(jni, *reference);
    *reference = NULL;
}

static void close_gaps(void)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < table_count; i++)
        if (table[i].reference)
            table[kept++] = table[i];
    table_count = kept;
}

static bool is_cleared(JNIEnv *jni, jweak reference)
{
    return (*jni)->IsSameObject(jni, reference, NULL);
}

static void note_collected(uint64_t id)
{
    if (id > collected_id)
        collected_id = id;
}

static void remove_cleared_canaries(JNIEnv *jni)
{
    while (canary_count > 0 && is_cleared(jni, canaries[0].reference)) {
        note_collected(canaries[0].next_id);
        release(jni, &canaries[0].reference);
        memmove(canaries, canaries + 1, --canary_count * sizeof *canaries);
    }
}

static void sweep(JNIEnv *jni)
{
    /* Newest first: a collection in mid-sweep must not make older garbage look like a survivor. */
    for (uint32_t i = table_count; i-- > 0;) {
        if (is_cleared(jni, table[i].reference)) {
            note_collected(table[i].object.id);
            release(jni, &table[i].reference);
        }
    }
    close_gaps();
}

static void thin(JNIEnv *jni)
{
    uint32_t level = ++admission_level;
    for (uint32_t i = 0; i < table_count; i++) {
        for (Tracked *entry = &table[i]; entry->reference && entry->level < level; entry->level++) {
            if (random_next_sigsafe(&random_state) & 1)
                release(jni, &entry->reference);
            entry->object.count *= 2;
            entry->object.weight *= 2;
        }
    }
    close_gaps();
}

static void place_canary(JNIEnv *jni)
{
    if (canary_count > 0 && canaries[canary_count - 1].next_id > last_taken_id)
        return;
    jobject garbage = (*jni)->NewByteArray(jni, 0);
    jweak reference = garbage ? (*jni)->NewWeakGlobalRef(jni, garbage) : NULL;
    if (garbage)
        (*jni)->DeleteLocalRef(jni, garbage);
    if (!reference) {
        (*jni)->ExceptionClear(jni);
        return;
    }
    if (canary_count == CANARY_LIMIT)
        release(jni, &canaries[--canary_count].reference);
    canaries[canary_count++] = (Canary){ reference, last_taken_id + 1 };
}

static bool report(void)
{
    LiveObjectsRecord *record =
        frame_buffer_reserve_sigsafe(RECORD_LIVE_OBJECTS, sizeof *record, table_count * sizeof(LiveObject));
    if (!record)
        return false;
    record->last_id = last_taken_id;
    record->collected_id = collected_id;
    record->object_bytes = sizeof(LiveObject);
    record->reserved = 0;
    LiveObject *objects = (LiveObject *)(record + 1);
    for (uint32_t i = 0; i < table_count; i++)
        objects[i] = table[i].object;
    frame_buffer_finish_sigsafe(record, CELL_COMMITTED);
    return true;
}

bool live_maintain(JNIEnv *jni)
{
    if (!worker)
        return false;
    bool busy = inbox_count > 0;
    worker_dozes = !busy;
    uint64_t now = now_sigsafe(), limit = smaller(TABLE_LIMIT, frame_buffer.capacity / 4 / sizeof(LiveObject));
    bool due = table_count + inbox_count > limit ||
               (canary_count > 0 && now - swept_at >= SWEEP_SPACING && is_cleared(jni, canaries[0].reference));
    if (due) {
        remove_cleared_canaries(jni);
        /* Before the inbox is taken: a collection that this sweep misses must bring about the next. */
        place_canary(jni);
    }
    take_inbox();
    if (due || table_count > limit) {
        sweep(jni);
        if (table_count < limit / 4 && admission_level > 0)
            admission_level--;
        while (table_count > limit * 7 / 8)
            thin(jni);
        swept_at = now;
        report_owed = true;
    }
    place_canary(jni);
    report_owed = report_owed && !report();
    return busy || report_owed;
}

void live_switch(JNIEnv *jni, bool on)
{
    if (on == (worker != NULL))
        return;
    worker = on ? jni : NULL;
    take_inbox();
    random_state = now_sigsafe();
    admission_level = 0;
    report_owed = false;
    if (on)
        return;
    while (table_count > 0)
        release(jni, &table[--table_count].reference);
    while (canary_count > 0)
        release(jni, &canaries[--canary_count].reference);
}
