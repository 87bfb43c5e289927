#include "model/jvm_event.h"

enum { LIST_LIMIT = 4096 };

const char *const exit_cause_names[EXIT_CAUSES + 1] = { "unknown", "exited", "signal", "oom_killed", "crashed" };
const char *const jvm_event_keys[JVM_EVENT_KINDS + 1] = { [JVM_EVENT_EXIT] = "exit" };

static void clear_event(void *event)
{
    stack_release(((JvmEvent *)event)->labels);
}

void jvm_events_add(GArray **list, const JvmEvent *event)
{
    if (!*list) {
        *list = g_array_new(FALSE, FALSE, sizeof(JvmEvent));
        g_array_set_clear_func(*list, clear_event);
    }
    if ((*list)->len == LIST_LIMIT)
        return;
    stack_hold(event->labels);
    g_array_append_vals(*list, event, 1);
}

void jvm_events_add_all(GArray **list, const GArray *more)
{
    for (guint i = 0; more && i < more->len; i++)
        jvm_events_add(list, &g_array_index(more, JvmEvent, i));
}
