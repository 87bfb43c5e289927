#include "agent/requests/heap_histogram.h"

#include "agent/protocol.h"
#include "agent/requests/tagged_classes.h"

#include <stdlib.h>
#include <string.h>

enum { PAIR_SLOTS = 1 << 18, PAIR_LIMIT = PAIR_SLOTS / 4 * 3 };

/* Only classes are tagged, with their position. */
typedef struct {
    CountedClass *classes;
    CountedReference *pairs;
    uint32_t pair_count;
} Count;

// NOLINTNEXTLINE(readability-non-const-parameter): JVMTI's signature
static jint JNICALL count_object(jlong class_tag, jlong size, jlong *tag, jint length, void *context)
{
    (void)tag, (void)length;
    CountedClass *class = &((Count *)context)->classes[class_tag];
    class->instances++;
    class->bytes += (uint64_t)size;
    return JVMTI_VISIT_OBJECTS;
}

/* Pairs that find no room are counted from the unknown class to itself. */
static CountedReference *find_pair(Count *count, CountedReference wanted)
{
    uint64_t hash = (((uint64_t)wanted.from << 32 | wanted.to) + wanted.is_static) * 0x9e3779b97f4a7c15;
    for (uint64_t slot = hash >> 40;; slot++) {
        CountedReference *pair = &count->pairs[slot % PAIR_SLOTS];
        if (pair->count && (pair->from != wanted.from || pair->to != wanted.to || pair->is_static != wanted.is_static))
            continue;
        if (!pair->count && count->pair_count >= PAIR_LIMIT && (wanted.from || wanted.to || wanted.is_static))
            return find_pair(count, (CountedReference){ 0 });
        if (!pair->count) {
            *pair = wanted;
            count->pair_count++;
        }
        return pair;
    }
}

static jint JNICALL count_reference(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo *info, jlong class_tag,
                                    jlong referrer_class_tag,
                                    // NOLINTNEXTLINE(readability-non-const-parameter): JVMTI's signature
                                    jlong size, jlong *tag, jlong *referrer_tag, jint length, void *context)
{
    (void)info, (void)size, (void)tag, (void)length;
    bool is_static = kind == JVMTI_HEAP_REFERENCE_STATIC_FIELD;
    if (is_static || kind == JVMTI_HEAP_REFERENCE_FIELD || kind == JVMTI_HEAP_REFERENCE_ARRAY_ELEMENT)
        find_pair(context, (CountedReference){ (uint32_t)(is_static ? *referrer_tag : referrer_class_tag),
                                               (uint32_t)class_tag, is_static, 0, 0 })
            ->count++;
    return JVMTI_VISIT_OBJECTS;
}

static void write_reply(jvmtiEnv *jvmti, const Count *count, const jclass *classes, jint class_count, Reply *reply)
{
    reply->argument = (uint64_t)class_count + 1;
    reply_append(reply, &count->classes[0], sizeof(CountedClass));
    for (jint i = 0; i < class_count; i++) {
        char *signature = NULL;
        (*jvmti)->GetClassSignature(jvmti, classes[i], &signature, NULL);
        CountedClass entry = count->classes[i + 1];
        entry.signature_bytes = signature ? strlen(signature) : 0;
        reply_append(reply, &entry, sizeof entry);
        reply_append(reply, signature, entry.signature_bytes);
        (*jvmti)->Deallocate(jvmti, (unsigned char *)signature);
    }
    for (uint32_t slot = 0; count->pairs && slot < PAIR_SLOTS; slot++)
        if (count->pairs[slot].count)
            reply_append(reply, &count->pairs[slot], sizeof(CountedReference));
}

static jvmtiError count_in(const TaggedClasses *classes, bool references, Reply *reply)
{
    jvmtiEnv *jvmti = classes->jvmti;
    jvmtiError error = JVMTI_ERROR_NONE;
    Count count = { calloc((size_t)classes->count + 1, sizeof(CountedClass)),
                    references ? calloc(PAIR_SLOTS, sizeof(CountedReference)) : NULL, 0 };
    jvmtiHeapCallbacks callbacks = { .heap_iteration_callback = count_object,
                                     .heap_reference_callback = count_reference };
    if (!count.classes || (references && !count.pairs))
        error = JVMTI_ERROR_OUT_OF_MEMORY;
    if (!error)
        error = (*jvmti)->IterateThroughHeap(jvmti, 0, NULL, &callbacks, &count);
    if (!error && references)
        error = (*jvmti)->FollowReferences(jvmti, 0, NULL, NULL, &callbacks, &count);
    if (!error)
        write_reply(jvmti, &count, classes->list, classes->count, reply);
    free(count.classes);
    free(count.pairs);
    return error;
}

jvmtiError heap_histogram(JNIEnv *jni, uint64_t parts, Reply *reply)
{
    TaggedClasses classes;
    jvmtiError error = tagged_classes_open(&classes, jni, parts & HEAP_COLLECT_FIRST);
    if (!error && (parts & HEAP_INSTANCES))
        error = count_in(&classes, parts & HEAP_REFERENCES, reply);
    tagged_classes_close(&classes);
    return error;
}
