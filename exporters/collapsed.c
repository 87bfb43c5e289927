/* One line a stack, root first: "a;b;c 42". Frames that differ only in their line become one. */
#include "base/text.h"
#include "exporters/formats.h"

#include <inttypes.h>
#include <string.h>

/* As flame graph tools know them. */
static const char *kind_suffix(FrameKind kind)
{
    static const char *const suffixes[FRAME_LABEL + 1] = {
        [FRAME_INTERPRETED] = "_[0]", [FRAME_COMPILED] = "_[j]", [FRAME_INLINED] = "_[i]", [FRAME_KERNEL] = "_[k]",
        [FRAME_NATIVE] = "_[n]",      [FRAME_CPP] = "_[c]",      [FRAME_STUB] = "_[s]",
    };
    return suffixes[kind] ? suffixes[kind] : "";
}

typedef struct {
    const Profile *profile;
    GPtrArray *frames;
    GString *line;
} Liner;

static void append_bracketed(GString *line, const char *text)
{
    g_string_append_c(line, '[');
    text_append_printable(line, text, ";");
    g_string_append(line, "];");
}

static void write_stack(Liner *liner, const Row *row)
{
    const Profile *profile = liner->profile;
    g_string_truncate(liner->line, 0);
    if (profile->subjects->len > 1)
        append_bracketed(liner->line, row->subject->id);
    if (profile->options.exact_threads && *row->thread)
        append_bracketed(liner->line, row->thread);
    g_ptr_array_set_size(liner->frames, 0);
    for (StackId stack = row->stack; stack != NO_STACK; stack = stack_caller(stack))
        g_ptr_array_add(liner->frames, (void *)(uintptr_t)stack_leaf(stack));
    for (guint i = liner->frames->len; i-- > 0;) {
        const Frame *frame = liner->frames->pdata[i];
        text_append_printable(liner->line, frame->name, ";");
        g_string_append(liner->line, profile->options.frame_kinds ? kind_suffix(frame->kind) : "");
        g_string_append(liner->line, i > 0 ? ";" : "");
    }
}

GBytes *collapsed_encode(const Profile *profile)
{
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    g_autoptr(GString) line = g_string_new(NULL);
    Liner liner = { profile, frames, line };
    /* The first pass sums by the text's hash, so that no text is kept twice. */
    g_autoptr(GHashTable) sums = g_hash_table_new(NULL, NULL);
    g_autofree uint64_t *hashes = g_new0(uint64_t, profile->rows->len + 1);
    size_t bytes = 0;
    for (guint i = 0; i < profile->rows->len && bytes <= TEXT_LIMIT; i++) {
        write_stack(&liner, profile_row(profile, i));
        void *key = GSIZE_TO_POINTER(hashes[i] = text_hash(0, line->str, line->len));
        bytes += g_hash_table_contains(sums, key) ? 0 : line->len;
        int64_t sum = (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(sums, key));
        g_hash_table_insert(
            sums, key, GSIZE_TO_POINTER(add_saturating(sum, profile_row(profile, i)->values[profile->shown_column])));
    }
    if (bytes > TEXT_LIMIT)
        return NULL;
    GString *out = g_string_new(NULL);
    for (guint i = 0; i < profile->rows->len; i++) {
        void *sum = NULL;
        if (g_hash_table_steal_extended(sums, GSIZE_TO_POINTER(hashes[i]), NULL, &sum) && sum) {
            write_stack(&liner, profile_row(profile, i));
            g_string_append_printf(out, "%s %" PRIu64 "\n", line->str, GPOINTER_TO_SIZE(sum));
        }
    }
    return g_string_free_to_bytes(out);
}
