#include "model/shaping.h"

#include "base/text.h"
#include "model/java_names.h"

#include <string.h>

typedef struct {
    Frame *shown; /* NULL if it is left out */
    bool included, excluded;
} ShownFrame;

struct Shaper {
    Shaping shaping;
    bool looks_at_frames;
    GHashTable *shown_frames, *stacks;
    GPtrArray *frames;
    Allowance *allowance;
    size_t stack_bytes;
};

/* With their entries in the tables, and a name of its own for the frame. */
enum { SHOWN_FRAME_BYTES = 256, SHAPED_STACK_BYTES = 24 };

static _Atomic size_t memory;

static void known_frame_destroy(void *known_frame)
{
    frame_release(((ShownFrame *)known_frame)->shown);
    g_free(known_frame);
}

Shaper *shaper_create(const Shaping *shaping, Allowance *allowance)
{
    Shaper shaper = { *shaping,
                      shaping->include || shaping->exclude || shaping->grouping || shaping->mode ||
                          shaping->simple_names || shaping->signatures || shaping->annotate || shaping->no_native,
                      g_hash_table_new_full(NULL, NULL, NULL, known_frame_destroy),
                      g_hash_table_new_full(NULL, NULL, NULL, stack_release_element),
                      g_ptr_array_new(),
                      allowance };
    return g_memdup2(&shaper, sizeof shaper);
}

void shaper_destroy(Shaper *shaper)
{
    g_hash_table_unref(shaper->stacks);
    memory -= shaper->stack_bytes;
    g_hash_table_unref(shaper->shown_frames);
    g_ptr_array_unref(shaper->frames);
    g_free(shaper);
}

/* As flame graph tools know them. */
static const char *kind_suffix(FrameKind kind)
{
    static const char *const suffixes[FRAME_LABEL + 1] = {
        [FRAME_INTERPRETED] = "_[0]", [FRAME_COMPILED] = "_[j]", [FRAME_INLINED] = "_[i]", [FRAME_KERNEL] = "_[k]",
        [FRAME_NATIVE] = "_[n]",      [FRAME_CPP] = "_[c]",      [FRAME_STUB] = "_[s]",
    };
    return suffixes[kind] ? suffixes[kind] : "";
}

static void group_name(GString *name, const Frame *frame, Grouping grouping)
{
    if (frame_is_java(frame))
        g_string_truncate(name, java_name_owner_length(name->str));
    if (frame_is_java(frame) || frame->kind == FRAME_CLASS) {
        size_t package = java_name_owner_length(name->str);
        if (grouping == GROUP_PACKAGE)
            g_string_append(g_string_truncate(name, package), package ? "" : "[no package]");
    } else if (frame->kind == FRAME_CPP && grouping == GROUP_CLASS && strstr(name->str, "::")) {
        g_string_truncate(name, (size_t)(g_strrstr(name->str, "::") - name->str));
    } else if (frame->kind != FRAME_MARK) {
        /* Where a saved profile tells no library, C++ is taken to be the JVM's. */
        bool is_of_jvm = frame->kind == FRAME_STUB ||
                         (frame->kind == FRAME_CPP && (!*frame->file || strcmp(frame->file, "libjvm.so") == 0));
        g_string_assign(name, frame->kind == FRAME_KERNEL ? "[kernel]" : is_of_jvm ? "[JVM]" : "[native]");
    }
}

static void drop_package(GString *name, bool ends_in_method)
{
    g_autofree char *class_name = g_strndup(name->str, ends_in_method ? java_name_owner_length(name->str) : name->len);
    size_t package = java_name_owner_length(class_name);
    g_string_erase(name, 0, package ? (gssize)package + 1 : 0);
}

static Frame *shown_frame(const Shaping *shaping, const Frame *frame)
{
    bool native = frame_is_native(frame) || frame->kind == FRAME_KERNEL;
    if ((native && shaping->no_native) || (frame->kind == FRAME_KERNEL && shaping->mode == MODE_USER))
        return NULL;
    bool method = frame_is_java(frame) && shaping->grouping == GROUP_METHOD;
    g_autoptr(GString) name = g_string_new(frame->name);
    if (shaping->grouping != GROUP_METHOD)
        group_name(name, frame, shaping->grouping);
    if (shaping->simple_names && shaping->grouping != GROUP_PACKAGE &&
        (frame_is_java(frame) || frame->kind == FRAME_CLASS))
        drop_package(name, method);
    if (shaping->signatures && method)
        java_name_append_parameters(name, frame->signature, shaping->simple_names);
    g_string_append(name, shaping->annotate ? kind_suffix(frame->kind) : "");
    if (shaping->grouping != GROUP_METHOD)
        return frame_intern(name->str, "", 0, frame_is_java(frame) ? FRAME_COMPILED : frame->kind);
    /* A simple name no longer tells where the file is. */
    g_autofree char *file = frame_source_path(frame);
    return frame_intern_like(
        (Frame){ name->str, file, frame->signature, frame->build_id, .line = frame->line, .kind = frame->kind });
}

static const ShownFrame *look_up_frame(Shaper *shaper, const Frame *frame)
{
    ShownFrame *known_frame = g_hash_table_lookup(shaper->shown_frames, frame);
    if (!known_frame) {
        const Shaping *shaping = &shaper->shaping;
        allowance_take(shaper->allowance, SHOWN_FRAME_BYTES);
        known_frame = g_new(ShownFrame, 1);
        *known_frame = (ShownFrame){ shown_frame(shaping, frame), text_matches_any(shaping->include, frame->name),
                                     text_matches_any(shaping->exclude, frame->name) };
        g_hash_table_insert(shaper->shown_frames, (void *)(uintptr_t)frame, known_frame);
    }
    return known_frame;
}

/* Returns whether the stack is kept. */
static bool list_frames(Shaper *shaper, StackId stack)
{
    const Shaping *shaping = &shaper->shaping;
    GPtrArray *frames = shaper->frames;
    bool included = !shaping->include, in_kernel = false;
    g_ptr_array_set_size(frames, 0);
    for (; stack != NO_STACK; stack = stack_caller(stack)) {
        const ShownFrame *known_frame = look_up_frame(shaper, stack_leaf(stack));
        if (known_frame->excluded)
            return false;
        included = included || known_frame->included;
        in_kernel = in_kernel || stack_leaf(stack)->kind == FRAME_KERNEL;
        bool repeats = shaping->grouping != GROUP_METHOD && frames->len > 0 &&
                       frames->pdata[frames->len - 1] == known_frame->shown;
        if (known_frame->shown && !repeats)
            g_ptr_array_add(frames, known_frame->shown);
        else if (frames->len == 0 && stack_caller(stack) == NO_STACK)
            g_ptr_array_add(frames, frame_mark(MARK_UNKNOWN_NATIVE));
    }
    return included && (in_kernel || shaping->mode != MODE_KERNEL);
}

static bool is_deeper(StackId stack, uint32_t limit)
{
    for (uint32_t depth = 0; stack != NO_STACK && limit > 0; stack = stack_caller(stack))
        if (++depth > limit)
            return true;
    return false;
}

StackId shaper_apply(Shaper *shaper, StackId stack)
{
    uint32_t limit = shaper->shaping.max_depth;
    void *known;
    if (!shaper->looks_at_frames && !is_deeper(stack, limit))
        return stack;
    if (g_hash_table_lookup_extended(shaper->stacks, GUINT_TO_POINTER(stack), NULL, &known))
        return GPOINTER_TO_UINT(known);
    StackId shaped = NO_STACK;
    size_t new_bytes = 0;
    if (list_frames(shaper, stack)) {
        GPtrArray *frames = shaper->frames;
        if (limit > 0 && frames->len > limit) {
            g_ptr_array_set_size(frames, (gint)limit - 1);
            g_ptr_array_add(frames, frame_mark(MARK_TRUNCATED));
        }
        shaped = stack_intern_measured((Frame *const *)frames->pdata, frames->len, &new_bytes);
    }
    shaper->stack_bytes += new_bytes;
    memory += new_bytes;
    allowance_take(shaper->allowance, new_bytes + SHAPED_STACK_BYTES);
    g_hash_table_insert(shaper->stacks, GUINT_TO_POINTER(stack), GUINT_TO_POINTER(shaped));
    return shaped;
}

size_t stacks_unkept_memory(void)
{
    size_t all = stacks_memory();
    return all - MIN(all, stacks_kept_memory() + memory);
}
