#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "exporters/formats/probe_reports.h"

#include <inttypes.h>
#include <string.h>

/* Mermaid refuses a diagram of more than about 50,000 characters. */
enum { DRAWN_CALL_LIMIT = 400 };

static int compare_calls(const void *left, const void *right)
{
    const ProbedCall *a = left, *b = right;
    return a->start != b->start ? (a->start > b->start) - (a->start < b->start)
                                : (a->duration < b->duration) - (a->duration > b->duration);
}

static int compare_threads(const void *left, const void *right)
{
    const ProbedCall *a = left, *b = right;
    return (a->thread_id > b->thread_id) - (a->thread_id < b->thread_id);
}

/* The earliest calls, thread by thread, each before its callees. */
static GArray *in_order(const ProbeSet *set, guint limit)
{
    GArray *calls = g_array_copy(set->calls);
    g_array_sort(calls, compare_calls);
    g_array_sort(g_array_set_size(calls, MIN(calls->len, limit)), compare_threads);
    return calls;
}

static int64_t count_calls(const ProbeSet *set)
{
    int64_t count = 0;
    for (guint i = 0; i < set->results->len; i++)
        count += MIN(((const ProbeResult *)set->results->pdata[i])->counts.calls, INT64_C(1) << 50);
    return count;
}

static bool starts_thread(const GArray *calls, guint index)
{
    return index == 0 ||
           g_array_index(calls, ProbedCall, index).thread_id != g_array_index(calls, ProbedCall, index - 1).thread_id;
}

void probe_timeline_append(Body *body, const ProbeSet *set, int pid)
{
    GString *out = body->text;
    g_autoptr(GArray) calls = in_order(set, PROBED_CALL_LIMIT);
    g_string_append_printf(out,
                           "{\"displayTimeUnit\":\"ns\",\"otherData\":{\"start\":%.3f,\"calls\":%" PRId64
                           ",\"shown\":%u},\"traceEvents\":[",
                           in_seconds(clock_to_unix(set->start)), count_calls(set), calls->len);
    for (guint i = 0; i < calls->len && body_has_room(body); i++) {
        const ProbedCall *call = &g_array_index(calls, ProbedCall, i);
        g_autofree char *start = g_strdup_printf("\n{\"pid\":%d,\"tid\":%" PRIu64 ",\"name\":\"", pid, call->thread_id);
        g_string_append(out, i ? "," : "");
        if (starts_thread(calls, i)) {
            g_string_append_printf(out, "%sthread_name\",\"ph\":\"M\",\"args\":{\"name\":\"", start);
            text_append_json(out, *call->thread ? call->thread : "unnamed");
            g_string_append(out, "\"}},");
        }
        text_append_json(g_string_append(out, start), call->result->method);
        g_string_append_printf(out, "\",\"cat\":\"java\",\"ph\":\"X\",\"ts\":%.3f,\"dur\":%.3f%s}",
                               (double)(call->start - set->start) / MICROSECOND, (double)call->duration / MICROSECOND,
                               call->threw ? ",\"args\":{\"exception\":true}" : "");
    }
    g_string_append(out, "\n]}\n");
}

/* Anything that could mean something to Mermaid is written by its number. */
static void append_words(GString *out, const char *text, size_t length)
{
    for (const char *at = text; at < text + length; at = g_utf8_next_char(at)) {
        if (g_unichar_isalnum(g_utf8_get_char(at)) || strchr("._(), ", *at))
            g_string_append_unichar(out, g_utf8_get_char(at));
        else
            g_string_append_printf(out, "#%u;", g_utf8_get_char(at));
    }
}

typedef struct {
    GString *out, *messages;
    GHashTable *participants;
} Diagram;

static const char *class_participant(Diagram *diagram, const ProbeResult *result)
{
    g_autofree char *class_name = g_strndup(result->method, result->class_length);
    char *id = g_hash_table_lookup(diagram->participants, class_name);
    if (!id) {
        id = g_strdup_printf("class%u", g_hash_table_size(diagram->participants));
        g_string_append_printf(diagram->out, "    participant %s as ", id);
        append_words(diagram->out, class_name, result->class_length);
        g_string_append_c(diagram->out, '\n');
        g_hash_table_insert(diagram->participants, g_steal_pointer(&class_name), id);
    }
    return id;
}

/* Draws a call and its callees. Returns the position of the call after those. */
static guint draw_call(Diagram *diagram, const GArray *calls, guint index, const char *caller)
{
    const ProbedCall *call = &g_array_index(calls, ProbedCall, index++);
    const char *callee = class_participant(diagram, call->result),
               *method = call->result->method + call->result->class_length + 1;
    g_string_append_printf(diagram->messages, "    %s->>+%s: ", caller, callee);
    append_words(diagram->messages, method, strlen(method));
    g_string_append_c(diagram->messages, '\n');
    while (index < calls->len && !starts_thread(calls, index) &&
           g_array_index(calls, ProbedCall, index).start < call->start + call->duration)
        index = draw_call(diagram, calls, index, callee);
    g_autofree char *duration = units_format_duration(call->duration);
    g_string_append_printf(diagram->messages, "    %s%s-%s: %s%s\n", callee, call->threw ? "--x" : "-->>", caller,
                           call->threw ? "threw after " : "", duration);
    return index;
}

void probe_sequence_append(GString *out, const ProbeSet *set)
{
    g_autoptr(GArray) calls = in_order(set, DRAWN_CALL_LIMIT);
    g_autoptr(GString) messages = g_string_new(NULL);
    g_autoptr(GHashTable) participants = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_string_append_printf(out, "sequenceDiagram\n    title %u of %" PRId64 " calls\n", calls->len, count_calls(set));
    for (guint i = 0; i < calls->len;) {
        const ProbedCall *call = &g_array_index(calls, ProbedCall, i);
        g_autofree char *thread = g_strdup_printf("thread%" PRIu64, call->thread_id);
        if (starts_thread(calls, i)) {
            g_string_append_printf(out, "    actor %s as ", thread);
            append_words(out, *call->thread ? call->thread : thread, strlen(*call->thread ? call->thread : thread));
            g_string_append_c(out, '\n');
        }
        i = draw_call(&(Diagram){ out, messages, participants }, calls, i, thread);
    }
    g_string_append(out, messages->str);
}
