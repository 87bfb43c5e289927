/* Every method, class or package with its self and its total value, in the unit of the heading. */
#include "base/text.h"
#include "exporters/formats.h"
#include "exporters/method_table.h"
#include "exporters/report_text.h"

#include <inttypes.h>

GBytes *flat_encode(const Profile *profile)
{
    static const char *const groups[] = { "method", "class", "package" };
    g_autoptr(GPtrArray) table = method_table_create(profile);
    method_table_sort(table, true);
    int64_t whole = profile_total(profile, profile->shown_column), limit = profile->looks.limit;
    GString *out = g_string_new(NULL);
    report_append_heading(out, profile);
    g_string_append_printf(out, "\n%14s %7s %14s %7s", "self", "", "total", "");
    if (profile->has_base)
        g_string_append_printf(out, " %14s %14s", "self change", "total change");
    g_string_append_printf(out, "  %s\n", groups[profile->options.shaping.grouping]);
    for (guint i = 0; i < table->len && (limit == 0 || i < limit); i++) {
        const MethodSum *sum = table->pdata[i];
        g_string_append_printf(out, "%14" PRId64 " %6.2f%% %14" PRId64 " %6.2f%%", sum->self,
                               percent_of(sum->self, whole), sum->total, percent_of(sum->total, whole));
        if (profile->has_base)
            g_string_append_printf(out, " %+14" PRId64 " %+14" PRId64, sum->self - sum->base_self,
                                   sum->total - sum->base_total);
        text_append_printable(g_string_append(out, "  "), sum->name, "");
        g_string_append_c(out, '\n');
    }
    return format_finish_text(out);
}
