/* Every method, class or package with its self and its total value. */
#include "base/text.h"
#include "exporters/formats/formats.h"
#include "exporters/formats/method_table.h"
#include "exporters/formats/report_text.h"

static void append_value(GString *out, const Profile *profile, const Estimate *estimate, int64_t whole)
{
    g_autofree char *value = report_value(profile, estimate->value);
    g_autofree char *error = report_error(profile, estimate);
    g_string_append_printf(out, "%9s %-10s %6.2f%%", value, error, percent_of(estimate->value, whole));
}

static void append_change(GString *out, const Profile *profile, const Estimate *estimate)
{
    g_autofree char *change = report_change(profile, estimate->value - estimate->base);
    g_string_append_printf(out, " %12s%s", change, report_noise_mark(profile, estimate));
}

void flat_encode(const Profile *profile, const RenderOptions *options, Body *body)
{
    static const char *const groups[] = { "method", "class", "package" };
    g_autoptr(GPtrArray) table = method_table_create(profile);
    method_table_sort(table, profile, METHOD_SELF);
    int64_t whole = profile_total(profile, profile->shown_column), limit = options->limit;
    GString *out = body->text;
    report_append_heading(out, profile, options);
    g_string_append_printf(out, "\n%9s %17s %9s %17s", "self", "", "total", "");
    if (profile->has_base)
        g_string_append_printf(out, " %12s  %12s ", "self change", "total change");
    g_string_append_printf(out, "  %s\n", groups[profile->options.shaping.grouping]);
    for (guint i = 0; i < table->len && (limit == 0 || i < limit) && body_has_room(body); i++) {
        const MethodSum *sum = table->pdata[i];
        append_value(out, profile, &sum->self, whole);
        append_value(g_string_append_c(out, ' '), profile, &sum->total, whole);
        if (profile->has_base) {
            append_change(out, profile, &sum->self);
            append_change(out, profile, &sum->total);
        }
        text_append_printable(g_string_append(out, "  "), sum->name, "");
        g_string_append_c(out, '\n');
    }
}
