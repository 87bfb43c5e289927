#include "agent/virtual/hash_sets.h"

#include "agent/core/java_lookup.h"
#include "agent/core/system.h"
#include "agent/virtual/fields.h"

#include <string.h>

#define MAP "java/util/concurrent/ConcurrentHashMap"
#define NODE "L" MAP "$Node;"

enum {
    FORWARDING_HASH = -1,
    TREE_HASH = -2,
    PIECE_SLOTS = 8192,
    SLOTS_WORTH_A_COPY = 32,
    /* With so many found, the set's own size tells better what each stands for than the chance does. */
    FEWEST_FOR_A_RATIO = 8,
    SPARE_REFERENCES = 64,
};

static struct {
    bool was_tried, is_usable;
    jclass view;
    jmethodID size;
    jfieldID map, table, hash, key, next, next_table, first;
    uint32_t elements, element_bytes;
} java;

typedef struct {
    uint32_t count, limit;
    jobject list[SET_VISIT_LIMIT];
} Members;

static jclass find_class(JNIEnv *jni, const char *name)
{
    jclass class = (*jni)->FindClass(jni, name);
    (*jni)->ExceptionClear(jni);
    return class;
}

static bool prepare(JNIEnv *jni)
{
    jclass view = find_class(jni, MAP "$KeySetView"), map = find_class(jni, MAP), node = find_class(jni, MAP "$Node");
    java.size = map ? (*jni)->GetMethodID(jni, map, "size", "()I") : NULL;
    (*jni)->ExceptionClear(jni);
    java.elements = java_lookup_elements(jni, "[Ljava/lang/Object;", &java.element_bytes);
    return java.size && java.elements && java.element_bytes <= sizeof(uint64_t) &&
           (java.map = java_lookup_field(jni, view, "map", "L" MAP ";")) &&
           (java.table = java_lookup_field(jni, map, "table", "[" NODE)) &&
           (java.hash = java_lookup_field(jni, node, "hash", "I")) &&
           (java.key = java_lookup_field(jni, node, "key", "Ljava/lang/Object;")) &&
           (java.next = java_lookup_field(jni, node, "next", NODE)) &&
           (java.next_table = java_lookup_field(jni, find_class(jni, MAP "$ForwardingNode"), "nextTable", "[" NODE)) &&
           (java.first = java_lookup_field(jni, find_class(jni, MAP "$TreeBin"), "first", "L" MAP "$TreeNode;")) &&
           (java.view = (*jni)->NewGlobalRef(jni, view));
}

static jobject step_to(JNIEnv *jni, jobject node, jfieldID field)
{
    jobject next = (*jni)->GetObjectField(jni, node, field);
    (*jni)->DeleteLocalRef(jni, node);
    return next;
}

/* A table that is being replaced has the double length. */
static void collect_bin(JNIEnv *jni, jobjectArray table, jsize slot, Members *members)
{
    jobject node = (*jni)->GetObjectArrayElement(jni, table, slot);
    jint hash = node ? (*jni)->GetIntField(jni, node, java.hash) : 0;
    if (hash == FORWARDING_HASH) {
        jobjectArray next = step_to(jni, node, java.next_table);
        collect_bin(jni, next, slot, members);
        collect_bin(jni, next, slot + (*jni)->GetArrayLength(jni, table), members);
        (*jni)->DeleteLocalRef(jni, next);
        return;
    }
    for (node = hash == TREE_HASH ? step_to(jni, node, java.first) : node; node && members->count < members->limit;
         node = step_to(jni, node, java.next)) {
        jobject key = (*jni)->GetObjectField(jni, node, java.key);
        if (key)
            members->list[members->count++] = key;
    }
    (*jni)->DeleteLocalRef(jni, node);
}

/* A table never shrinks, so most of it may be empty. A copy shows at little cost which slots are not. */
static void collect_piece(JNIEnv *jni, jobjectArray table, uint32_t first, uint32_t slots, Members *members)
{
    static uint64_t copy[PIECE_SLOTS];
    size_t bytes = (size_t)slots * java.element_bytes;
    HeapMoment moment = heap_moment_sigsafe();
    uintptr_t address = reference_of_local(table).address + java.elements + (size_t)first * java.element_bytes;
    bool has_copy = slots >= SLOTS_WORTH_A_COPY && kernel_copy_sigsafe(copy, address, bytes) == bytes &&
                    heap_is_still_sigsafe(moment);
    for (uint32_t i = 0; i < slots && members->count < members->limit; i++) {
        uint32_t narrow;
        memcpy(&narrow, (const char *)copy + i * sizeof narrow, sizeof narrow);
        if (!has_copy || (java.element_bytes == sizeof narrow ? narrow : heap_handle_sigsafe(copy[i]).address))
            collect_bin(jni, table, (jsize)(first + i), members);
    }
}

/* Returns what each member stands for. */
static double collect(JNIEnv *jni, jobjectArray table, uint32_t size, SetSample sample, Members *members)
{
    uint32_t length = (uint32_t)(*jni)->GetArrayLength(jni, table), parts = 1;
    double wanted = sample.chance * size > sample.fewest ? sample.chance * size : sample.fewest;
    while (parts < length && (size >= 2 * wanted * parts || size > SET_VISIT_LIMIT / 2 * (uint64_t)parts ||
                              (length / parts > PIECE_SLOTS && !sample.is_thorough)))
        parts *= 2;
    uint32_t slots = length / parts, first = (uint32_t)(random_next_sigsafe(sample.random) % parts) * slots;
    members->limit = (uint32_t)smaller(2 * (uint64_t)size / parts + SPARE_REFERENCES, SET_VISIT_LIMIT);
    if ((*jni)->EnsureLocalCapacity(jni, (jint)members->limit + SPARE_REFERENCES) != JNI_OK)
        return 0;
    for (uint32_t done = 0; done < slots; done += PIECE_SLOTS)
        collect_piece(jni, table, first + done, (uint32_t)smaller(slots, PIECE_SLOTS), members);
    return parts > 1 && size >= FEWEST_FOR_A_RATIO * (uint64_t)parts && members->count ? (double)size / members->count
                                                                                       : parts;
}

void hash_set_visit(JNIEnv *jni, jobject set, SetSample sample, double stands_for, MemberVisitor *visit, void *context)
{
    if (!set || (*jni)->PushLocalFrame(jni, SPARE_REFERENCES) != JNI_OK)
        return;
    java.is_usable = java.was_tried ? java.is_usable : prepare(jni);
    java.was_tried = true;
    bool is_known = java.is_usable && (*jni)->IsInstanceOf(jni, set, java.view);
    jobject map = is_known ? (*jni)->GetObjectField(jni, set, java.map) : NULL;
    jint size = map ? (*jni)->CallIntMethod(jni, map, java.size) : 0;
    jobjectArray table = !(*jni)->ExceptionCheck(jni) && size > 0 ? (*jni)->GetObjectField(jni, map, java.table) : NULL;
    Members members;
    members.count = 0;
    stands_for *= table ? collect(jni, table, (uint32_t)size, sample, &members) : 0;
    (*jni)->ExceptionClear(jni);
    for (uint32_t i = 0; i < members.count; i++)
        visit(jni, members.list[i], stands_for, context);
    (*jni)->PopLocalFrame(jni, NULL);
}
