/* The call tree for the viewer in web/, and for scripts. docs/reports.md has the fields. */
#include "base/clock.h"
#include "base/text.h"
#include "exporters/call_tree.h"
#include "exporters/formats.h"
#include "exporters/report_text.h"
#include "exporters/waits.h"

#include <inttypes.h>

enum { SHOWN_HISTOGRAMS = 50 };

static void append_string(GString *out, const char *before, const char *text)
{
    text_append_json(g_string_append_c(g_string_append(out, before), '"'), text);
    g_string_append_c(out, '"');
}

/* There are millions of these, and printf would take most of the time. */
static void append_number(GString *out, uint64_t number)
{
    char text[24], *at = text + sizeof text;
    *--at = ',';
    do {
        *--at = (char)('0' + number % 10);
    } while (number /= 10);
    g_string_append_len(out, at, text + sizeof text - at);
}

static void end_array(GString *out)
{
    g_string_append_c(g_string_truncate(out, out->len - (out->str[out->len - 1] == ',')), ']');
}

static void append_calls(GString *out, const Profile *profile, const CallTree *tree)
{
    static const char *const kinds[] = { "java", "java", "java",   "class", "native",
                                         "c++",  "stub", "kernel", "mark",  "label" };
    g_autoptr(GHashTable) positions = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    g_string_append(out, ",\n\"calls\":[");
    for (uint32_t at = TREE_ROOT; (at = call_tree_next(tree, at, true)) != NO_CALL;) {
        const Call *call = call_at(tree, at);
        void *position;
        if (!g_hash_table_lookup_extended(positions, call->name, NULL, &position)) {
            g_hash_table_insert(positions, (void *)(uintptr_t)call->name, position = GUINT_TO_POINTER(frames->len));
            g_ptr_array_add(frames, (void *)(uintptr_t)call);
        }
        append_number(out, GPOINTER_TO_UINT(position));
        append_number(out, call->depth);
        append_number(out, (uint64_t)call->self);
        if (profile->has_base)
            append_number(out, (uint64_t)call->base_self);
    }
    end_array(out);
    g_string_append(out, ",\n\"frames\":[");
    for (guint i = 0; i < frames->len; i++) {
        const Call *call = frames->pdata[i];
        append_string(out, "[", call->name);
        append_string(out, ",", kinds[call->kind]);
        g_string_append(out, "],");
    }
    end_array(out);
}

static void append_waits(GString *out, const char *key, GHashTable *by_name)
{
    g_autoptr(GPtrArray) names = waits_rank(by_name, SHOWN_HISTOGRAMS);
    g_string_append_printf(out, ",\n\"%s\":[", key);
    for (guint i = 0; i < names->len; i++) {
        const Waits *waits = g_hash_table_lookup(by_name, names->pdata[i]);
        append_string(out, "{\"name\":", names->pdata[i]);
        g_string_append_printf(out, ",\"delay\":%" PRId64 ",\"counts\":[", waits->delay);
        for (int length = 0; length < WAIT_CLASSES; length++)
            append_number(out, (uint64_t)waits->counts[length]);
        end_array(out);
        g_string_append(out, "},");
    }
    end_array(out);
}

GBytes *json_encode(const Profile *profile)
{
    g_autoptr(CallTree) tree = call_tree_create(profile, false);
    if (tree->too_large)
        return NULL;
    const Looks *looks = &profile->looks;
    g_autofree char *title = report_title(profile);
    GString *out = g_string_new(NULL);
    append_string(out, "{\"title\":", title);
    append_string(out, ",\"value\":", profile_shown(profile)->value.type);
    append_string(out, ",\"unit\":", profile_shown(profile)->value.unit);
    g_string_append_printf(out, ",\"total\":%" PRId64 ",\"from\":%.3f,\"to\":%.3f,\"sampled_seconds\":%.3f",
                           call_at(tree, TREE_ROOT)->total, in_seconds(clock_to_unix(profile->start)),
                           in_seconds(clock_to_unix(profile->end)), in_seconds(profile->duration));
    if (profile->has_base)
        g_string_append_printf(out, ",\"base_total\":%" PRId64, call_at(tree, TREE_ROOT)->base_total);
    g_string_append_printf(
        out, ",\"looks\":{\"reverse\":%s,\"width\":%" PRId64 ",\"height\":%" PRId64 ",\"minwidth\":%g},\"notes\":[",
        looks->reverse ? "true" : "false", looks->width, looks->frame_height, looks->least_width);
    for (guint i = 0; i < profile->comments->len; i++)
        append_string(out, i ? "," : "", profile->comments->pdata[i]);
    end_array(out);
    append_waits(out, "waits_by_class", profile->waits_by_class);
    append_waits(out, "waits_by_thread", profile->waits_by_thread);
    append_calls(out, profile, tree);
    return format_finish_text(g_string_append(out, "}\n"));
}
