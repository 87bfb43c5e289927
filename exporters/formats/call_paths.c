#include "exporters/formats/call_paths.h"

#include <string.h>

/* Sorting takes a pointer to each, and as much again. */
enum { PATH_BYTES = sizeof(CallPath) + 2 * sizeof(void *) };

static const char *jvm_label(const Profile *profile, const Row *row)
{
    return profile->resources->len > 1 && profile->labels_resources && !profile->has_base ? row->resource->id : "";
}

static const char *thread_label(const Profile *profile, const Row *row)
{
    return profile->options.exact_labels ? label_set_get(row->labels, LABEL_THREAD_NAME) : "";
}

static int compare_texts(const char *a, const char *b)
{
    return a == b ? 0 : strcmp(a, b);
}

/* The difference that is nearest to the root decides. */
static int compare_from_root(StackId a, uint32_t a_depth, StackId b, uint32_t b_depth)
{
    int by_length = (a_depth > b_depth) - (a_depth < b_depth);
    for (; a_depth > b_depth; a_depth--)
        a = stack_caller(a);
    for (; b_depth > a_depth; b_depth--)
        b = stack_caller(b);
    const char *first = NULL, *second = NULL;
    for (; a != b; a = stack_caller(a), b = stack_caller(b)) {
        if (stack_leaf(a)->name != stack_leaf(b)->name) {
            first = stack_leaf(a)->name;
            second = stack_leaf(b)->name;
        }
    }
    return first ? strcmp(first, second) : by_length;
}

static int compare_from_leaf(StackId a, StackId b)
{
    for (; a != b && a != NO_STACK && b != NO_STACK; a = stack_caller(a), b = stack_caller(b))
        if (stack_leaf(a)->name != stack_leaf(b)->name)
            return strcmp(stack_leaf(a)->name, stack_leaf(b)->name);
    return (a != NO_STACK) - (b != NO_STACK);
}

static int compare_paths(const void *left, const void *right, void *context)
{
    const CallPaths *paths = context;
    const Profile *profile = paths->profile;
    const CallPath *first = left, *second = right;
    const Row *a = profile_row(profile, first->row), *b = profile_row(profile, second->row);
    int by_jvm = compare_texts(jvm_label(profile, a), jvm_label(profile, b));
    int by_thread = compare_texts(thread_label(profile, a), thread_label(profile, b));
    if (!paths->reversed)
        return by_jvm      ? by_jvm
               : by_thread ? by_thread
                           : compare_from_root(a->stack, first->depth, b->stack, second->depth);
    int by_stack = compare_from_leaf(a->stack, b->stack);
    return by_stack ? by_stack : by_thread ? by_thread : by_jvm;
}

static void join_equal_paths(CallPaths *paths)
{
    CallPath *list = (CallPath *)(void *)paths->paths->data;
    guint kept = 0;
    for (guint i = 0; i < paths->paths->len; i++) {
        if (kept > 0 && list[kept - 1].depth == list[i].depth && compare_paths(&list[kept - 1], &list[i], paths) == 0)
            estimate_add(&list[kept - 1].self, &list[i].self);
        else
            list[kept++] = list[i];
    }
    g_array_set_size(paths->paths, kept);
}

CallPaths *call_paths_create(const Profile *profile, bool reversed)
{
    CallPaths *paths = g_new(CallPaths, 1);
    *paths = (CallPaths){ g_array_new(FALSE, FALSE, sizeof(CallPath)),
                          g_array_new(FALSE, FALSE, sizeof(Call)),
                          profile,
                          g_array_new(FALSE, FALSE, sizeof(Call)),
                          g_string_chunk_new(1024),
                          reversed };
    if (!allowance_take(profile->options.allowance, (size_t)profile->rows->len * PATH_BYTES))
        return paths;
    for (guint i = 0; i < profile->rows->len; i++) {
        CallPath path = { i, 0, profile_estimate(profile, profile_row(profile, i)) };
        if (path.self.value == 0 && path.self.base == 0)
            continue;
        for (StackId stack = profile_row(profile, i)->stack; stack != NO_STACK; stack = stack_caller(stack))
            path.depth++;
        g_array_append_val(paths->paths, path);
    }
    g_array_sort_with_data(paths->paths, compare_paths, paths);
    join_equal_paths(paths);
    return paths;
}

void call_paths_destroy(CallPaths *paths)
{
    g_array_unref(paths->paths);
    g_array_unref(paths->calls);
    g_array_unref(paths->previous);
    g_string_chunk_free(paths->labels);
    g_free(paths);
}

static Call label_call(CallPaths *paths, const char *text)
{
    g_autofree char *label = g_strconcat("[", text, "]", NULL);
    return (Call){ g_string_chunk_insert_const(paths->labels, label), FRAME_LABEL };
}

guint call_paths_open(CallPaths *paths, guint index)
{
    const CallPath *path = call_path_at(paths, index);
    const Row *row = profile_row(paths->profile, path->row);
    const char *labels[] = { thread_label(paths->profile, row), jvm_label(paths->profile, row) };
    GArray *previous = paths->calls;
    paths->calls = g_array_set_size(paths->previous, path->depth + (*labels[0] != 0) + (*labels[1] != 0));
    paths->previous = previous;
    Call *calls = (Call *)(void *)paths->calls->data;
    guint count = paths->calls->len, from_leaf = 0, shared = 0;
    for (StackId stack = row->stack; stack != NO_STACK; stack = stack_caller(stack), from_leaf++)
        calls[paths->reversed ? from_leaf : count - 1 - from_leaf] =
            (Call){ stack_leaf(stack)->name, stack_leaf(stack)->kind };
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++) {
        if (*labels[i])
            calls[paths->reversed ? from_leaf : count - 1 - from_leaf] = label_call(paths, labels[i]);
        from_leaf += *labels[i] != 0;
    }
    while (shared < MIN(count, previous->len) && calls[shared].name == g_array_index(previous, Call, shared).name)
        shared++;
    return shared;
}
