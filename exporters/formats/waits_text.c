#include "exporters/formats/waits_text.h"

#include "base/text.h"
#include "base/units.h"

#include <inttypes.h>

enum { SHOWN = 10, BAR_WIDTH = 40 };

static int compare_delays(const void *left, const void *right, void *by_name)
{
    const Waits *a = g_hash_table_lookup(by_name, *(void *const *)left),
                *b = g_hash_table_lookup(by_name, *(void *const *)right);
    return (a->delay < b->delay) - (a->delay > b->delay);
}

GPtrArray *waits_rank(GHashTable *by_name, guint limit)
{
    GPtrArray *names = g_ptr_array_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, by_name);
    for (void *name; g_hash_table_iter_next(&each, &name, NULL);)
        g_ptr_array_add(names, name);
    g_ptr_array_sort_with_data(names, compare_delays, by_name);
    g_ptr_array_set_size(names, (gint)MIN(names->len, limit));
    return names;
}

void waits_append_bars(GString *out, const int64_t counts[WAIT_CLASSES])
{
    int first = WAIT_CLASSES, last = 0;
    int64_t most = 0;
    for (int i = 0; i < WAIT_CLASSES; i++) {
        first = counts[i] ? MIN(first, i) : first;
        last = counts[i] ? i : last;
        most = MAX(most, counts[i]);
    }
    for (int i = first; i <= last; i++) {
        g_autofree char *from = units_format_duration((INT64_C(1) << i) / 2);
        g_autofree char *to = units_format_duration(INT64_C(1) << i);
        g_autofree char *bar = g_strnfill((gsize)share_of(BAR_WIDTH, counts[i], most), '#');
        g_string_append_printf(out, "  %8s to %-8s %10" PRId64 "%s%s\n", from, to, counts[i], *bar ? " " : "", bar);
    }
}

static void append_histogram(GString *out, const char *name, const Waits *waits)
{
    int64_t count = 0;
    for (int i = 0; i < WAIT_CLASSES; i++)
        count = add_saturating(count, waits->counts[i]);
    g_autofree char *delay = units_format_duration(waits->delay);
    text_append_printable(g_string_append(out, "  "), name, "");
    g_string_append_printf(out, ": %" PRId64 " wait%s, %s\n", count, count == 1 ? "" : "s", delay);
    waits_append_bars(out, waits->counts);
}

static void append_section(GString *out, const char *title, GHashTable *by_name)
{
    g_autoptr(GPtrArray) names = waits_rank(by_name, SHOWN);
    if (names->len > 0)
        g_string_append_printf(out, "\n%s\n", title);
    for (guint i = 0; i < names->len; i++)
        append_histogram(out, names->pdata[i], g_hash_table_lookup(by_name, names->pdata[i]));
}

void waits_append_text(GString *out, const Profile *profile)
{
    append_section(out, "Waits by lock class", profile->waits.by_class);
    append_section(out, "Waits by thread", profile->waits.by_thread);
}
