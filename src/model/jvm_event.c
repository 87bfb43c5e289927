#include "model/jvm_event.h"

#include "model/tally.h"

enum { LIST_LIMIT = 2048 };

const char *const exit_cause_names[EXIT_CAUSES + 1] = { "unknown", "exited", "signal", "oom_killed", "crashed" };
const char *const jvm_event_keys[JVM_EVENT_KINDS + 1] = { "exit", "gc", "safepoint", "throttled" };

static void clear_event(void *event)
{
    stack_release(((JvmEvent *)event)->labels);
}

static void append(GArray **list, const JvmEvent *event)
{
    if (!*list) {
        *list = g_array_new(FALSE, FALSE, sizeof(JvmEvent));
        g_array_set_clear_func(*list, clear_event);
    }
    stack_hold(event->labels);
    g_array_append_vals(*list, event, 1);
}

void jvm_events_add(GArray **list, const JvmEvent *event)
{
    if (jvm_events_count(*list) >= LIST_LIMIT)
        jvm_events_shorten(list, LIST_LIMIT / 2);
    if (jvm_events_count(*list) < LIST_LIMIT)
        append(list, event);
}

void jvm_events_add_all(GArray **list, const GArray *more)
{
    for (guint i = 0; i < jvm_events_count(more); i++)
        jvm_events_add(list, jvm_events_at(more, i));
}

int64_t jvm_event_time_within(const JvmEvent *event, int64_t from, int64_t to)
{
    int64_t first = MAX(event->start, from), last = MIN(jvm_event_end(event), to);
    return first < last ? share_of(event->duration, last - first, event->duration + event->gaps) : 0;
}

static int64_t mean_duration(const JvmEvent *event)
{
    return jvm_event_is_pause(event) ? event->duration / (event->repeats + 1) : INT64_MAX;
}

static int longest_first(const void *left, const void *right)
{
    return (mean_duration(left) < mean_duration(right)) - (mean_duration(left) > mean_duration(right));
}

static int earliest_first(const void *left, const void *right)
{
    const JvmEvent *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

/* Returns false if the list has no sum of its kind from that position on. */
static bool add_to_sum(GArray *list, guint first, const JvmEvent *event)
{
    for (guint i = first; i < jvm_events_count(list); i++) {
        JvmEvent *sum = &g_array_index(list, JvmEvent, i);
        if (sum->kind != event->kind || sum->labels != event->labels)
            continue;
        int64_t end = MAX(jvm_event_end(sum), jvm_event_end(event));
        sum->start = MIN(sum->start, event->start);
        sum->duration = MIN(sum->duration + event->duration, end - sum->start);
        sum->repeats = MIN(sum->repeats + event->repeats + 1, UINT32_MAX);
        sum->gaps = end - sum->start - sum->duration;
        return true;
    }
    return false;
}

void jvm_events_shorten(GArray **list, guint most)
{
    guint length = jvm_events_count(*list), kept = most * 3 / 4;
    if (length <= most)
        return;
    g_autoptr(GArray) whole = g_steal_pointer(list);
    g_autofree JvmEvent *sorted = g_memdup2(whole->data, length * sizeof(JvmEvent));
    qsort(sorted, length, sizeof *sorted, longest_first);
    for (guint i = 0; i < length; i++)
        if (i < kept || !add_to_sum(*list, kept, &sorted[i]))
            append(list, &sorted[i]);
    g_array_sort(*list, earliest_first);
}
