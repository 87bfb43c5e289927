#include "agent/spans/span_calls.h"

#include "agent/core/binder.h"
#include "agent/core/frame_buffer.h"
#include "agent/core/java_names.h"
#include "agent/core/state.h"
#include "agent/spans/endpoints.h"
#include "agent/spans/root_spans.h"
#include "agent/spans/span_keys.h"
#include "agent/spans/visits.h"

#include <sys/mman.h>

enum { NESTED_CALLS_COUNTED_AT_ONCE = 64 };

static SpanTable *memory;
static _Atomic uint64_t *shared_counters;

/* 0 if it is not a root span, or started before the hooks came. */
static SpanHandle find_own(SpanTable *table, SpanKeys keys, jint identity)
{
    SpanHandle handle = table ? span_keys_find(table, keys) : 0;
    const RootSpan *root = handle ? &table->roots[handle % ROOT_SPAN_LIMIT] : NULL;
    return root && root->span_key == keys.span && root->identity == (uint32_t)identity ? handle : 0;
}

static void set_name(JNIEnv *jni, RootSpan *root, jstring text)
{
    char name[SPAN_NAME_LIMIT];
    if (root && text)
        root_spans_rename(root, name, java_names_copy(jni, text, name, sizeof name));
}

static void JNICALL open_root(JNIEnv *jni, jclass class, jint trace_key, jint span_key, jint identity, jlong trace_high,
                              jlong trace_low, jlong span, jstring name, jboolean starts)
{
    (void)class;
    SpanTable *table = span_table;
    if (!table)
        return;
    SpanKeys keys = { (uint32_t)trace_key, (uint32_t)span_key };
    RootSpan *root = root_span_of(table, find_own(table, keys, identity));
    /* A server that shares its client's span gets the same ids again when that client retries. */
    if (!root || (starts && root->end)) {
        SpanIds ids = { { (uint64_t)trace_high, (uint64_t)trace_low }, (uint64_t)span, keys.span, (uint32_t)identity };
        SpanHandle handle = root_spans_open(table, &ids);
        if (!(root = root_span_of(table, handle)))
            return;
        span_keys_add_root(table, keys, handle);
    }
    root->started |= starts;
    set_name(jni, root, name);
}

static void JNICALL open_child(JNIEnv *jni, jclass class, jint parent_key, jint span_key)
{
    (void)jni, (void)class;
    SpanTable *table = span_table;
    if (table)
        span_keys_add_child(table, (uint32_t)parent_key, (uint32_t)span_key);
}

static void JNICALL rename_span(JNIEnv *jni, jclass class, jint trace_key, jint span_key, jint identity, jstring name)
{
    (void)class;
    SpanTable *table = span_table;
    SpanHandle handle = find_own(table, (SpanKeys){ (uint32_t)trace_key, (uint32_t)span_key }, identity);
    if (handle)
        set_name(jni, root_span_of(table, handle), name);
}

static void JNICALL close_span(JNIEnv *jni, jclass class, jint trace_key, jint span_key, jint identity,
                               jboolean abandoned)
{
    (void)jni, (void)class;
    SpanTable *table = span_table;
    SpanHandle handle = find_own(table, (SpanKeys){ (uint32_t)trace_key, (uint32_t)span_key }, identity);
    if (handle)
        root_spans_close(table, handle, abandoned);
}

static void JNICALL enter_span(JNIEnv *jni, jclass class, jint thread, jint trace_key, jint span_key)
{
    (void)jni, (void)class;
    SpanTable *table = span_table;
    if (table)
        visits_switch(table, (uint32_t)thread,
                      span_keys_find(table, (SpanKeys){ (uint32_t)trace_key, (uint32_t)span_key }));
}

static void JNICALL leave_span(JNIEnv *jni, jclass class, jint thread)
{
    (void)jni, (void)class;
    SpanTable *table = span_table;
    if (table)
        visits_switch(table, (uint32_t)thread, 0);
}

static jint JNICALL enter_method(JNIEnv *jni, jclass class, jint thread, jstring name)
{
    (void)class;
    SpanTable *table = span_table;
    uint64_t word = 0;
    RootSpan *outer = table && visit_of(table, (uint32_t)thread, &word) ? root_span_of(table, (SpanHandle)word) : NULL;
    if (outer && (word & VISIT_IS_IN_METHOD)) {
        if (++outer->nested_calls % NESTED_CALLS_COUNTED_AT_ONCE == 0)
            shared_counters[COUNTER_NESTED_CALLS] += NESTED_CALLS_COUNTED_AT_ONCE;
        return 0;
    }
    SpanIds ids = { { outer ? outer->trace[0] : 0, outer ? outer->trace[1] : 0 } };
    SpanHandle handle = table ? root_spans_open(table, &ids) : 0;
    RootSpan *root = handle ? root_span_of(table, handle) : NULL;
    if (!root)
        return 0;
    root->started = true;
    set_name(jni, root, name);
    visits_enter_method(table, (uint32_t)thread, handle);
    return (jint)handle;
}

static void JNICALL leave_method(JNIEnv *jni, jclass class, jint thread, jint handle)
{
    (void)jni, (void)class;
    SpanTable *table = span_table;
    const RootSpan *root = table ? root_span_of(table, (SpanHandle)handle) : NULL;
    /* A call that began under an earlier owner may have the handle of a tracer's span. */
    if (root && root->span_key == 0) {
        shared_counters[COUNTER_METHOD_SPANS]++;
        if (root->nested_calls % NESTED_CALLS_COUNTED_AT_ONCE)
            shared_counters[COUNTER_NESTED_CALLS] += root->nested_calls % NESTED_CALLS_COUNTED_AT_ONCE;
        root_spans_close(table, (SpanHandle)handle, false);
    }
    if (table)
        visits_leave_method(table, (uint32_t)thread, (SpanHandle)handle);
}

#define NATIVE(name, signature, function) \
    { \
        (char[]){ name }, (char[]){ signature }, (void *)(uintptr_t)(function) \
    }

static bool bind_natives(JNIEnv *jni, jclass class)
{
    const JNINativeMethod methods[] = {
        NATIVE("openRoot", "(IIIJJJLjava/lang/String;Z)V", open_root),
        NATIVE("openChild", "(II)V", open_child),
        NATIVE("rename", "(IIILjava/lang/String;)V", rename_span),
        NATIVE("close", "(IIIZ)V", close_span),
        NATIVE("enterSpan", "(III)V", enter_span),
        NATIVE("leaveSpan", "(I)V", leave_span),
        NATIVE("enterMethod", "(ILjava/lang/String;)I", enter_method),
        NATIVE("leaveMethod", "(II)V", leave_method),
    };
    return binder_bind(jni, class, methods, sizeof methods / sizeof *methods);
}

static bool prepare_class(JNIEnv *jni, jclass class, uint64_t options)
{
    jfieldID links = class ? (*jni)->GetStaticFieldID(jni, class, "links", "Z") : NULL;
    if (!links || !bind_natives(jni, class))
        return false;
    (*jni)->SetStaticBooleanField(jni, class, links, (options & SPANS_LINK) != 0);
    return true;
}

static bool map_table(void)
{
    void *mapped =
        memory ? memory
               : mmap(NULL, sizeof *memory, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED)
        return false;
    madvise(memory = mapped, sizeof *memory, MADV_NOHUGEPAGE);
    span_calls_release();
    return true;
}

static void empty_visits(SpanTable *table)
{
    for (int bucket = 0; bucket < VISIT_BUCKETS; bucket++)
        for (Visit *visit = table->visits[bucket]; visit < table->visits[bucket] + VISIT_WAYS; visit++)
            if (visit->word && !(visit->word & VISIT_IS_IN_METHOD))
                visit->word = 0;
}

jvmtiError span_calls_start(JNIEnv *jni, uint64_t options, const char *name_and_file, size_t bytes,
                            _Atomic uint64_t *counters)
{
    SpanTable *table = span_table;
    if (table) {
        empty_visits(table);
        return JVMTI_ERROR_NONE;
    }
    if (!counters || !state_knows_threads() || !state_enter_sigsafe())
        return JVMTI_ERROR_NOT_AVAILABLE;
    jvmtiError error = !map_table() ? JVMTI_ERROR_OUT_OF_MEMORY
                       : !prepare_class(jni, boot_class_define(jni, name_and_file, bytes), options)
                           ? JVMTI_ERROR_INVALID_CLASS
                           : JVMTI_ERROR_NONE;
    if (!error) {
        shared_counters = counters;
        frame_buffer.control->endpoints = (uintptr_t)&memory->endpoints;
        span_table = memory;
    }
    state_leave_sigsafe();
    return error;
}

void span_calls_stop(void)
{
    span_table = NULL;
}

void span_calls_release(void)
{
    span_calls_stop();
    if (!memory)
        return;
    madvise(memory, sizeof *memory, MADV_DONTNEED);
    endpoints_forget();
    root_spans_forget();
}
