#include "exporters/call_tree.h"

#include "base/text.h"

#include <string.h>

enum { CALL_LIMIT = 2 << 20 };

typedef struct {
    CallTree *tree;
    GHashTable *children; /* by parent and name */
    GHashTable *by_stack; /* by the call that it hangs from, and stack */
    GArray *path;
} Builder;

static Call *call_to_change(const CallTree *tree, uint32_t index)
{
    return &g_array_index(tree->calls, Call, index);
}

static uint32_t child_named(Builder *builder, uint32_t parent, const char *name, FrameKind kind)
{
    GArray *calls = builder->tree->calls;
    void *key = GSIZE_TO_POINTER(hash_mix(parent, (uintptr_t)name));
    uint32_t child = GPOINTER_TO_UINT(g_hash_table_lookup(builder->children, key));
    builder->tree->too_large |= !child && calls->len == CALL_LIMIT;
    if (child || builder->tree->too_large)
        return child;
    Call call = { name, kind, parent, .depth = call_at(builder->tree, parent)->depth + 1 };
    child = g_array_append_val(calls, call)->len - 1;
    g_hash_table_insert(builder->children, key, GUINT_TO_POINTER(child));
    return child;
}

static uint32_t child_labelled(Builder *builder, uint32_t parent, const char *text)
{
    if (!*text)
        return parent;
    g_autofree char *label = g_strconcat("[", text, "]", NULL);
    return child_named(builder, parent, g_string_chunk_insert_const(builder->tree->labels, label), FRAME_LABEL);
}

/* Stacks share their callers, and so each of those is looked up once. */
static uint32_t descend(Builder *builder, uint32_t top, StackId stack)
{
    uint32_t call = NO_CALL;
    g_array_set_size(builder->path, 0);
    for (; stack != NO_STACK; stack = stack_caller(stack)) {
        call = GPOINTER_TO_UINT(g_hash_table_lookup(builder->by_stack, GSIZE_TO_POINTER(hash_mix(top, stack))));
        if (call)
            break;
        g_array_append_val(builder->path, stack);
    }
    call = call ? call : top;
    for (guint i = builder->path->len; i-- > 0;) {
        stack = g_array_index(builder->path, StackId, i);
        call = child_named(builder, call, stack_leaf(stack)->name, stack_leaf(stack)->kind);
        g_hash_table_insert(builder->by_stack, GSIZE_TO_POINTER(hash_mix(top, stack)), GUINT_TO_POINTER(call));
    }
    return call;
}

static uint32_t place_row(Builder *builder, const Profile *profile, const Row *row, bool reversed)
{
    const char *jvm =
        profile->subjects->len > 1 && profile->labels_subjects && !profile->has_base ? row->subject->id : "";
    const char *thread = profile->options.exact_threads ? row->thread : "";
    if (!reversed)
        return descend(builder, child_labelled(builder, child_labelled(builder, TREE_ROOT, jvm), thread), row->stack);
    uint32_t call = TREE_ROOT;
    for (StackId stack = row->stack; stack != NO_STACK; stack = stack_caller(stack))
        call = child_named(builder, call, stack_leaf(stack)->name, stack_leaf(stack)->kind);
    return child_labelled(builder, child_labelled(builder, call, thread), jvm);
}

static int compare_siblings(const void *left, const void *right, void *tree)
{
    const Call *a = call_at(tree, *(const uint32_t *)left), *b = call_at(tree, *(const uint32_t *)right);
    return a->parent != b->parent ? (a->parent > b->parent) - (a->parent < b->parent) : strcmp(a->name, b->name);
}

static void sum_and_link(CallTree *tree)
{
    g_autoptr(GArray) order = g_array_sized_new(FALSE, FALSE, sizeof(uint32_t), tree->calls->len);
    for (uint32_t i = tree->calls->len; i-- > 0;) {
        Call *call = call_to_change(tree, i), *parent = call_to_change(tree, call->parent);
        call->total = add_saturating(call->total, call->self);
        call->base_total = add_saturating(call->base_total, call->base_self);
        if (i == TREE_ROOT)
            break;
        parent->total = add_saturating(parent->total, call->total);
        parent->base_total = add_saturating(parent->base_total, call->base_total);
        g_array_append_val(order, i);
    }
    g_array_sort_with_data(order, compare_siblings, tree);
    for (guint i = order->len; i-- > 0;) {
        Call *call = call_to_change(tree, g_array_index(order, uint32_t, i));
        call->next_sibling = call_at(tree, call->parent)->first_child;
        call_to_change(tree, call->parent)->first_child = g_array_index(order, uint32_t, i);
    }
}

CallTree *call_tree_create(const Profile *profile, bool reversed)
{
    CallTree *tree = g_new(CallTree, 1);
    *tree = (CallTree){ g_array_new(FALSE, FALSE, sizeof(Call)), g_string_chunk_new(1024), false };
    g_array_append_vals(tree->calls, &(Call){ .name = "all", .kind = FRAME_LABEL }, 1);
    g_autoptr(GHashTable) children = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) by_stack = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(StackId));
    Builder builder = { tree, children, by_stack, path };
    for (guint i = 0; i < profile->rows->len && !tree->too_large; i++) {
        const Row *row = profile_row(profile, i);
        int64_t value = row->values[profile->shown_column], base = row->base[profile->shown_column];
        if (value == 0 && base == 0)
            continue;
        uint32_t place = place_row(&builder, profile, row, reversed); /* this may move the calls */
        Call *call = call_to_change(tree, place);
        call->self = add_saturating(call->self, value);
        call->base_self = add_saturating(call->base_self, base);
    }
    sum_and_link(tree);
    return tree;
}

void call_tree_destroy(CallTree *tree)
{
    g_array_unref(tree->calls);
    g_string_chunk_free(tree->labels);
    g_free(tree);
}

uint32_t call_tree_next(const CallTree *tree, uint32_t call, bool enter)
{
    if (enter && call_at(tree, call)->first_child != NO_CALL)
        return call_at(tree, call)->first_child;
    while (call != TREE_ROOT && call_at(tree, call)->next_sibling == NO_CALL)
        call = call_at(tree, call)->parent;
    return call_at(tree, call)->next_sibling;
}
