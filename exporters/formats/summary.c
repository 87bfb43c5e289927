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

static bool is_idle(const MethodSum *sum)
{
    return sum->name == frame_mark(MARK_IDLE)->name;
}

static int64_t idle_value(const GPtrArray *table)
{
    for (guint i = 0; i < table->len; i++)
        if (is_idle(table->pdata[i]))
            return ((const MethodSum *)table->pdata[i])->total.value;
    return 0;
}

/* Without their packages, all frames would pass for the application's. */
static bool tells_own_code(const Profile *profile, const GPtrArray *table)
{
    const Shaping *shaping = &profile->options.shaping;
    for (guint i = 0; i < table->len && !shaping->simple_names && shaping->grouping != GROUP_PACKAGE; i++) {
        const MethodSum *sum = table->pdata[i];
        if (sum->own.value != sum->self.value && sum->is_own)
            return true;
    }
    return false;
}

/* Such as a server's filters, which every request goes through on its way to the application. */
static bool is_plumbing(const MethodSum *sum)
{
    return sum->leads_to_own > sum->total.value / 2;
}

typedef struct {
    const Profile *profile;
    GPtrArray *table;
    int64_t whole, limit;
    bool tells_own_code;
} Tables;

static void append_table(Body *body, const Tables *tables, MethodValue by)
{
    const Profile *profile = tables->profile;
    GString *out = body->text;
    bool hides_plumbing = by == METHOD_TOTAL && tables->tells_own_code;
    const char *order = by == METHOD_OWN    ? "the application's own code, with the library code that it calls"
                        : by == METHOD_SELF ? "by self"
                        : hides_plumbing ? "by total, callees included, without the plumbing that calls the application"
                                         : "by total, callees included";
    method_table_sort(tables->table, profile, by);
    g_string_append_printf(out, "\n%9s %16s %9s %16s%s  %s\n", by == METHOD_OWN ? "own" : "self", "", "total", "",
                           profile->has_base ? "    change " : "", order);
    for (guint i = 0, shown = 0; i < tables->table->len && shown < tables->limit && body_has_room(body); i++) {
        const MethodSum *sum = tables->table->pdata[i];
        const Estimate *ranked = method_sum_value(sum, by);
        if ((by != METHOD_TOTAL && ranked->value == ranked->base) || is_idle(sum) ||
            (hides_plumbing && is_plumbing(sum)))
            continue;
        append_value(out, profile, by == METHOD_OWN ? &sum->own : &sum->self, tables->whole);
        append_value(g_string_append_c(out, ' '), profile, &sum->total, tables->whole);
        g_autofree char *change = report_change(profile, ranked->value - ranked->base);
        if (profile->has_base)
            g_string_append_printf(out, " %9s%s", change, report_noise_mark(profile, ranked));
        text_append_printable(g_string_append(out, "  "), sum->name, "");
        g_string_append_c(out, '\n');
        shown++;
    }
}

static void append_idle(GString *out, const Profile *profile, int64_t idle, int64_t total)
{
    g_autofree char *value = report_value(profile, idle);
    g_autofree char *text = g_strdup_printf(
        "%s (%.1f%%) is threads that wait for work; the tables have the rest, and idle=true or --idle shows all", value,
        percent_of(idle, total));
    if (idle > 0)
        report_append_line(out, "Idle", text);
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
            if (sum->name == frame_mark(mark)->name && sum->total.value > 0 && !is_idle(sum))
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
    int64_t total = profile_total(profile, profile->shown_column), idle = idle_value(table);
    append_idle(body->text, profile, idle, total);
    append_marks(body->text, profile, table);
    if (profile->has_base)
        append_conclusion(body->text, profile, table);
    append_sampling(body->text, profile);
    Tables tables = { profile, table, total - idle, options->limit ? options->limit : SHOWN_METHODS,
                      tells_own_code(profile, table) };
    if (tables.tells_own_code)
        append_table(body, &tables, METHOD_OWN);
    if (table->len > (idle > 0)) {
        append_table(body, &tables, METHOD_SELF);
        append_table(body, &tables, METHOD_TOTAL);
    }
    waits_append_text(body->text, profile);
}
