#include "agent/events/live.h"

#include "agent/core/frame_buffer.h"
#include "agent/core/state.h"
#include "agent/core/system.h"

#include <pthread.h>
#include <string.h>

enum {
    TABLE_LIMIT = 8192,
    INBOX_LIMIT = 4096,
    INBOX_STEP = 256,
    INBOX_FREE_RIDE = 2048,
    INBOX_WAKE = 1024,
    SPARED_ERAS = 16,
};
#define SWEEP_SPACING (300 * MILLISECOND) /* less than an idle worker sleeps */

/* Every collection begins with a pause, and an era is the time between two pauses. Once an object has gone, a
 * collection has seen all of its era. The pauses alone cannot tell that, for not each one ends in a collection. So
 * every era with a tracked object also has a canary: an object of no weight that nobody refers to. */
typedef struct {
    jweak reference;
    LiveObject object;
    uint32_t level, era;
} Tracked;

static pthread_mutex_t inbox_mutex = PTHREAD_MUTEX_INITIALIZER;
static Tracked inbox[INBOX_LIMIT];
static _Atomic uint32_t inbox_count, admission_level;
static uint64_t last_id;
static JNIEnv *_Atomic worker; /* not NULL while tracking */

static pthread_mutex_t table_mutex = PTHREAD_MUTEX_INITIALIZER; /* taken before the inbox's */
static Tracked table[TABLE_LIMIT + INBOX_LIMIT];                /* by rising id */
static uint32_t table_count, swept_era;
static _Atomic uint32_t era = 1, canary_era;
/* Some JVMs announce no pause for the collection before a heap dump. The worker's own garbage tells of that one. */
static struct {
    jweak reference;
    uint64_t next_id, collected_id;
    bool went;
} sentinel;
static uint64_t last_taken_id, collected_id, swept_at, random_state;
static bool report_owed;

bool live_is_own_allocation(JNIEnv *jni)
{
    return jni == worker;
}

void live_note_pause(void)
{
    era++;
}

/* Returns the id, or 0. */
static uint64_t watch(JNIEnv *jni, jobject watched, LiveObject object, uint32_t level)
{
    jweak reference = watched ? (*jni)->NewWeakGlobalRef(jni, watched) : NULL;
    if (!reference) {
        (*jni)->ExceptionClear(jni);
        return 0;
    }
    uint64_t id = 0;
    bool wake = false;
    pthread_mutex_lock(&inbox_mutex);
    if (worker && inbox_count < INBOX_LIMIT) {
        id = object.id = ++last_id;
        inbox[inbox_count++] = (Tracked){ reference, object, level, era };
        wake = inbox_count == INBOX_WAKE;
    }
    pthread_mutex_unlock(&inbox_mutex);
    if (wake)
        state_wake_worker_sigsafe();
    if (!id)
        (*jni)->DeleteWeakGlobalRef(jni, reference);
    return id;
}

uint64_t live_track(JNIEnv *jni, jobject object, uint64_t count, uint64_t weight, uint64_t *random)
{
    /* Admission halves step by step as the inbox fills, so that it never overflows. */
    uint32_t waiting = inbox_count, level = admission_level;
    if (waiting > INBOX_FREE_RIDE)
        level += (waiting - INBOX_FREE_RIDE) / INBOX_STEP;
    if (!worker || random_next_sigsafe(random) % ((uint64_t)1 << level) != 0)
        return 0;
    uint64_t id = watch(jni, object, (LiveObject){ 0, count << level, weight << level }, level);
    /* The worker could come too late for this: the next collection may be a moment away. */
    uint32_t now = era;
    if (id && canary_era != now && atomic_exchange(&canary_era, now) != now) {
        jobject canary = (*jni)->NewByteArray(jni, 0);
        watch(jni, canary, (LiveObject){ 0 }, 0);
        (*jni)->DeleteLocalRef(jni, canary);
    }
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

/* Before the sweep, or a collection in mid-sweep would make the garbage that it has passed look like survivors. */
static void find_collected(JNIEnv *jni)
{
    uint32_t end = table_count;
    uint64_t known = sentinel.collected_id > collected_id ? sentinel.collected_id : collected_id;
    while (end > 0 && table[end - 1].object.id >= known && !is_cleared(jni, table[end - 1].reference))
        end--;
    if (end == 0 || table[end - 1].object.id < collected_id)
        return;
    /* An era that goes on may have objects from after the collection. */
    for (uint32_t seen = table[end - 1].era; seen != era && end < table_count && table[end].era == seen;)
        end++;
    collected_id = table[end - 1].object.id + 1;
}

static void sweep(JNIEnv *jni)
{
    find_collected(jni);
    for (uint32_t i = 0; i < table_count; i++) {
        bool spent_canary = table[i].object.weight == 0 && table[i].object.id < collected_id;
        if (spent_canary || is_cleared(jni, table[i].reference))
            release(jni, &table[i].reference);
    }
    close_gaps();
}

static void thin(JNIEnv *jni)
{
    uint32_t level = ++admission_level;
    for (uint32_t i = 0; i < table_count; i++) {
        for (Tracked *entry = &table[i]; entry->reference && entry->level < level; entry->level++) {
            bool spared = entry->object.weight == 0 && era - entry->era < SPARED_ERAS;
            if (!spared && (random_next_sigsafe(&random_state) & 1))
                release(jni, &entry->reference);
            entry->object.count *= 2;
            entry->object.weight *= 2;
        }
    }
    close_gaps();
}

static void renew_sentinel(JNIEnv *jni)
{
    jweak old = sentinel.reference;
    if (old && sentinel.next_id > last_taken_id && !is_cleared(jni, old))
        return;
    jobject garbage = (*jni)->NewByteArray(jni, 0);
    sentinel.reference = garbage ? (*jni)->NewWeakGlobalRef(jni, garbage) : NULL;
    (*jni)->ExceptionClear(jni);
    (*jni)->DeleteLocalRef(jni, garbage);
    if (old && is_cleared(jni, old)) {
        sentinel.went = true;
        sentinel.collected_id = sentinel.next_id;
    }
    if (old)
        release(jni, &old);
    sentinel.next_id = last_taken_id + 1;
}

static bool report(void)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < table_count; i++)
        count += table[i].object.weight > 0;
    LiveObjectsRecord *record =
        frame_buffer_reserve_sigsafe(RECORD_LIVE_OBJECTS, sizeof *record, count * sizeof(LiveObject));
    if (!record)
        return false;
    record->source = SOURCE_LIVE;
    record->last_id = last_taken_id;
    record->collected_id = collected_id;
    LiveObject *objects = (LiveObject *)(record + 1);
    for (uint32_t i = 0; i < table_count; i++)
        if (table[i].object.weight > 0)
            *objects++ = table[i].object;
    frame_buffer_finish_sigsafe(record, CELL_COMMITTED);
    return true;
}

bool live_maintain(JNIEnv *jni)
{
    if (!worker)
        return false;
    uint64_t now = now_sigsafe(), limit = smaller(TABLE_LIMIT, frame_buffer.capacity / 4 / sizeof(LiveObject));
    /* Read before the inbox is taken: a collection that this sweep misses must bring about the next. */
    uint32_t present_era = era;
    pthread_mutex_lock(&table_mutex);
    take_inbox();
    renew_sentinel(jni);
    if (table_count > limit || (now - swept_at >= SWEEP_SPACING && (present_era != swept_era || sentinel.went))) {
        swept_era = present_era;
        sentinel.went = false;
        canary_era = 0; /* the present era may have lost its own */
        sweep(jni);
        if (table_count < limit / 4 && admission_level > 0)
            admission_level--;
        while (table_count > limit * 7 / 8)
            thin(jni);
        swept_at = now;
        report_owed = true;
    }
    report_owed = report_owed && !report();
    pthread_mutex_unlock(&table_mutex);
    return report_owed;
}

void live_switch(JNIEnv *jni, bool on)
{
    if (on == (worker != NULL))
        return;
    worker = on ? jni : NULL;
    pthread_mutex_lock(&table_mutex);
    take_inbox();
    random_state = now_sigsafe();
    admission_level = 0;
    report_owed = false;
    canary_era = 0;
    swept_era = era;
    while (!on && table_count > 0)
        release(jni, &table[--table_count].reference);
    if (!on && sentinel.reference)
        release(jni, &sentinel.reference);
    pthread_mutex_unlock(&table_mutex);
}

void live_for_each(JNIEnv *jni, void (*visit)(jobject object, uint64_t id, void *context), void *context)
{
    pthread_mutex_lock(&table_mutex);
    /* Only the worker empties the inbox, under this mutex, so its first entries stay. */
    pthread_mutex_lock(&inbox_mutex);
    uint32_t waiting = inbox_count;
    pthread_mutex_unlock(&inbox_mutex);
    for (uint32_t i = 0; i < table_count + waiting; i++) {
        const Tracked *entry = i < table_count ? &table[i] : &inbox[i - table_count];
        jobject object = entry->object.weight > 0 ? (*jni)->NewLocalRef(jni, entry->reference) : NULL;
        if (!object)
            continue;
        visit(object, entry->object.id, context);
        (*jni)->DeleteLocalRef(jni, object);
    }
    pthread_mutex_unlock(&table_mutex);
}
