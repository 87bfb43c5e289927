/* One line a stack, root first: "a;b;c 42". A comparison has the base before the value, as flame graph tools want it.
 */
#include "base/text.h"
#include "exporters/formats/call_paths.h"
#include "exporters/formats/formats.h"

#include <inttypes.h>

void collapsed_encode(const Profile *profile, const RenderOptions *options, Body *body)
{
    g_autoptr(CallPaths) paths = call_paths_create(profile, options->reverse);
    g_autoptr(GString) line = g_string_new(NULL);
    g_autoptr(GArray) lengths = g_array_new(FALSE, TRUE, sizeof(size_t)); /* of the line, at each depth */
    for (guint i = 0; i < paths->paths->len && body_has_room(body); i++) {
        guint depth = call_paths_open(paths, i);
        g_array_set_size(lengths, paths->calls->len + 1);
        g_string_truncate(line, g_array_index(lengths, size_t, depth));
        for (; depth < paths->calls->len; depth++) {
            text_append_printable(g_string_append(line, depth > 0 ? ";" : ""), call_at(paths, depth)->name, ";");
            g_array_index(lengths, size_t, depth + 1) = line->len;
        }
        const Estimate *self = &call_path_at(paths, i)->self;
        g_string_append_len(body->text, line->str, (gssize)line->len);
        if (profile->has_base)
            g_string_append_printf(body->text, " %" PRId64, self->base);
        g_string_append_printf(body->text, " %" PRId64 "\n", self->value);
    }
}
