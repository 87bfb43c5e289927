#include "store/selection.h"

#include "base/clock.h"
#include "store/merging.h"
#include "store/stored_window.h"

#include <string.h>

/* No window is so long. A merged one that the range touches must be weighed against all of its parts. */
#define MARGIN (2 * HOUR)

enum {
    MOST_WHOLE_WINDOWS = 90, /* that are read for the sake of detail */
    MERGED_ROWS = 16384,     /* shared out among the JVMs */
    FEWEST_ROWS = 256,
    READING_COST = 1,
    COARSENESS_COST = 2, /* for each second, so more than reading that time from disk */
    DETAIL_COST = 1000,
    WIDENING_COST = 1000000,
};

typedef struct {
    StoredRow row;
    Window *window; /* NULL if it is on disk */
    int64_t start, end;
    /* Of the best choice among this one and those that end before: */
    int64_t sampled, cost;
    guint earlier; /* the number of those that it does not overlap */
    bool is_taken;
} Candidate;

static bool overlaps(const Selection *selection, const Candidate *candidate)
{
    return candidate->end > selection->from && candidate->start < selection->to;
}

static bool is_inside(const Selection *selection, int64_t start, int64_t end)
{
    return start >= selection->from && end <= selection->to;
}

static int64_t cost_of(const Selection *selection, const Candidate *candidate, bool wants_detail)
{
    const Window *window = candidate->window;
    if (!overlaps(selection, candidate))
        return 0;
    bool is_whole = window ? window->timed != NULL : candidate->row.tier == TIER_WHOLE;
    bool has_stacks = is_whole || (window && window->detail == DETAIL_FULL);
    int64_t cost = window ? 0 : READING_COST;
    if (window && !has_stacks && !selection->wants_totals)
        cost += COARSENESS_COST * (1 + (window->end - window->start) / SECOND);
    if (!is_whole && !is_inside(selection, candidate->start, candidate->end))
        return cost + WIDENING_COST;
    return cost + (wants_detail && !(selection->needs_times ? is_whole : has_stacks) ? DETAIL_COST : 0);
}

static int compare_ends(const void *left, const void *right)
{
    const Candidate *a = left, *b = right;
    int order = strcmp(a->row.jvm, b->row.jvm);
    return order ? order : (a->row.last > b->row.last) - (a->row.last < b->row.last);
}

static guint count_ending_by(const Candidate *list, guint count, int64_t time)
{
    guint low = 0;
    while (low < count) {
        guint middle = low + (count - low) / 2;
        if (list[middle].row.last <= time)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* Weighted interval scheduling, over one JVM's candidates by their ends. Returns the chosen ones, oldest first. */
static GPtrArray *choose(const Selection *selection, Candidate *list, guint count)
{
    static const Candidate none;
    guint whole = 0;
    for (guint i = 0; i < count; i++)
        whole += !list[i].window && list[i].row.tier == TIER_WHOLE && overlaps(selection, &list[i]);
    bool wants_detail = whole <= MOST_WHOLE_WINDOWS && (selection->needs_times || !selection->wants_totals);
    for (guint i = 0; i < count; i++) {
        Candidate *own = &list[i];
        own->earlier = count_ending_by(list, i, own->row.first);
        const Candidate *before = own->earlier ? &list[own->earlier - 1] : &none, *without = i ? &list[i - 1] : &none;
        int64_t sampled = add_saturating(before->sampled, own->row.sampled);
        int64_t cost = before->cost + cost_of(selection, own, wants_detail);
        own->is_taken = sampled > without->sampled || (sampled == without->sampled && cost < without->cost) ||
                        (own->earlier == i && own->row.sampled == 0);
        own->sampled = own->is_taken ? sampled : without->sampled;
        own->cost = own->is_taken ? cost : without->cost;
    }
    GPtrArray *chosen = g_ptr_array_new();
    for (guint i = count; i > 0; i = list[i - 1].is_taken ? list[i - 1].earlier : i - 1)
        if (list[i - 1].is_taken && overlaps(selection, &list[i - 1]))
            g_ptr_array_insert(chosen, 0, &list[i - 1]);
    return chosen;
}

static void note_problem(Selection *selection, const GError *error)
{
    selection->damaged++;
    selection->has_failed |= g_error_matches(error, DATABASE_ERROR, DATABASE_FAILED);
    selection->problem = selection->problem ? selection->problem : g_strdup(error->message);
}

static Window *load(Selection *selection, Database *database, const Candidate *candidate)
{
    if (candidate->window)
        return window_hold(candidate->window);
    if (selection->has_failed) {
        selection->damaged++;
        return NULL;
    }
    g_autoptr(GError) error = NULL;
    g_autoptr(Window) window = stored_window_load(database, &candidate->row, &error);
    if (error)
        note_problem(selection, error);
    return window && selection->wants_totals && is_inside(selection, window->start, window->end)
               ? window_of_totals(window)
               : g_steal_pointer(&window);
}

static size_t used_bytes(void)
{
    return samples_memory() + stacks_memory();
}

/* Those from that position on become one. */
static void merge_tail(GPtrArray *windows, guint first, size_t rows)
{
    Window *merged = window_merge_within((Window *const *)windows->pdata + first, windows->len - first, rows);
    g_ptr_array_add(g_ptr_array_remove_range(windows, first, windows->len - first), merged);
}

static void read_chosen(Selection *selection, Database *database, const GPtrArray *chosen, size_t rows,
                        GPtrArray *windows)
{
    guint first_inside = windows->len;
    for (guint i = 0; i < chosen->len; i++) {
        const Candidate *candidate = chosen->pdata[i];
        Window *window = load(selection, database, candidate);
        if (!window)
            continue;
        g_ptr_array_add(windows, window);
        if (!is_inside(selection, window->start, window->end))
            first_inside = windows->len;
        else if (!candidate->window && !selection->wants_totals && used_bytes() > selection->allowed_bytes)
            merge_tail(windows, first_inside, rows);
    }
}

static void add_candidate(const Selection *selection, GArray *candidates, const Candidate *candidate)
{
    if (!selection->jvms || g_hash_table_contains(selection->jvms, candidate->row.jvm))
        g_array_append_vals(candidates, candidate, 1);
}

static int64_t unix_edge(int64_t time, int64_t margin)
{
    return clock_to_unix(CLAMP(time, INT64_MIN / 2, INT64_MAX / 2)) + margin;
}

static size_t rows_for_each_jvm(const Selection *selection, const Candidate *list, guint count)
{
    size_t jvms = 0;
    const char *last = "";
    for (guint i = 0; i < count; i++) {
        if (!list[i].window && overlaps(selection, &list[i]) && strcmp(list[i].row.jvm, last) != 0) {
            last = list[i].row.jvm;
            jvms++;
        }
    }
    return MAX(MERGED_ROWS / MAX(jvms, 1), FEWEST_ROWS);
}

GPtrArray *selection_read(Selection *selection, Database *database, const GPtrArray *in_memory)
{
    g_auto(StoredRows) rows = { 0 };
    g_autoptr(GError) error = NULL;
    if (!database_list(database, unix_edge(selection->from, -MARGIN), unix_edge(selection->to, MARGIN), &rows, &error))
        note_problem(selection, error);
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(Candidate));
    for (guint i = 0; i < in_memory->len; i++) {
        Window *window = in_memory->pdata[i];
        add_candidate(selection, candidates,
                      &(Candidate){ stored_window_row(window, TIER_WHOLE), window, window->start, window->end });
    }
    for (guint i = 0; i < rows.list->len; i++) {
        const StoredRow *row = stored_row(&rows, i);
        add_candidate(selection, candidates,
                      &(Candidate){ *row, NULL, clock_from_unix(row->start), clock_from_unix(row->end) });
    }
    g_array_sort(candidates, compare_ends);
    selection->allowed_bytes += used_bytes();
    GPtrArray *windows = window_list_create();
    Candidate *list = (Candidate *)candidates->data;
    size_t rows_each = rows_for_each_jvm(selection, list, candidates->len);
    for (guint first = 0, end = 0; first < candidates->len; first = end) {
        for (; end < candidates->len && strcmp(list[end].row.jvm, list[first].row.jvm) == 0; end++)
            selection->oldest = MIN(selection->oldest, list[end].start);
        g_autoptr(GPtrArray) chosen = choose(selection, list + first, end - first);
        read_chosen(selection, database, chosen, rows_each, windows);
    }
    return windows;
}
