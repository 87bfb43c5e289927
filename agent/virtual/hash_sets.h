/* hash_sets.h: visits a random part of a ConcurrentHashMap's key set, at a cost that does not grow with the set.
 * A table never shrinks, so a large one may be nearly empty, and only some blocks of it are searched. A virtual
 * thread's hash is its id, so the blocks of the newest ids are always among those.
 * Threads: the worker, once the heap can be read.
 * Memory: 64 KiB for a copy of some blocks, and a local reference for each member that is visited. */
#pragma once
#include <jni.h>
#include <stdbool.h>
#include <stdint.h>

enum { SET_VISIT_LIMIT = 4096 };

typedef struct {
    double chance;    /* that a member should have */
    uint32_t fewest;  /* members that are wanted whatever that is */
    bool is_thorough; /* all of a large table is searched */
    uint64_t *random;
    uint64_t newest_hash;
} SetSample;

/* The member was chosen with a chance of one in stands_for. */
typedef void MemberVisitor(JNIEnv *jni, jobject member, double stands_for, void *context);

/* The set may be NULL. stands_for is the set's own. Returns its size. */
uint32_t hash_set_visit(JNIEnv *jni, jobject set, SetSample sample, double stands_for, MemberVisitor *visit,
                        void *context);
