/* A page of text: what was measured, how far it can be trusted, and the hottest methods. */
#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "exporters/formats.h"

#include <string.h>

enum { SHOWN_METHODS = 20 };

typedef struct {
    const char *name;
    int64_t self, total;
    guint last_row; /* plus one; a recursive method counts once in a stack */
} Entry;

static char *format_value(const Profile *profile, int64_t value)
{
    const char *unit = profile->type->columns[profile->shown_column].value.unit;
    return strcmp(unit, "nanoseconds") == 0 ? units_format_duration(value)
           : strcmp(unit, "bytes") == 0     ? units_format_size(value)
                                            : units_format_count(value);
}

static GPtrArray *sum_by_name(const Profile *profile)
{
    GPtrArray *entries = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < profile->rows->len; i++) {
        const Row *row = profile_row(profile, i);
        int64_t value = row->values[profile->shown_column];
        bool is_leaf = true;
        for (StackId stack = row->stack; stack != NO_STACK && value > 0; stack = stack_caller(stack)) {
            const Frame *frame = stack_leaf(stack);
            Entry *entry = g_hash_table_lookup(by_name, frame->name);
            if (!entry) {
                g_ptr_array_add(entries, entry = g_memdup2(&(Entry){ .name = frame->name }, sizeof *entry));
                g_hash_table_insert(by_name, (void *)(uintptr_t)frame->name, entry);
            }
            /* The method that allocates or waits says more than the class does. */
            bool takes_self = is_leaf && (frame->kind != FRAME_CLASS || stack_caller(stack) == NO_STACK);
            entry->self = add_saturating(entry->self, takes_self ? value : 0);
            entry->total = add_saturating(entry->total, entry->last_row != i + 1 ? value : 0);
            entry->last_row = i + 1;
            is_leaf = is_leaf && !takes_self;
        }
    }
    return entries;
}

static int compare_entries(const void *left, const void *right, void *by_self)
{
    const Entry *a = *(const Entry *const *)left, *b = *(const Entry *const *)right;
    int64_t first = by_self ? a->self : a->total, second = by_self ? b->self : b->total;
    return first != second ? (first < second) - (first > second) : strcmp(a->name, b->name);
}

static void append_table(GString *out, const Profile *profile, GPtrArray *entries, bool by_self)
{
    double whole = (double)profile_total(profile, profile->shown_column) / 100;
    g_ptr_array_sort_with_data(entries, compare_entries, GINT_TO_POINTER(by_self));
    g_string_append_printf(out, "\n%9s %6s %9s %6s  by %s\n", "self", "", "total", "",
                           by_self ? "self" : "total, callees included");
    for (guint i = 0; i < MIN(entries->len, SHOWN_METHODS); i++) {
        const Entry *entry = entries->pdata[i];
        if (by_self && entry->self == 0)
            break;
        g_autofree char *self = format_value(profile, entry->self);
        g_autofree char *total = format_value(profile, entry->total);
        g_string_append_printf(out, "%9s %5.1f%% %9s %5.1f%%  ", self, (double)entry->self / whole, total,
                               (double)entry->total / whole);
        text_append_printable(out, entry->name, "");
        g_string_append_c(out, '\n');
    }
}

static void append_line(GString *out, const char *label, const char *text)
{
    g_string_append_printf(out, "%-8s", label);
    text_append_printable(out, text, "");
    g_string_append_c(out, '\n');
}

static void append_heading(GString *out, const Profile *profile)
{
    g_autofree char *total = format_value(profile, profile_total(profile, profile->shown_column));
    g_autofree char *what =
        g_strdup_printf("%s of %s", total, profile->type->columns[profile->shown_column].value.type);
    append_line(out, "Total", what);
    for (guint i = 0; i < profile->subjects->len; i++) {
        const Subject *subject = profile->subjects->pdata[i];
        g_autofree char *who = g_strdup_printf("%s, pid %d, Java %s", subject->service_name, subject->pid,
                                               subject->java_version ? subject->java_version : "unknown");
        append_line(out, "JVM", who);
    }
    g_autofree char *start = text_from_unix_time(clock_to_unix(profile->start));
    g_autofree char *end = text_from_unix_time(clock_to_unix(profile->end));
    g_autofree char *sampled = units_format_duration(profile->duration);
    bool snapshot = !(profile->type->columns[profile->shown_column].events & ~EVENTS_SNAPSHOT);
    g_autofree char *when = snapshot ? g_strdup(end) : g_strdup_printf("%s to %s, sampled for %s", start, end, sampled);
    append_line(out, "Time", when);
    for (guint i = 0; i < profile->comments->len; i++)
        append_line(out, "Note", profile->comments->pdata[i]);
}

static void append_marks(GString *out, const Profile *profile, const GPtrArray *entries)
{
    for (guint i = 0; i < entries->len; i++) {
        const Entry *entry = entries->pdata[i];
        for (Mark mark = 0; mark < MARK_LIMIT; mark++)
            if (entry->name == frame_mark(mark)->name)
                g_string_append_printf(
                    out, "%-8s%.2f%% is under %s\n", "Note",
                    100.0 * (double)entry->total / (double)profile_total(profile, profile->shown_column), entry->name);
    }
}

GBytes *summary_encode(const Profile *profile)
{
    GString *out = g_string_new(NULL);
    g_autoptr(GPtrArray) entries = sum_by_name(profile);
    append_heading(out, profile);
    append_marks(out, profile, entries);
    if (entries->len > 0) {
        append_table(out, profile, entries, true);
        append_table(out, profile, entries, false);
    }
    return g_string_free_to_bytes(out);
}
