/* call_paths.h: a profile's shown column by paths of names, in the order of a walk through its call tree. Frames
 * that differ only in their line become one. No tree is built: that can have millions of calls, and this has one
 * entry for each row.
 * Ownership: it borrows the profile.
 * Threads: the one that has the profile.
 * Memory: taken from the profile's allowance. */
#pragma once

#include "model/profile.h"

typedef struct {
    const char *name; /* lives as long as the CallPaths; equal names have equal addresses */
    FrameKind kind;
} Call;

typedef struct {
    guint row; /* one of those that have this path */
    uint32_t depth;
    Estimate self;
} CallPath;

typedef struct {
    /* Of CallPath. A path comes before the longer ones that start with it, and siblings are sorted by name. */
    GArray *paths;
    GArray *calls; /* of Call: the path that was last opened */
    /* Private: */
    const Profile *profile;
    GArray *previous;
    GStringChunk *labels;
    bool reversed;
} CallPaths;

/* The first levels are the JVM, if there are several, and the thread, if their names are exact.
 * Reversed, the leaves come first and those levels last. It is empty if the profile's allowance is too small. */
CallPaths *call_paths_create(const Profile *profile, bool reversed);
void call_paths_destroy(CallPaths *paths);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallPaths, call_paths_destroy)

/* Fills calls. Returns how many of them the path that was open before began with too. */
guint call_paths_open(CallPaths *paths, guint index);

static inline const CallPath *call_path_at(const CallPaths *paths, guint index)
{
    return &g_array_index(paths->paths, CallPath, index);
}

static inline const Call *call_at(const CallPaths *paths, guint depth)
{
    return &g_array_index(paths->calls, Call, depth);
}
