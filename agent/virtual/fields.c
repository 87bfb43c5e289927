#include "agent/virtual/fields.h"

#include "agent/core/java_lookup.h"
#include "agent/core/java_names.h"
#include "agent/core/java_threads.h"
#include "agent/core/state.h"
#include "agent/core/system.h"
#include "agent/core/virtual_thread.h"

#include <string.h>

#define CONTINUATION "Ljdk/internal/vm/Continuation;"
#define CHUNK "Ljdk/internal/vm/StackChunk;"

static jclass threads_class, continuations, chunks;
static jfieldID continuation_field, tail_field, parent_field;

static bool fits(uint32_t offset)
{
    return offset > 0 && offset + sizeof(uint64_t) <= OBJECT_COPY_BYTES;
}

static bool find_offsets(JNIEnv *jni)
{
    VirtualFields *fields = &virtual_fields;
    threads_class = java_lookup_class(jni, "java.lang.Thread");
    continuations = java_lookup_class(jni, "jdk.internal.vm.Continuation");
    chunks = java_lookup_class(jni, "jdk.internal.vm.StackChunk");
    jclass strings = (*jni)->FindClass(jni, "java/lang/String");
    (*jni)->ExceptionClear(jni);
    fields->bottom = java_lookup_offset(jni, chunks, "bottom");
    fields->argument_words = fields->bottom ? 0 : java_lookup_offset(jni, chunks, "argsize");
    uint32_t task = java_lookup_offset(jni, continuations, "target");
    uint32_t thread =
        java_lookup_offset(jni, java_lookup_class(jni, "java.lang.VirtualThread$VThreadContinuation$1"), "val$vthread");
    fields->task = fits(task) && fits(thread) ? task : 0;
    fields->task_thread = fields->task ? thread : 0;
    fields->elements = java_lookup_elements(jni, "[B", &(uint32_t){ 0 });
    return fits(fields->id = java_lookup_offset(jni, threads_class, "tid")) &&
           fits(fields->name = java_lookup_offset(jni, threads_class, "name")) &&
           fits(fields->continuation = java_lookup_offset(jni, threads_class, "cont")) &&
           fits(fields->own_continuation =
                    java_lookup_offset(jni, java_lookup_class(jni, "java.lang.VirtualThread"), "cont")) &&
           fits(fields->tail = java_lookup_offset(jni, continuations, "tail")) &&
           fits(fields->parent = java_lookup_offset(jni, chunks, "parent")) &&
           fits(fields->size = java_lookup_offset(jni, chunks, "size")) &&
           fits(fields->sp = java_lookup_offset(jni, chunks, "sp")) && fits(fields->bottom | fields->argument_words) &&
           fits(fields->value = java_lookup_offset(jni, strings, "value")) &&
           fits(fields->coder = java_lookup_offset(jni, strings, "coder")) &&
           fits(fields->elements + 2 * THREAD_NAME_LIMIT);
}

static bool layout_is_usable(void)
{
    const JvmLayout *layout = &agent.layout;
    const HeapLayout *heap = &layout->heap;
    return layout->running_handle && layout->own_handle && fits(heap->chunk_frames) && fits(heap->array_length) &&
           heap_layout_is_readable_sigsafe();
}

static bool leads_to(JNIEnv *jni, uint32_t handle, jthread self)
{
    char name[THREAD_NAME_LIMIT] = "", read[THREAD_NAME_LIMIT];
    java_names_read(jni, self, name);
    ObjectCopy object;
    Reference reference =
        heap_handle_sigsafe(kernel_word_sigsafe(kernel_word_sigsafe(java_threads_own_address(jni) + handle)));
    return heap_read_sigsafe(reference, &object, sizeof object) &&
           heap_number(&object, virtual_fields.id, sizeof(uint64_t)) == java_threads_id(jni, self) &&
           virtual_thread_read_name_sigsafe(heap_field_sigsafe(&object, virtual_fields.name), read) &&
           strcmp(name, read) == 0;
}

bool virtual_fields_prove(JNIEnv *jni)
{
    static bool has_looked, has_offsets;
    if (virtual_fields.are_proven || !layout_is_usable())
        return virtual_fields.are_proven;
    has_offsets = has_looked ? has_offsets : java_lookup_prepare(jni) && find_offsets(jni);
    has_looked = true;
    jthread self = has_offsets ? java_threads_current(jni) : NULL;
    if (!self)
        return false;
    uint32_t running_id = agent.layout.running_id;
    virtual_fields.are_proven =
        leads_to(jni, agent.layout.running_handle, self) && leads_to(jni, agent.layout.own_handle, self) &&
        (!running_id || kernel_word_sigsafe(java_threads_own_address(jni) + running_id) == java_threads_id(jni, self));
    return virtual_fields.are_proven;
}

void virtual_fields_mend(JNIEnv *jni, jobject continuation)
{
    if (!parent_field) {
        tail_field = java_lookup_field(jni, continuations, "tail", CHUNK);
        parent_field = tail_field ? java_lookup_field(jni, chunks, "parent", CHUNK) : NULL;
    }
    jobject chunk = parent_field ? (*jni)->GetObjectField(jni, continuation, tail_field) : NULL;
    for (int step = 0; chunk; step++) {
        jobject parent = step < CHUNK_LIMIT ? (*jni)->GetObjectField(jni, chunk, parent_field) : NULL;
        (*jni)->DeleteLocalRef(jni, chunk);
        chunk = parent;
    }
}

static void mend_carrier(JNIEnv *jni, jthread thread, void *unused)
{
    (void)unused;
    jobject continuation = (*jni)->GetObjectField(jni, thread, continuation_field);
    if (continuation)
        virtual_fields_mend(jni, continuation);
    (*jni)->DeleteLocalRef(jni, continuation);
}

void virtual_fields_mend_mounted(JNIEnv *jni)
{
    if (!virtual_fields.met_stale_reference)
        return;
    continuation_field =
        continuation_field ? continuation_field : java_lookup_field(jni, threads_class, "cont", CONTINUATION);
    if (continuation_field)
        java_threads_for_each(jni, mend_carrier, NULL);
    virtual_fields.met_stale_reference = false;
}
