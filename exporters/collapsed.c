/* One line a stack, root first: "a;b;c 42". A comparison has the base before the value, as flame graph tools want it.
 */
#include "base/text.h"
#include "exporters/call_tree.h"
#include "exporters/formats.h"

#include <inttypes.h>

GBytes *collapsed_encode(const Profile *profile)
{
    g_autoptr(CallTree) tree = call_tree_create(profile, profile->looks.reverse);
    if (tree->too_large)
        return NULL;
    g_autoptr(GString) line = g_string_new(NULL);
    g_autoptr(GArray) lengths = g_array_new(FALSE, TRUE, sizeof(size_t)); /* of the line, at each depth */
    GString *out = g_string_new(NULL);
    for (uint32_t at = TREE_ROOT; (at = call_tree_next(tree, at, true)) != NO_CALL && out->len <= TEXT_LIMIT;) {
        const Call *call = call_at(tree, at);
        g_array_set_size(lengths, call->depth + 1);
        g_string_append(g_string_truncate(line, g_array_index(lengths, size_t, call->depth - 1)),
                        call->depth > 1 ? ";" : "");
        text_append_printable(line, call->name, ";");
        g_array_index(lengths, size_t, call->depth) = line->len;
        if (call->self == 0 && call->base_self == 0)
            continue;
        g_string_append_len(out, line->str, (gssize)line->len);
        if (profile->has_base)
            g_string_append_printf(out, " %" PRId64, call->base_self);
        g_string_append_printf(out, " %" PRId64 "\n", call->self);
    }
    return format_finish_text(out);
}
