/* The checks for what slows all threads down: pauses, throttling and exceptions. */
#include "base/clock.h"
#include "exporters/formats/report_text.h"
#include "findings/wording.h"

#include <math.h>
#include <string.h>

/* Twice G1's own goals, which are 200 ms and a thirteenth of the time. */
#define LONG_PAUSE (400 * MILLISECOND)
#define PAUSED_SHARE (2.0 / 13)
#define LONG_ASKED_PAUSE (100 * MILLISECOND)
#define THROTTLED_SHARE 0.1
#define EXCEPTIONS_A_SECOND 500.0

/* The seconds of that kind in each window. The caller frees them. */
static double *seconds_paused(const Examination *examination, JvmEventKind kind)
{
    double *seconds = g_new0(double, examination->windows->len);
    for (guint w = 0; w < examination->windows->len; w++) {
        const GArray *events = examined_window(examination, w)->jvm_events;
        for (guint i = 0; i < jvm_events_count(events); i++)
            seconds[w] += jvm_events_at(events, i)->kind == kind ? in_seconds(jvm_events_at(events, i)->duration) : 0;
    }
    return seconds;
}

static bool was_asked_for(const JvmEvent *pause)
{
    return strcmp(label_set_get(pause->labels, LABEL_CAUSE), ASKED_GC_CAUSE) == 0;
}

static double times_too_long(const JvmEvent *pause)
{
    bool stops_threads = pause->kind == JVM_EVENT_GC || pause->kind == JVM_EVENT_SAFEPOINT;
    double mean = (double)pause->duration / (double)(pause->repeats + 1);
    return stops_threads ? mean / (double)(was_asked_for(pause) ? LONG_ASKED_PAUSE : LONG_PAUSE) : 0;
}

typedef struct {
    const JvmEvent *worst;
    int64_t count;
    Stretch stretch;
} LongPauses;

static LongPauses find_long_pauses(const Examination *examination)
{
    LongPauses found = { 0 };
    for (guint w = 0; w < examination->windows->len; w++) {
        const Window *window = examined_window(examination, w);
        for (guint i = 0; i < jvm_events_count(window->jvm_events); i++) {
            const JvmEvent *pause = jvm_events_at(window->jvm_events, i);
            if (times_too_long(pause) < 1)
                continue;
            if (!found.worst)
                found.stretch = (Stretch){ .first = w - (w > 0), .from = MIN(window->start, pause->start) };
            found.worst = !found.worst || times_too_long(pause) > times_too_long(found.worst) ? pause : found.worst;
            found.count += pause->repeats + 1;
            found.stretch.last = w;
            found.stretch.to = window->end;
        }
    }
    return found;
}

static const char *append_leader(GString *out, const char *words, Leader leader)
{
    return leader.sample ? append_code(g_string_append(out, words), leader.sample->stack) : NULL;
}

static Leader find_allocator(const Examination *examination, const Stretch *stretch)
{
    return stretch_leader(examination, stretch, EVENT_BIT(EVENT_ALLOC), NULL, key_of_code);
}

#define GC_ADVICE "Allocate less, or give the heap more room; a collector such as ZGC has shorter pauses."

static void report_long_pauses(const Examination *examination, const LongPauses *pauses)
{
    const JvmEvent *worst = pauses->worst;
    g_autofree char *name = report_pause(worst);
    GString *out = g_string_new("All threads stood still for ");
    append_amount(out, "nanoseconds", (double)worst->duration / (double)(worst->repeats + 1));
    g_string_append_printf(out, " in a %s", name);
    if (pauses->count > 1)
        g_string_append_printf(out, ", the worst of %" G_GINT64_FORMAT " long pauses", pauses->count);
    const char *advice = "Start the JVM with -Xlog:safepoint to see which operation or thread it was.", *code = NULL;
    if (was_asked_for(worst)) {
        code = *label_set_get(worst->labels, LABEL_CALLER) ? label_set_get(worst->labels, LABEL_CALLER) : NULL;
        if (code)
            g_string_append_printf(out, "; it is called in %s", code);
        advice = "Remove that call, or start the JVM with -XX:+ExplicitGCInvokesConcurrent.";
    } else if (worst->kind == JVM_EVENT_GC) {
        code = append_leader(out, "; most is allocated in ", find_allocator(examination, &pauses->stretch));
        advice = GC_ADVICE;
    }
    examination_report(examination, (Finding){ FINDING_GC_PAUSES,
                                               sentence_end(out),
                                               advice,
                                               { NULL, "pauses" },
                                               pauses->stretch.from,
                                               pauses->stretch.to,
                                               times_too_long(worst),
                                               worst->duration / (worst->repeats + 1) >= SECOND,
                                               code });
}

void check_gc_pauses(const Examination *examination)
{
    LongPauses pauses = find_long_pauses(examination);
    if (pauses.worst) {
        report_long_pauses(examination, &pauses);
        return;
    }
    g_autofree double *seconds = seconds_paused(examination, JVM_EVENT_GC);
    Stretch stretch;
    if (!stretch_find(examination, NO_EVENT, seconds, PAUSED_SHARE, &stretch))
        return;
    GString *out = sentence_for(&stretch);
    g_string_append_printf(out, "GC pauses took %.0f%% of the time", 100 * stretch.rate);
    const char *code = append_leader(out, "; most is allocated in ", find_allocator(examination, &stretch));
    examination_report(examination, (Finding){ FINDING_GC_PAUSES,
                                               sentence_end(out),
                                               GC_ADVICE,
                                               { NULL, "pauses" },
                                               stretch.from,
                                               stretch.to,
                                               stretch.rate / PAUSED_SHARE,
                                               stretch.rate >= 0.5,
                                               code });
}

void check_throttling(const Examination *examination)
{
    g_autofree double *seconds = seconds_paused(examination, JVM_EVENT_THROTTLED);
    Stretch stretch;
    if (!stretch_find(examination, NO_EVENT, seconds, THROTTLED_SHARE, &stretch))
        return;
    GString *out = sentence_for(&stretch);
    g_string_append_printf(out, "the container's CPU limit held threads back for up to %.0f%% of the time",
                           100 * MIN(stretch.rate, 1));
    const char *code = append_leader(out, "; most CPU time goes to ",
                                     stretch_leader(examination, &stretch, EVENT_BIT(EVENT_CPU), NULL, key_of_code));
    examination_report(examination, (Finding){ FINDING_CPU_THROTTLING,
                                               sentence_end(out),
                                               "Raise the CPU limit or remove it, or make that code do less.",
                                               { "cpu" },
                                               stretch.from,
                                               stretch.to,
                                               stretch.rate / THROTTLED_SHARE,
                                               stretch.rate >= 0.5,
                                               code });
}

static const char *key_of_class(const Sample *sample)
{
    return stack_leaf(sample->stack)->kind == FRAME_CLASS ? key_of_leaf(sample) : NULL;
}

void check_exceptions(const Examination *examination)
{
    g_autoptr(GArray) stretches = stretches_by_key(examination, EVENT_EXCEPTIONS, key_of_class, EXCEPTIONS_A_SECOND);
    for (guint i = 0; i < stretches->len; i++) {
        const Stretch *stretch = &g_array_index(stretches, Stretch, i);
        Leader maker = stretch_leader(examination, stretch, EVENT_BIT(EVENT_EXCEPTIONS), key_of_class, key_of_code);
        GString *out = sentence_for(stretch);
        g_string_append_printf(out, "%s was made about %.0f times a second, ", stretch->key,
                               10 * round(stretch->rate / 10));
        append_share(out, &maker);
        const char *code = append_leader(out, " of them in ", maker);
        append_endpoint(out, examination, stretch, EVENT_BIT(EVENT_EXCEPTIONS), key_of_class);
        examination_report(
            examination,
            (Finding){
                FINDING_EXCEPTION_STORM,
                sentence_end(out),
                "If they are errors, fix their cause. If they are expected, test for the case and throw nothing.",
                { "exceptions", .leaf = stretch->key },
                stretch->from,
                stretch->to,
                stretch->rate / EXCEPTIONS_A_SECOND,
                .code = code });
    }
}
