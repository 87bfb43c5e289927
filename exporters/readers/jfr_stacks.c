#include "exporters/readers/jfr_stacks.h"

#include "base/text.h"
#include "exporters/readers/saved_file.h"
#include "exporters/readers/saved_names.h"

#include <string.h>

/* The keys are the places of constants. */
struct JfrStacks {
    JfrChunk *chunk;
    GHashTable *kinds, *methods, *classes, *stacks, *threads;
    GPtrArray *frames;
};

JfrStacks *jfr_stacks_create(JfrChunk *chunk)
{
    JfrStacks stacks = { chunk,
                         g_hash_table_new(NULL, NULL),
                         g_hash_table_new_full(NULL, NULL, NULL, frame_release_element),
                         g_hash_table_new_full(NULL, NULL, NULL, frame_release_element),
                         g_hash_table_new_full(NULL, NULL, NULL, stack_release_element),
                         g_hash_table_new_full(NULL, NULL, NULL, stack_release_element),
                         g_ptr_array_new_with_free_func(frame_release_element) };
    return g_memdup2(&stacks, sizeof stacks);
}

void jfr_stacks_destroy(JfrStacks *stacks)
{
    g_hash_table_unref(stacks->kinds);
    g_hash_table_unref(stacks->methods);
    g_hash_table_unref(stacks->classes);
    g_hash_table_unref(stacks->stacks);
    g_hash_table_unref(stacks->threads);
    g_ptr_array_unref(stacks->frames);
    g_free(stacks);
}

static void *key_of(JfrValue value)
{
    return (void *)(uintptr_t)value.at;
}

static Frame *class_frame(JfrStacks *stacks, JfrValue class)
{
    Frame *frame = g_hash_table_lookup(stacks->classes, class.at);
    if (!frame) {
        g_autofree char *written = jfr_text(stacks->chunk, class, "name");
        g_autofree char *name = saved_class_name(written);
        g_hash_table_insert(stacks->classes, key_of(class), frame = frame_intern(name, "", 0, FRAME_CLASS));
    }
    return frame;
}

static FrameKind kind_of(JfrStacks *stacks, JfrValue frame)
{
    static const char *const names[] = { "Interpreted", "Inlined", "C++", "Kernel", NULL };
    static const FrameKind kinds[] = { FRAME_INTERPRETED, FRAME_INLINED, FRAME_CPP, FRAME_KERNEL };
    JfrValue type = jfr_field(stacks->chunk, frame, "type");
    void *known;
    if (!g_hash_table_lookup_extended(stacks->kinds, type.at, NULL, &known)) {
        g_autofree char *name = jfr_text(stacks->chunk, frame, "type");
        int index = text_index(name, names);
        g_hash_table_insert(stacks->kinds, key_of(type),
                            known = GUINT_TO_POINTER(index < 0 ? FRAME_COMPILED : kinds[index]));
    }
    return GPOINTER_TO_UINT(known);
}

static Frame *make_method(JfrStacks *stacks, JfrValue method, FrameKind kind)
{
    g_autofree char *name = jfr_text(stacks->chunk, method, "name");
    g_autofree char *descriptor = jfr_text(stacks->chunk, method, "descriptor");
    const char *class = class_frame(stacks, jfr_field(stacks->chunk, method, "type"))->name;
    if (!*name)
        return *class ? frame_intern(class, "", 0, FRAME_CLASS) : frame_hold(frame_mark(MARK_UNWIND_FAILED));
    if (kind == FRAME_CPP || kind == FRAME_KERNEL)
        return saved_native_frame(name, kind);
    /* To the JDK a native frame is a Java method. async-profiler gives a C function its library for a class. */
    if (!*class || strcmp(descriptor, "()L;") == 0)
        return saved_native_frame(name, FRAME_NATIVE);
    g_autofree char *full_name = g_strconcat(class, ".", name, NULL);
    return frame_intern_like((Frame){ full_name, "", descriptor, .kind = FRAME_COMPILED });
}

static Frame *method_frame(JfrStacks *stacks, JfrValue method, FrameKind kind)
{
    Frame *frame = g_hash_table_lookup(stacks->methods, method.at);
    if (!frame)
        g_hash_table_insert(stacks->methods, key_of(method), frame = make_method(stacks, method, kind));
    return frame;
}

static Frame *read_frame(JfrStacks *stacks, JfrValue element)
{
    FrameKind kind = kind_of(stacks, element);
    Frame *method = method_frame(stacks, jfr_field(stacks->chunk, element, "method"), kind);
    int64_t line = jfr_number(stacks->chunk, element, "lineNumber");
    if (!frame_is_java(method) || kind > FRAME_INLINED)
        return frame_hold(method);
    return frame_intern_at(method, line > 0 && line <= UINT16_MAX ? (uint16_t)line : 0, kind);
}

static StackId read_stack(JfrStacks *stacks, JfrValue trace)
{
    GPtrArray *frames = stacks->frames;
    g_ptr_array_set_size(frames, 0);
    JfrValue element;
    size_t depth = jfr_first_element(stacks->chunk, trace, "frames", &element);
    /* The reader refuses the file once memory is short, but it looks only between events. */
    while (frames->len < MIN(depth, SAVED_DEPTH_LIMIT) && saved_file_check_memory(0, NULL)) {
        g_ptr_array_add(frames, read_frame(stacks, element));
        jfr_next_element(stacks->chunk, &element);
    }
    bool is_cut = frames->len < depth || jfr_number(stacks->chunk, trace, "truncated");
    if (frames->len == 0)
        g_ptr_array_add(frames, frame_hold(frame_mark(MARK_UNWIND_FAILED)));
    else if (is_cut && frames->pdata[frames->len - 1] != frame_mark(MARK_TRUNCATED))
        g_ptr_array_add(frames, frame_hold(frame_mark(MARK_TRUNCATED)));
    return stack_intern((Frame *const *)frames->pdata, frames->len);
}

StackId jfr_stacks_of_event(JfrStacks *stacks, JfrValue event, const char *leaf_field)
{
    JfrValue trace = jfr_field(stacks->chunk, event, "stackTrace");
    StackId stack = GPOINTER_TO_UINT(g_hash_table_lookup(stacks->stacks, trace.at));
    if (stack == NO_STACK)
        g_hash_table_insert(stacks->stacks, key_of(trace), GUINT_TO_POINTER(stack = read_stack(stacks, trace)));
    JfrValue leaf = leaf_field ? jfr_field(stacks->chunk, event, leaf_field) : (JfrValue){ 0 };
    if (!leaf.class || !leaf_field)
        return stack_hold(stack);
    Frame *frame =
        strcmp(leaf_field, "method") == 0 ? method_frame(stacks, leaf, FRAME_COMPILED) : class_frame(stacks, leaf);
    return *frame->name ? stack_extend(stack, frame) : stack_hold(stack);
}

LabelSet jfr_stacks_thread(JfrStacks *stacks, JfrValue thread)
{
    void *known;
    if (!g_hash_table_lookup_extended(stacks->threads, thread.at, NULL, &known)) {
        g_autofree char *in_java = jfr_text(stacks->chunk, thread, "javaName");
        g_autofree char *in_system = jfr_text(stacks->chunk, thread, "osName");
        const char *name = *in_java ? in_java : in_system;
        known = GUINT_TO_POINTER(
            label_set_with(NO_LABELS, LABEL_THREAD_NAME, strcmp(name, "[no thread]") == 0 ? "" : name));
        g_hash_table_insert(stacks->threads, key_of(thread), known);
    }
    return stack_hold(GPOINTER_TO_UINT(known));
}
