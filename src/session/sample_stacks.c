#include "session/sample_stacks.h"

#include "hotspot/names.h"

enum { CLASS_FRAME_LIMIT = 4096 };

void sample_stacks_clear(SampleStacks *stacks)
{
    g_clear_pointer(&stacks->class_frames, g_hash_table_unref);
}

static Frame *class_frame(SampleStacks *stacks, const char *bytes, size_t length)
{
    if (!stacks->class_frames)
        stacks->class_frames = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, frame_release_element);
    g_autofree char *signature = g_strndup(bytes, length);
    Frame *frame = g_hash_table_lookup(stacks->class_frames, signature);
    if (frame)
        return frame;
    if (g_hash_table_size(stacks->class_frames) >= CLASS_FRAME_LIMIT)
        g_hash_table_remove_all(stacks->class_frames);
    g_autofree char *name = class_name_from_signature(signature, strlen(signature));
    frame = frame_intern(*name ? name : "[unknown class]", "", 0, FRAME_CLASS);
    g_hash_table_insert(stacks->class_frames, g_steal_pointer(&signature), frame);
    return frame;
}

/* The object's size is 0 if its class is not known. */
static Frame *read_header(SampleStacks *stacks, const uint64_t header[OBJECT_HEADER_WORDS], int64_t *bytes)
{
    stacks->encoding = stacks->knows_encoding ? stacks->encoding : objects_class_encoding(stacks->vm);
    stacks->knows_encoding = true;
    g_autofree char *signature = objects_read_header(stacks->vm, stacks->encoding, header, bytes);
    *bytes = signature ? *bytes : 0;
    return class_frame(stacks, signature ? signature : "", signature ? strlen(signature) : 0);
}

Frame *sample_stacks_class_of_header(SampleStacks *stacks, const uint64_t header[OBJECT_HEADER_WORDS])
{
    return read_header(stacks, header, &(int64_t){ 0 });
}

static Frame *class_of_header(SampleStacks *stacks, SampleRecord *fixed)
{
    int64_t bytes;
    Frame *class = read_header(stacks, fixed->object_header, &bytes);
    if (bytes > 0)
        fixed->count = MAX((fixed->weight + (uint64_t)g_random_double_range(0, (double)bytes)) / (uint64_t)bytes, 1);
    return class;
}

/* Takes the stack. */
static StackId with_leaf(StackId callers, Frame *leaf)
{
    StackId stack = stack_extend(callers, leaf);
    stack_release(callers);
    return stack;
}

WalkResult sample_stacks_walk(SampleStacks *stacks, ParsedSample *parsed)
{
    SampleRecord *fixed = &parsed->fixed;
    if (parsed->capture.is_unmounted && fixed->thread_state == UNMOUNTED_NOT_STARTED)
        return (WalkResult){ stack_of_mark(MARK_NOT_STARTED) };
    Frame *leaf = fixed->flags & SAMPLE_OBJECT_HEADER ? class_of_header(stacks, fixed)
                  : fixed->class_name_bytes && !parsed->capture.is_unmounted
                      ? class_frame(stacks, parsed->class_name, fixed->class_name_bytes)
                      : NULL;
    WalkResult result = walker_walk(stacks->walker, &parsed->capture, leaf);
    if (result.pinning_method) {
        g_autofree char *name = g_strdup_printf(PINNED_MARK "%s]", result.pinning_method);
        Frame *mark = frame_intern(name, "", 0, FRAME_MARK);
        result.stack = with_leaf(result.stack, mark);
        frame_release(mark);
    }
    return result;
}

/* A constructor of another class may be what makes the exception, so only those up to its own class's go. */
StackId sample_stacks_of_exception(StackId stack)
{
    const Frame *class = stack_leaf(stack);
    if (class->kind != FRAME_CLASS)
        return stack;
    StackId maker = stack_caller(stack);
    while (maker != NO_STACK && g_str_has_suffix(stack_leaf(maker)->name, ".fillInStackTrace"))
        maker = stack_caller(maker);
    for (StackId node = maker; node != NO_STACK && g_str_has_suffix(stack_leaf(node)->name, ".<init>");
         node = stack_caller(node))
        if (strlen(stack_leaf(node)->name) == strlen(class->name) + strlen(".<init>") &&
            g_str_has_prefix(stack_leaf(node)->name, class->name))
            maker = stack_caller(node);
    StackId shorter = stack_extend(maker, (Frame *)(uintptr_t) class);
    stack_release(stack);
    return shorter;
}

StackId sample_stacks_of_wait(SampleStacks *stacks, const ParsedSample *parsed, StackId stack)
{
    bool has_mark = parsed->capture.is_pinned && stack_leaf(stack)->kind == FRAME_MARK;
    return stack_extend(has_mark ? stack_caller(stack) : stack,
                        class_frame(stacks, parsed->class_name, parsed->fixed.class_name_bytes));
}
