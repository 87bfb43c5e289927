/* call_tree.h: a profile's shown column as a tree of names. Frames that differ only in their line become one. */
#pragma once

#include "profile/profile.h"

enum { TREE_ROOT = 0, NO_CALL = 0 };

typedef struct {
    const char *name; /* equal names have equal addresses */
    FrameKind kind;
    uint32_t parent, first_child, next_sibling, depth;
    int64_t self, total, base_self, base_total;
} Call;

typedef struct {
    GArray *calls; /* a parent comes before its children, which are linked in the order of their names */
    GStringChunk *labels;
    bool too_large;
} CallTree;

/* The first levels are the JVM, if there are several, and the thread, if their names are exact.
 * Reversed, the leaves come first and those levels last. */
CallTree *call_tree_create(const Profile *profile, bool reversed);
void call_tree_destroy(CallTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallTree, call_tree_destroy)

/* The call after this one, depth first. NO_CALL at the end. */
uint32_t call_tree_next(const CallTree *tree, uint32_t call, bool enter);

static inline const Call *call_at(const CallTree *tree, uint32_t index)
{
    return &g_array_index(tree->calls, Call, index);
}
