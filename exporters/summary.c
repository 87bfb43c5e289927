/* A page of text: what was measured, how far it can be trusted, and the hottest methods. */
#include "base/text.h"
#include "exporters/formats.h"
#include "exporters/method_table.h"
#include "exporters/report_text.h"
#include "exporters/waits.h"

#include <inttypes.h>

enum { SHOWN_METHODS = 20 };

static void append_table(GString *out, const Profile *profile, GPtrArray *table, bool by_self)
{
    int64_t whole = profile_total(profile, profile->shown_column);
    method_table_sort(table, by_self);
    g_string_append_printf(out, "\n%9s %6s %9s %6s%s  by %s\n", "self", "", "total", "",
                           profile->has_base ? "    change" : "", by_self ? "self" : "total, callees included");
    for (guint i = 0; i < MIN(table->len, profile->looks.limit ? profile->looks.limit : SHOWN_METHODS); i++) {
        const MethodSum *sum = table->pdata[i];
        if (by_self && sum->self == sum->base_self)
            break;
        g_autofree char *self = report_value(profile, sum->self);
        g_autofree char *total = report_value(profile, sum->total);
        g_autofree char *change =
            report_change(profile, by_self ? sum->self - sum->base_self : sum->total - sum->base_total);
        g_string_append_printf(out, "%9s %5.1f%% %9s %5.1f%%", self, percent_of(sum->self, whole), total,
                               percent_of(sum->total, whole));
        if (profile->has_base)
            g_string_append_printf(out, " %9s", change);
        text_append_printable(g_string_append(out, "  "), sum->name, "");
        g_string_append_c(out, '\n');
    }
}

static void append_marks(GString *out, const Profile *profile, const GPtrArray *table)
{
    for (guint i = 0; i < table->len; i++) {
        const MethodSum *sum = table->pdata[i];
        for (Mark mark = 0; mark < MARK_LIMIT; mark++)
            if (sum->name == frame_mark(mark)->name && sum->total > 0)
                g_string_append_printf(out, "%-8s%.2f%% is under %s\n", "Note",
                                       percent_of(sum->total, profile_total(profile, profile->shown_column)),
                                       sum->name);
    }
}

/* A saved profile knows neither how many samples its estimates come from, nor the buffer. */
static void append_sampling(GString *out, const Profile *profile)
{
    bool counted = profile_shown(profile)->events & (EVENTS_PERIODIC | EVENT_BIT(EVENT_THREADS));
    bool saved = profile->subjects->len > 0 && ((const Subject *)profile->subjects->pdata[0])->pid == 0;
    if (counted || !saved)
        g_string_append_printf(out, "\nTotal samples       : %" PRId64 "\n",
                               counted ? profile_total(profile, 0) : profile->taken);
    if (!saved)
        g_string_append_printf(out, "Frame buffer usage  : %.2f%%\n", 100 * profile->buffer_usage);
}

GBytes *summary_encode(const Profile *profile)
{
    GString *out = g_string_new(NULL);
    g_autoptr(GPtrArray) table = method_table_create(profile);
    report_append_heading(out, profile);
    append_marks(out, profile, table);
    append_sampling(out, profile);
    if (table->len > 0) {
        append_table(out, profile, table, true);
        append_table(out, profile, table, false);
    }
    waits_append_text(out, profile);
    return format_finish_text(out);
}
