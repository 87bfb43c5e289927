#include "session/spans_advice.h"

#include "base/clock.h"
#include "base/lock.h"
#include "hotspot/loaded_classes.h"

enum { SEARCH_FRACTION = 500 };

static const char *find_tracer(JvmView *view)
{
    static const char *const classes[] = { OTEL_ANCHOR, BRAVE_ANCHOR, NULL }, *const names[] = { "OpenTelemetry",
                                                                                                 "Brave" };
    LOCK_SCOPE(&view->search_mutex);
    int64_t began = clock_now(), cpu_time = clock_thread_cpu();
    if (view->tracer || began < view->search_at)
        return view->tracer;
    Memory *memory = memory_create_for_descriptor(view->memory);
    int found = loaded_classes_find(memory, &view->layout, classes);
    memory_destroy(memory);
    view->search_at = began + (clock_thread_cpu() - cpu_time) * SEARCH_FRACTION;
    return view->tracer = found < 0 ? NULL : names[found];
}

SpansStatus spans_advice(const TargetStatus *status, const Settings *settings)
{
    if (settings_want_spans(settings))
        return status->prober && status->view ? prober_spans_status(status->prober) : (SpansStatus){ SPANS_WAITING };
    SpansStatus advice = { SPANS_OFF, status->view ? find_tracer(status->view) : NULL };
    if (advice.tracer)
        g_snprintf(advice.message, sizeof advice.message,
                   "it traces with %s; set spans.enabled (--spans-enabled) to see its endpoints and slow requests",
                   advice.tracer);
    return advice;
}

const char *spans_state_name(SpansState state)
{
    static const char *const names[] = { "off", "waiting", "active", "unavailable" };
    return names[state];
}
