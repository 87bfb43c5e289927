/* Whole stacks, the heaviest first, each with its leaf on top. */
#include "base/text.h"
#include "exporters/call_tree.h"
#include "exporters/formats.h"
#include "exporters/report_text.h"

#include <inttypes.h>
#include <string.h>

static int compare_calls(const void *left, const void *right)
{
    const Call *a = *(const Call *const *)left, *b = *(const Call *const *)right;
    int64_t first = ABS(a->self - a->base_self), second = ABS(b->self - b->base_self);
    return (first < second) - (first > second);
}

static void append_trace(GString *out, const Profile *profile, const CallTree *tree, const Call *leaf)
{
    const ValueType *value = &profile_shown(profile)->value;
    g_string_append_printf(out, "\n--- %" PRId64 " %s (%.2f%%)", leaf->self,
                           strcmp(value->unit, "count") == 0 ? value->type : value->unit,
                           percent_of(leaf->self, call_at(tree, TREE_ROOT)->total));
    if (profile->has_base)
        g_string_append_printf(out, ", change %+" PRId64, leaf->self - leaf->base_self);
    for (const Call *call = leaf; call->depth > 0; call = call_at(tree, call->parent)) {
        g_string_append_printf(out, "\n  [%2u] ", leaf->depth - call->depth);
        text_append_printable(out, call->name, "");
    }
    g_string_append_c(out, '\n');
}

GBytes *traces_encode(const Profile *profile)
{
    g_autoptr(CallTree) tree = call_tree_create(profile, profile->looks.reverse);
    if (tree->too_large)
        return NULL;
    g_autoptr(GPtrArray) leaves = g_ptr_array_new();
    for (guint i = 0; i < tree->calls->len; i++)
        if (call_at(tree, i)->self > 0 || call_at(tree, i)->base_self > 0)
            g_ptr_array_add(leaves, &g_array_index(tree->calls, Call, i));
    g_ptr_array_sort(leaves, compare_calls);
    GString *out = g_string_new(NULL);
    report_append_heading(out, profile);
    int64_t limit = profile->looks.limit;
    for (guint i = 0; i < leaves->len && (limit == 0 || i < limit) && out->len <= TEXT_LIMIT; i++)
        append_trace(out, profile, tree, leaves->pdata[i]);
    return format_finish_text(out);
}
