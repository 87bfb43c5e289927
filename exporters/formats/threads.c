/* Stacks with their lines and labels, as in a thread dump. Threads that agree in all of that are one entry. */
#include "base/text.h"
#include "exporters/formats/formats.h"
#include "exporters/formats/report_text.h"
#include "model/activity.h"

typedef struct {
    const Row *row;
    int rank;
    int64_t value;
} Entry;

/* Deadlocks lead, and idle threads come last. */
static int rank_of(const Row *row)
{
    return *label_set_get(row->labels, LABEL_DEADLOCK)             ? 3
           : *label_set_get(row->labels, LABEL_LOCK_CLASS)         ? 2
           : activity_of(row->stack, row->labels) != ACTIVITY_IDLE ? 1
                                                                   : 0;
}

static int compare_entries(const void *left, const void *right)
{
    const Entry *a = left, *b = right;
    return a->rank != b->rank ? b->rank - a->rank : (a->value < b->value) - (a->value > b->value);
}

static void append_label(GString *out, const Row *row, Label label, const char *before, const char *after)
{
    const char *value = label_set_get(row->labels, label);
    if (!*value)
        return;
    text_append_printable(g_string_append(out, before), value, "");
    g_string_append(out, after);
}

static void append_entry(GString *out, const Profile *profile, const Entry *entry)
{
    const Row *row = entry->row;
    g_autofree char *value = report_value(profile, entry->value);
    bool counts_threads = events_hold(profile_shown(profile)->events, EVENT_THREADS);
    g_string_append_printf(out, "\n%s%s", value, !counts_threads ? "" : entry->value == 1 ? " thread" : " threads");
    append_label(out, row, LABEL_THREAD_NAME, " \"", "\"");
    append_label(out, row, LABEL_THREAD_STATE, ", ", entry->rank == 0 ? ", idle" : "");
    append_label(out, row, LABEL_ENDPOINT, ", in ", "");
    append_label(out, row, LABEL_LOCK_CLASS, "\n    waits for a ", "");
    append_label(out, row, LABEL_LOCK_HOLDER, " held by \"", "\"");
    append_label(out, row, LABEL_DEADLOCK, ", deadlock ", "");
    for (StackId stack = row->stack; stack != NO_STACK; stack = stack_caller(stack)) {
        g_autofree char *place = report_frame(stack_leaf(stack));
        text_append_printable(g_string_append(out, "\n    at "), place, "");
    }
    g_string_append_c(out, '\n');
}

void threads_encode(const Profile *profile, const RenderOptions *options, Body *body)
{
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(Entry));
    for (guint i = 0; i < profile->rows->len; i++) {
        const Row *row = profile_row(profile, i);
        if (row->values[profile->shown_column] > 0)
            g_array_append_vals(entries, &(Entry){ row, rank_of(row), row->values[profile->shown_column] }, 1);
    }
    g_array_sort(entries, compare_entries);
    report_append_heading(body->text, profile, options);
    for (guint i = 0; i < entries->len && (options->limit == 0 || i < options->limit) && body_has_room(body); i++)
        append_entry(body->text, profile, &g_array_index(entries, Entry, i));
}
