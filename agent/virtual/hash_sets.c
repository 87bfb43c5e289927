#include "agent/virtual/hash_sets.h"

#include "agent/core/heap_reading.h"
#include "agent/core/java_lookup.h"
#include "agent/core/system.h"

#include <string.h>

#define MAP "java/util/concurrent/ConcurrentHashMap"
#define NODE "L" MAP "$Node;"

enum {
    FORWARDING_HASH = -1,
    TREE_HASH = -2,
    BLOCK_SLOTS = 512,
    COPIED_BLOCKS = 16,
    NEWEST_BLOCKS = 8,
    COPY_ATTEMPTS = 3,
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
    JNIEnv *jni;
    jobjectArray table;
    uint32_t length;
    SetSample sample;
    uint32_t count;
    jobject members[SET_VISIT_LIMIT];
    float stands_for[SET_VISIT_LIMIT];
} Search;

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
static void collect_bin(Search *search, jobjectArray table, jsize slot, double stands_for)
{
    JNIEnv *jni = search->jni;
    jobject node = (*jni)->GetObjectArrayElement(jni, table, slot);
    jint hash = node ? (*jni)->GetIntField(jni, node, java.hash) : 0;
    if (hash == FORWARDING_HASH) {
        jobjectArray next = step_to(jni, node, java.next_table);
        collect_bin(search, next, slot, stands_for);
        collect_bin(search, next, slot + (*jni)->GetArrayLength(jni, table), stands_for);
        (*jni)->DeleteLocalRef(jni, next);
        return;
    }
    for (node = hash == TREE_HASH ? step_to(jni, node, java.first) : node; node && search->count < SET_VISIT_LIMIT;
         node = step_to(jni, node, java.next)) {
        search->stands_for[search->count] = (float)stands_for;
        search->members[search->count] = (*jni)->GetObjectField(jni, node, java.key);
        search->count += search->members[search->count] != NULL;
    }
    (*jni)->DeleteLocalRef(jni, node);
}

static uint64_t copy[COPIED_BLOCKS * BLOCK_SLOTS];

static bool copy_blocks(const Search *search, const uint32_t *blocks, uint32_t count, uint32_t slots)
{
    size_t bytes = (size_t)slots * java.element_bytes;
    (*search->jni)->GetArrayLength(search->jni, search->table); /* waits for the end of a collection */
    HeapMoment moment = heap_moment_sigsafe();
    uintptr_t elements = reference_of_local(search->table).address + java.elements;
    for (uint32_t i = 0; i < count; i++)
        if (kernel_copy_sigsafe((char *)copy + i * bytes, elements + blocks[i] * bytes, bytes) != bytes)
            return false;
    return heap_is_still_sigsafe(moment);
}

static bool is_taken(uint32_t position)
{
    uint32_t narrow;
    memcpy(&narrow, (const char *)copy + position * sizeof narrow, sizeof narrow);
    return java.element_bytes == sizeof narrow ? narrow != 0 : heap_handle_sigsafe(copy[position]).address != 0;
}

/* The blocks stand for so many times as many. Of their slots that are taken, a random choice is collected. */
static void search_blocks(Search *search, const uint32_t *blocks, uint32_t count, double stands_for, double fewest)
{
    uint32_t slots = (uint32_t)smaller(search->length, BLOCK_SLOTS), taken = 0;
    for (int attempt = 1; !copy_blocks(search, blocks, count, slots); attempt++)
        if (attempt == COPY_ATTEMPTS)
            return;
    for (uint32_t i = 0; i < count * slots; i++)
        taken += is_taken(i);
    double wanted = search->sample.chance * stands_for * taken;
    wanted = wanted > fewest ? wanted : fewest;
    uint32_t chosen = wanted < taken ? (uint32_t)wanted + 1 : taken;
    chosen = (uint32_t)smaller(chosen, (SET_VISIT_LIMIT - search->count) / 2);
    if (chosen == 0)
        return;
    stands_for *= (double)taken / chosen;
    for (uint32_t i = 0; i < count * slots && taken > 0 && chosen > 0; i++) {
        if (is_taken(i) && random_next_sigsafe(search->sample.random) % taken-- < chosen) {
            collect_bin(search, search->table, (jsize)(blocks[i / slots] * slots + i % slots), stands_for);
            chosen--;
        }
    }
}

static bool holds(const uint32_t *blocks, uint32_t count, uint32_t block)
{
    while (count > 0 && blocks[count - 1] != block)
        count--;
    return count > 0;
}

/* The newest, and then one block from each stretch of the table. */
static void search_part(Search *search, uint32_t size)
{
    uint32_t newest[NEWEST_BLOCKS], others[COPIED_BLOCKS], newest_count = 0, other_count = 0;
    uint32_t stretch = search->length / BLOCK_SLOTS / COPIED_BLOCKS;
    for (uint32_t i = 0; i < NEWEST_BLOCKS; i++) {
        uint32_t hash = (uint32_t)search->sample.newest_hash - i * BLOCK_SLOTS;
        uint32_t block = (hash ^ hash >> 16) % search->length / BLOCK_SLOTS; /* as the map spreads a hash */
        if (!holds(newest, newest_count, block))
            newest[newest_count++] = block;
    }
    for (uint32_t i = 0; i < COPIED_BLOCKS; i++) {
        uint32_t block = i * stretch + (uint32_t)(random_next_sigsafe(search->sample.random) % stretch);
        if (!holds(newest, newest_count, block))
            others[other_count++] = block;
    }
    search_blocks(search, newest, newest_count, 1, search->sample.chance * size + search->sample.fewest);
    search_blocks(search, others, other_count, stretch, search->sample.fewest);
}

static void search_all(Search *search)
{
    uint32_t total = (uint32_t)larger(search->length / BLOCK_SLOTS, 1), count = (uint32_t)smaller(total, COPIED_BLOCKS);
    for (uint32_t first = 0; first < total; first += count) {
        uint32_t blocks[COPIED_BLOCKS];
        for (uint32_t i = 0; i < count; i++)
            blocks[i] = first + i;
        search_blocks(search, blocks, count, 1, (double)search->sample.fewest * count / total);
    }
}

uint32_t hash_set_visit(JNIEnv *jni, jobject set, SetSample sample, double stands_for, MemberVisitor *visit,
                        void *context)
{
    if (!set || (*jni)->PushLocalFrame(jni, SET_VISIT_LIMIT + SPARE_REFERENCES) != JNI_OK)
        return 0;
    java.is_usable = java.was_tried ? java.is_usable : prepare(jni);
    java.was_tried = true;
    bool is_known = java.is_usable && (*jni)->IsInstanceOf(jni, set, java.view);
    jobject map = is_known ? (*jni)->GetObjectField(jni, set, java.map) : NULL;
    uint32_t size = map ? (uint32_t)(*jni)->CallIntMethod(jni, map, java.size) : 0;
    Search search; /* too large to clear */
    search.jni = jni;
    search.table = !(*jni)->ExceptionCheck(jni) && size > 0 ? (*jni)->GetObjectField(jni, map, java.table) : NULL;
    search.length = search.table ? (uint32_t)(*jni)->GetArrayLength(jni, search.table) : 0;
    search.sample = sample;
    search.count = 0;
    if (search.length > COPIED_BLOCKS * BLOCK_SLOTS && !sample.is_thorough)
        search_part(&search, size);
    else if (search.length > 0)
        search_all(&search);
    (*jni)->ExceptionClear(jni);
    for (uint32_t i = 0; i < search.count; i++)
        visit(jni, search.members[i], stands_for * search.stands_for[i], context);
    (*jni)->PopLocalFrame(jni, NULL);
    return size;
}
