/* Counts and samples exceptions as they are made, by a wrapper around Throwable's native method for its stack trace. */
#include "agent/core/capture.h"
#include "agent/core/class_key.h"
#include "agent/core/frame_buffer.h"
#include "agent/core/java_threads.h"
#include "agent/core/jdk_methods.h"
#include "agent/core/jvmti_switch.h"
#include "agent/core/source_type.h"
#include "agent/core/state.h"
#include "agent/core/system.h"

#include <string.h>

enum {
    CLASS_COUNT = 1 + EXCEPTION_CLASS_LIMIT,
    HINT_BITS = 6,
    POSITION_BITS = 8,
    ERA_SHIFT = 56,
    /* After so many of one class in a second the stride grows, since a storm begins before the governor can act. */
    BURST = 64,
};

typedef void JNICALL FillFunction(JNIEnv *jni, jobject throwable);

static jobject JNICALL fill_in_stack_trace(JNIEnv *jni, jobject throwable, jint unused);
static JdkWrapper wrapper = { "java/lang/Throwable", "fillInStackTrace", "(I)Ljava/lang/Throwable;",
                              "JVM_FillInStackTrace", (AnyFunction *)fill_in_stack_trace };
static uint64_t seed;
static pthread_mutex_t naming = PTHREAD_MUTEX_INITIALIZER;
static jweak classes[CLASS_COUNT];
static _Atomic uint64_t counts_a_second_ago[CLASS_COUNT];
static _Atomic uint64_t passed_over_until[CLASS_COUNT]; /* the count at which the next is chosen, or the stride grows */
/* A class keeps its key from one pause of the collector to the next, which is an era. A hint has the era, the key and
 * the position, and saves calls of the JVM. */
static _Atomic uint64_t hints[1 << HINT_BITS];
static _Atomic uint8_t era;

static uint32_t find_signature(const char *signature, uint32_t from)
{
    for (uint32_t position = from, last = (uint32_t)agent_totals.exception_classes; position <= last; position++)
        if (strcmp(agent_totals.exceptions[position].signature, signature) == 0)
            return position;
    return 0;
}

static uint32_t add_class(JNIEnv *jni, jclass class, const char *signature, uint32_t searched)
{
    jweak reference = (*jni)->NewWeakGlobalRef(jni, class);
    (*jni)->ExceptionClear(jni);
    pthread_mutex_lock(&naming);
    uint32_t position = find_signature(signature, searched + 1);
    if (!position && agent_totals.exception_classes < EXCEPTION_CLASS_LIMIT) {
        position = (uint32_t)agent_totals.exception_classes + 1;
        memcpy(agent_totals.exceptions[position].signature, signature, strlen(signature));
        classes[position] = reference;
        reference = NULL;
        agent_totals.exception_classes = position;
    }
    pthread_mutex_unlock(&naming);
    if (reference)
        (*jni)->DeleteWeakGlobalRef(jni, reference);
    return position;
}

/* The guess may be any position. */
static uint32_t search_position(JNIEnv *jni, jclass class, uint32_t guess)
{
    uint32_t position = guess, known = (uint32_t)agent_totals.exception_classes;
    if (position && (*jni)->IsSameObject(jni, class, classes[position]))
        return position;
    char *signature;
    if ((*agent.jvmti)->GetClassSignature(agent.jvmti, class, &signature, NULL) != JVMTI_ERROR_NONE)
        return 0;
    position = find_signature(signature, 1);
    if (!position && known < EXCEPTION_CLASS_LIMIT && strlen(signature) < EXCEPTION_SIGNATURE_LIMIT)
        position = add_class(jni, class, signature, known);
    (*agent.jvmti)->Deallocate(agent.jvmti, (unsigned char *)signature);
    return position;
}

static uint32_t position_of(JNIEnv *jni, jobject throwable)
{
    /* Asking for the key may wait for the end of a pause. */
    uint8_t era_before = era;
    uint64_t class_key = class_key_of(jni, throwable);
    atomic_thread_fence(memory_order_acquire);
    bool is_sure = era == era_before;
    _Atomic uint64_t *hint = &hints[spread_bits(class_key, HINT_BITS)];
    uint64_t word = *hint, key = (uint64_t)era_before << ERA_SHIFT ^ class_key << POSITION_BITS;
    if (is_sure && word >> POSITION_BITS == key >> POSITION_BITS)
        return (uint8_t)word;
    uint32_t position = search_position(jni, (*jni)->GetObjectClass(jni, throwable), (uint8_t)word);
    *hint = (is_sure ? key : 0) | position;
    return position;
}

/* The positions stay, as guesses. */
static void start_era(void)
{
    era++;
    for (uint32_t i = 0; i < 1U << HINT_BITS; i++)
        if (hints[i] >> POSITION_BITS)
            hints[i] &= UINT8_MAX;
}

/* A random one in each run of so many, which leaves a class's total far less to chance than a toss for each would. */
static uint64_t chosen_in_run(uint32_t position, uint64_t run, uint64_t stride)
{
    uint64_t random = seed + run + (stride << 32) + ((uint64_t)position << 24);
    return run * stride + random_next_sigsafe(&random) % stride;
}

/* Returns how many exceptions this one is to stand for, or 0. */
static uint64_t weigh(uint32_t position, uint64_t count)
{
    uint64_t before = counts_a_second_ago[position];
    /* The first of each second is always taken, so that a storm of one class does not hide the others. */
    if (count - before == 1)
        return 1;
    uint64_t least = UINT64_C(1) << (63 - __builtin_clzll((count - before) / BURST | 1));
    uint64_t stride = larger(agent.intervals[SOURCE_EXCEPTIONS], least);
    uint64_t chosen = chosen_in_run(position, count / stride, stride);
    uint64_t next = chosen > count ? chosen : chosen_in_run(position, count / stride + 1, stride);
    passed_over_until[position] = smaller(next, before + 2 * least * BURST);
    return chosen == count ? stride : 0;
}

static void note_exception(JNIEnv *jni, jobject throwable)
{
    uint32_t position = position_of(jni, throwable);
    /* In this order, or a later exception could have this one passed over. */
    uint64_t until = passed_over_until[position], count = ++agent_totals.exceptions[position].count;
    uint64_t stride = count < until ? 0 : weigh(position, count);
    if (!stride || !state_knows_threads() || !state_enter_sigsafe())
        return;
    uint64_t entered = now_sigsafe();
    const ThreadSlot *slot = java_threads_self(jni);
    if (slot)
        jvmti_capture_with_class(slot, (SampleFacts){ SOURCE_EXCEPTIONS, .count = stride, .weight = stride },
                                 (*jni)->GetObjectClass(jni, throwable));
    frame_buffer_count_time_sigsafe(SOURCE_EXCEPTIONS, entered);
    state_leave_sigsafe();
}

static jobject JNICALL fill_in_stack_trace(JNIEnv *jni, jobject throwable, jint unused)
{
    (void)unused;
    /* The agent's own threads make some while they look for what a JDK has. */
    if (source_wanted(SOURCE_EXCEPTIONS) && jni != agent.worker_jni && jni != agent.requests_jni)
        note_exception(jni, throwable);
    ((FillFunction *)wrapper.original)(jni, throwable);
    return throwable;
}

static uint32_t state;

/* An agent of another version may have had the JVM since the last ownership. */
static void prepare(JNIEnv *jni)
{
    class_key_prepare(jni);
    state = SOURCE_STATE_OFF;
}

static uint32_t switch_to(JNIEnv *jni, bool on)
{
    seed = seed ? seed : now_sigsafe();
    if (on && state == SOURCE_STATE_OFF)
        state = jdk_method_wrap(jni, &wrapper);
    start_era(); /* no pause is announced between ownerships, nor by some JVMs before a heap dump */
    uint64_t made = 0;
    for (uint32_t position = 0; position <= agent_totals.exception_classes; position++) {
        uint64_t count = agent_totals.exceptions[position].count;
        made += count - atomic_exchange(&counts_a_second_ago[position], count);
        passed_over_until[position] = 0;
    }
    frame_buffer.control->sources[SOURCE_EXCEPTIONS].passages += made;
    return on ? state : SOURCE_STATE_OFF;
}

const SourceType exceptions_source = {
    .needs_environment = true, .prepare = prepare, .switch_to = switch_to, .collection_started = start_era
};
