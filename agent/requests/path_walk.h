/* path_walk.h: one walk of the heap that finds, for each object, the chain of fields by which it was first reached.
 * Chains of the same classes and fields are one path. An object carries its path as its tag from when it is found until
 * it is visited, so few have a tag at any time. One that is found again after its visit keeps that tag.
 * Threads: that of the requests, and the JVM's own during the walk.
 * Memory: 2^19 paths of 24 bytes, and 2^18 tags. What finds no room is counted as not traced. */
#pragma once
#include <jvmti.h>
#include <stdbool.h>
#include <stdint.h>

enum { NOT_TRACED = 0, PATH_LIMIT = 1 << 19, NO_FIELD = -1 };

/* A root has no parent. Its class is that of a static field, or 0; its field is the kind of the reference. */
typedef struct {
    uint32_t parent, class;
    int32_t field; /* of the parent, which leads here */
    uint32_t instances;
} Path;

typedef struct {
    bool is_wanted, is_leaf;  /* no leaf leads to one that is wanted */
    bool is_the_applications; /* no array, and not in a package of java.* */
    int32_t weak_field;       /* or NO_FIELD */
    uint32_t region, path;    /* the walk's own */
} WalkedClass;

typedef struct {
    WalkedClass *classes; /* by tag; the caller fills them in */
    uint32_t class_count;
    Path *paths; /* the caller frees them */
    uint32_t path_count;
} PathWalk;

jvmtiError path_walk(jvmtiEnv *jvmti, PathWalk *walk);
