#include "agent/virtual/census.h"

#include "agent/core/frame_buffer.h"
#include "agent/core/java_lookup.h"
#include "agent/core/java_threads.h"
#include "agent/core/span_table.h"
#include "agent/core/state.h"
#include "agent/core/system.h"
#include "agent/events/whereabouts.h"
#include "agent/virtual/churn.h"
#include "agent/virtual/containers.h"
#include "agent/virtual/unmounted.h"

/* Numbers of threads in one census. To visit one costs a thirtieth of a sample. */
#define SAMPLED 16.0
#define FEWEST_SAMPLED 2.0 /* since waking up costs as much */
#define FEWEST_IN_REQUESTS 6.0
#define VISITED_FOR_A_SAMPLE 2
#define VISITED_FOR_REQUESTS 256.0

enum {
    LOOK_LIMIT = 64,
    DUMPED_BYTES = 4096, /* of the frame buffer, for each thread of a thread dump */
    MOST_DUMPED = 2048,
};
enum { OUTSIDE_REQUESTS, IN_A_REQUEST, GROUP_COUNT };

typedef struct {
    uint64_t now, elapsed; /* nothing has elapsed for a thread dump */
    double wanted;         /* samples of each group */
    double threads[GROUP_COUNT], due[GROUP_COUNT], uncounted;
    uint32_t looks;
    uint64_t number;
} Census;

static jclass virtual_thread;
static bool is_in_use;
static uint64_t last_at, next_at, random_state;
static uint32_t dump_done;
static double last_threads[GROUP_COUNT], last_total;

void census_forget(void)
{
    last_at = dump_done = 0;
    random_state = now_sigsafe();
}

bool census_is_needed(JNIEnv *jni)
{
    static bool has_looked, has_prepared;
    virtual_thread = has_looked ? virtual_thread : java_lookup_class(jni, "java.lang.VirtualThread");
    has_looked = true;
    if (!has_prepared && (has_prepared = java_lookup_is_initialised(jni, virtual_thread)))
        is_in_use = unmounted_prepare(jni, virtual_thread);
    frame_buffer.control->takes_census = is_in_use;
    return is_in_use;
}

bool census_is_virtual(JNIEnv *jni, jthread thread)
{
    return (*jni)->IsInstanceOf(jni, thread, virtual_thread);
}

static const RootSpan *running_span_of(JNIEnv *jni, jthread thread)
{
    SpanTable *table = span_table;
    uint64_t word = 0;
    const RootSpan *root = table && visit_of(table, (uint32_t)java_threads_id(jni, thread), &word)
                               ? root_span_of(table, (SpanHandle)word)
                               : NULL;
    return root && !root->end ? root : NULL;
}

enum { AGE_FRACTION = 8 };

/* A look is due each time that a span's age has grown by a step, so no thread needs a note of its last. The first comes
 * early, as the next census may be late. Returns the time since the look before, or 0. */
static uint64_t gap_of_due_look(const Census *census, const RootSpan *root)
{
    uint64_t age = census->now - smaller(root->start, census->now), before = age - smaller(census->elapsed, age);
    uint64_t last = 0, due = agent.slow_span / 2 + 1;
    while (due <= before) {
        last = due;
        due += larger(due / AGE_FRACTION, agent.intervals[SOURCE_SPANS]);
    }
    return due <= age ? age - last : 0;
}

static void look_at_carrier(JNIEnv *jni, jthread thread, SampleFacts facts)
{
    jthread carrier = unmounted_carrier(jni, thread);
    const ThreadSlot *slot = carrier ? java_threads_find(jni, carrier) : NULL;
    (*jni)->DeleteLocalRef(jni, carrier);
    threads_lock();
    if (slot && slot->key && slot->java_thread)
        whereabouts_tell(slot, &(ToldPlace){ 0 }, &(Look){ facts }, true);
    threads_unlock();
}

static void look_if_slow(JNIEnv *jni, jthread thread, const RootSpan *root, Census *census)
{
    SampleFacts facts = { SOURCE_SPANS, .weight = gap_of_due_look(census, root) };
    if (facts.weight == 0 || census->looks++ >= LOOK_LIMIT)
        return;
    if (!unmounted_sample(jni, thread, facts, false))
        look_at_carrier(jni, thread, facts);
}

static bool visit(JNIEnv *jni, jthread thread, double stands_for, void *context)
{
    Census *census = context;
    if (!census_is_virtual(jni, thread))
        return false;
    const RootSpan *root = running_span_of(jni, thread);
    int group = root && census->elapsed ? IN_A_REQUEST : OUTSIDE_REQUESTS;
    double known = census->elapsed && span_table ? last_threads[group] : last_total;
    census->threads[group] += stands_for;
    if (root && source_wanted(SOURCE_SPANS) && source_wanted(SOURCE_WALL))
        look_if_slow(jni, thread, root, census);
    /* Where there have come to be far more, the last census is no guide. */
    known = known > census->threads[group] / 2 ? known : census->threads[group] / 2;
    double wanted = group == IN_A_REQUEST && census->wanted < FEWEST_IN_REQUESTS ? FEWEST_IN_REQUESTS : census->wanted;
    double threads_for_each = known / wanted > stands_for ? known / wanted : stands_for;
    if ((census->due[group] += stands_for / threads_for_each) < 1)
        return true;
    census->due[group]--;
    SampleFacts facts = { SOURCE_WALL, .count = (uint64_t)(census->uncounted += threads_for_each),
                          .weight = (uint64_t)(threads_for_each * (double)census->elapsed) };
    facts.object_id = census->number;
    census->uncounted -= (double)facts.count;
    unmounted_sample(jni, thread, facts, census->elapsed && source_wanted(SOURCE_PARK));
    return true;
}

static double random_fraction(void)
{
    return (double)(random_next_sigsafe(&random_state) >> 11) * 0x1p-53;
}

static void take_census(JNIEnv *jni, Census census, double visited, uint32_t thread_dump)
{
    static uint64_t taken;
    census.number = ++taken;
    census.uncounted = 0.5;
    for (int group = 0; group < GROUP_COUNT; group++)
        census.due[group] = random_fraction();
    ContainerVisit plan = { visit,
                            &census,
                            visited / (last_total + 1),
                            thread_dump != 0,
                            random_next_sigsafe(&random_state),
                            churn_next_id(jni) };
    last_total = containers_visit(jni, &plan);
    for (int group = 0; group < GROUP_COUNT; group++)
        last_threads[group] = census.threads[group];
    CensusRecord *record = frame_buffer_reserve_sigsafe(RECORD_CENSUS, sizeof *record, 0);
    if (!record)
        return;
    record->thread_dump = thread_dump;
    record->threads = (uint64_t)last_total;
    frame_buffer_finish_sigsafe(record, CELL_COMMITTED);
}

static void dump_threads(JNIEnv *jni, uint64_t now)
{
    double room = (double)smaller(frame_buffer.capacity / DUMPED_BYTES / 2, MOST_DUMPED);
    /* This one only counts them, so that the next knows what chance to give each. */
    take_census(jni, (Census){ now, .wanted = 0x1p-60 }, SAMPLED, 0);
    take_census(jni, (Census){ now, .wanted = room }, room, dump_done);
    frame_buffer_wake_reader_sigsafe();
}

uint64_t census_run(JNIEnv *jni, uint64_t now)
{
    if (dump_done != agent.thread_dump) {
        dump_done = agent.thread_dump;
        dump_threads(jni, now);
    }
    if (!source_wanted(SOURCE_WALL) && !source_wanted(SOURCE_PARK)) {
        last_at = 0;
        return UINT64_MAX;
    }
    if (last_at && now < next_at)
        return next_at;
    double wanted = SAMPLED / agent.wall_stride > FEWEST_SAMPLED ? SAMPLED / agent.wall_stride : FEWEST_SAMPLED;
    if (last_at)
        take_census(jni, (Census){ now, now - last_at, wanted },
                    span_table ? VISITED_FOR_REQUESTS : VISITED_FOR_A_SAMPLE * wanted, 0);
    uint64_t interval = agent.intervals[SOURCE_WALL];
    last_at = now;
    return next_at = now + interval / 2 + random_next_sigsafe(&random_state) % interval;
}
