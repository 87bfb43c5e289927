#include "cli/heap_objects.h"

#include "base/text.h"
#include "base/units.h"
#include "cli/remote.h"

#include <inttypes.h>

enum { SHOWN_FRAMES = 6 };

static void append_joined(GString *out, const json_t *texts, const char *separator, size_t most)
{
    for (size_t i = 0; i < MIN(json_array_size(texts), most); i++) {
        const char *text = json_string_value(json_array_get(texts, i));
        text_append_printable(g_string_append(out, i ? separator : ""), text ? text : "", "");
    }
    g_string_append_c(out, '\n');
}

static void append_paths(GString *out, const json_t *paths)
{
    g_string_append_printf(out, " can be reached.\n\n%12s  path\n", "instances");
    for (size_t i = 0; i < json_array_size(paths); i++) {
        const json_t *path = json_array_get(paths, i);
        g_string_append_printf(out, "%12" PRId64 "  ", json_whole(path, "instances"));
        append_joined(out, json_object_get(path, "chain"), " -> ", SIZE_MAX);
    }
}

static void append_objects(GString *out, const json_t *objects, bool is_collected)
{
    g_string_append_printf(out, ", %s.\n\n%9s %12s  allocated by\n",
                           is_collected ? "after a collection" : "which may include garbage; --gc collects that first",
                           "bytes", "length");
    for (size_t i = 0; i < json_array_size(objects); i++) {
        const json_t *object = json_array_get(objects, i), *stack = json_object_get(object, "allocated_by");
        g_autofree char *bytes = units_format_size(json_whole(object, "bytes"));
        g_autofree char *length = g_strdup_printf("%" PRId64, json_whole(object, "length"));
        g_string_append_printf(out, "%9s %12s  %s", bytes,
                               json_is_integer(json_object_get(object, "length")) ? length : "-",
                               json_is_array(stack) ? "" : "not sampled");
        append_joined(out, stack, " <- ", SHOWN_FRAMES);
    }
}

GString *heap_objects_table(const json_t *answer)
{
    GString *out = g_string_new(NULL);
    g_string_append_printf(out, "%" PRId64 " instances of ", json_whole(answer, "instances"));
    text_append_printable(out, json_text(answer, "class"), "");
    if (json_object_get(answer, "paths"))
        append_paths(out, json_object_get(answer, "paths"));
    else
        append_objects(out, json_object_get(answer, "objects"),
                       json_is_true(json_object_get(answer, "collected_first")));
    return out;
}
