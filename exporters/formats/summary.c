/* A page of text: what was measured, how far it can be trusted, and the hottest methods. */
#include "base/text.h"
#include "exporters/formats/formats.h"
#include "exporters/formats/method_table.h"
#include "exporters/formats/report_text.h"
#include "exporters/formats/waits_text.h"

#include <inttypes.h>

enum { SHOWN_METHODS = 20 };

static void append_value(GString *out, const Profile *profile, const Estimate *estimate, int64_t whole)
{
    g_autofree char *value = report_value(profile, estimate->value);
    g_autofree char *error = report_error(profile, estimate);
    g_string_append_printf(out, "%9s %-10s %5.1f%%", value, error, percent_of(estimate->value, whole));
}

static void append_table(Body *body, const Profile *profile, GPtrArray *table, bool by_self, int64_t limit)
{
    GString *out = body->text;
    int64_t whole = profile_total(profile, profile->shown_column);
    method_table_sort(table, profile, by_self);
    g_string_append_printf(out, "\n%9s %16s %9s %16s%s  by %s\n", "self", "", "total", "",
                           profile->has_base ? "    change " : "", by_self ? "self" : "total, callees included");
    for (guint i = 0; i < MIN(table->len, limit ? limit : SHOWN_METHODS) && body_has_room(body); i++) {
        const MethodSum *sum = table->pdata[i];
        const Estimate *ranked = by_self ? &sum->self : &sum->total;
        if (by_self && ranked->value == ranked->base)
            break;
        append_value(out, profile, &sum->self, whole);
        append_value(g_string_append_c(out, ' '), profile, &sum->total, whole);
        g_autofree char *change = report_change(profile, ranked->value - ranked->base);
        if (profile->has_base)
            g_string_append_printf(out, " %9s%s", change, report_noise_mark(profile, ranked));
        text_append_printable(g_string_append(out, "  "), sum->name, "");
        g_string_append_c(out, '\n');
    }
}

static void append_conclusion(GString *out, const Profile *profile, const GPtrArray *table)
{
    guint changed = 0;
    for (guint i = 0; i < table->len; i++) {
        const MethodSum *sum = table->pdata[i];
        changed += estimate_is_significant(&sum->self, profile_base_coarseness(profile)) ||
                   estimate_is_significant(&sum->total, profile_base_coarseness(profile));
    }
    g_autofree char *text = changed
                                ? g_strdup_printf("%u of %u entries have changed significantly", changed, table->len)
                                : g_strdup("no significant change");
    report_append_line(out, "Result", text);
}

static void append_marks(GString *out, const Profile *profile, const GPtrArray *table)
{
    for (guint i = 0; i < table->len; i++) {
        const MethodSum *sum = table->pdata[i];
        for (Mark mark = 0; mark < MARK_LIMIT; mark++)
            if (sum->name == frame_mark(mark)->name && sum->total.value > 0)
                g_string_append_printf(out, "%-8s%.2f%% is under %s\n", "Note",
                                       percent_of(sum->total.value, profile_total(profile, profile->shown_column)),
                                       sum->name);
    }
}

/* A saved profile does not know the buffer. */
static void append_sampling(GString *out, const Profile *profile)
{
    bool saved = profile->resources->len > 0 && ((const Resource *)profile->resources->pdata[0])->pid == 0;
    if (!profile->covered.taken_is_guessed)
        g_string_append_printf(out, "\nTotal samples       : %" PRId64 "\n",
                               profile->covered.taken[profile_shown_pair(profile)]);
    if (!saved)
        g_string_append_printf(out, "Frame buffer usage  : %.2f%%\n", 100 * profile->buffer_usage);
}

void summary_encode(const Profile *profile, const RenderOptions *options, Body *body)
{
    g_autoptr(GPtrArray) table = method_table_create(profile);
    report_append_heading(body->text, profile, options);
    append_marks(body->text, profile, table);
    if (profile->has_base)
        append_conclusion(body->text, profile, table);
    append_sampling(body->text, profile);
    if (table->len > 0) {
        append_table(body, profile, table, true, options->limit);
        append_table(body, profile, table, false, options->limit);
    }
    waits_append_text(body->text, profile);
}
