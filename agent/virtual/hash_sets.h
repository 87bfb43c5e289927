/* hash_sets.h: visits a random part of a ConcurrentHashMap's key set, at a cost that does not grow with the set. Its
 * members' hashes are random, so any one stretch of its table is a fair sample.
 * Threads: the worker, once the heap can be read.
 * Memory: 64 KiB for a piece of a table, and a local reference for each member that is visited. */
#pragma once
#include <jni.h>
#include <stdbool.h>
#include <stdint.h>

enum { SET_VISIT_LIMIT = 4096 };

typedef struct {
    double chance;    /* that a member should have */
    uint32_t fewest;  /* members that are wanted whatever that is */
    bool is_thorough; /* a table that is nearly empty is searched all the same */
    uint64_t *random;
} SetSample;

typedef void MemberVisitor(JNIEnv *jni, jobject member, double stands_for, void *context);

/* The set may be NULL. stands_for is the set's own. */
void hash_set_visit(JNIEnv *jni, jobject set, SetSample sample, double stands_for, MemberVisitor *visit, void *context);
