#include "model/probe_set.h"

#include "base/clock.h"
#include "model/tally.h"

#include <string.h>

void probe_result_clear(void *result)
{
    g_free(((ProbeResult *)result)->method);
    g_free(((ProbeResult *)result)->removal);
}

static void result_destroy(void *result)
{
    probe_result_clear(result);
    g_free(result);
}

static void refusal_clear(void *refusal)
{
    g_free(((ProbeRefusal *)refusal)->name);
}

ProbeSet *probe_set_create(const char *name, const ProbeSpec *spec)
{
    ProbeSet set = { .name = g_strdup(name),
                     .spec = *spec,
                     .active = true,
                     .start = clock_now(),
                     .end = INT64_MAX,
                     .results = g_ptr_array_new_with_free_func(result_destroy),
                     .notes = g_ptr_array_new_with_free_func(g_free),
                     .refusals = g_array_new(FALSE, FALSE, sizeof(ProbeRefusal)),
                     .by_method = g_hash_table_new(g_str_hash, g_str_equal),
                     .calls = g_array_new(FALSE, FALSE, sizeof(ProbedCall)),
                     .threads = g_string_chunk_new(256) };
    g_array_set_clear_func(set.refusals, refusal_clear);
    set.spec.patterns = g_strdupv(spec->patterns);
    return g_memdup2(&set, sizeof set);
}

ProbeSet *probe_set_copy(const ProbeSet *set, bool with_flow)
{
    ProbeSet *copy = probe_set_create(set->name, &set->spec);
    copy->active = set->active;
    copy->start = set->start;
    copy->end = set->end;
    for (guint i = 0; i < set->notes->len; i++)
        g_ptr_array_add(copy->notes, g_strdup(set->notes->pdata[i]));
    for (guint i = 0; i < set->results->len; i++) {
        const ProbeResult *result = set->results->pdata[i];
        ProbeResult *own = probe_set_add_method(copy, result->method, result->class_length);
        own->counts = result->counts;
        own->removal = g_strdup(result->removal);
    }
    for (guint i = 0; with_flow && i < set->calls->len; i++) {
        ProbedCall call = g_array_index(set->calls, ProbedCall, i);
        call.result = g_hash_table_lookup(copy->by_method, call.result->method);
        call.thread = g_string_chunk_insert_const(copy->threads, call.thread);
        g_array_append_val(copy->calls, call);
    }
    return copy;
}

void probe_set_destroy(void *set)
{
    ProbeSet *own = set;
    g_free(own->name);
    g_strfreev(own->spec.patterns);
    g_hash_table_unref(own->by_method);
    g_ptr_array_unref(own->results);
    g_ptr_array_unref(own->notes);
    g_array_unref(own->refusals);
    g_array_unref(own->calls);
    g_string_chunk_free(own->threads);
    g_free(own);
}

ProbeResult *probe_set_add_method(ProbeSet *set, const char *method, size_t class_length)
{
    ProbeResult *result = g_hash_table_lookup(set->by_method, method);
    if (!result) {
        result = g_memdup2(&(ProbeResult){ g_strdup(method), class_length }, sizeof *result);
        g_ptr_array_add(set->results, result);
        g_hash_table_insert(set->by_method, result->method, result);
    }
    return result;
}

ProbeResult *probe_set_active_result(const ProbeSet *set, const char *method)
{
    ProbeResult *result = set->active ? g_hash_table_lookup(set->by_method, method) : NULL;
    return result && !result->removal ? result : NULL;
}

bool probe_set_note(ProbeSet *set, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *note = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (g_ptr_array_find_with_equal_func(set->notes, note, g_str_equal, NULL))
        return false;
    g_ptr_array_add(set->notes, g_steal_pointer(&note));
    return true;
}

void probe_set_note_refusal(ProbeSet *set, const char *name, const char *why)
{
    if (!probe_set_note(set, "%s cannot be probed: %s", name, why))
        return;
    ProbeRefusal refusal = { g_strndup(name, strcspn(name, "(")), set->notes->pdata[set->notes->len - 1] };
    g_array_append_val(set->refusals, refusal);
}

void call_counts_add(CallCounts *sum, const CallCounts *more)
{
    sum->calls = add_saturating(sum->calls, more->calls);
    sum->exceptions = add_saturating(sum->exceptions, more->exceptions);
    sum->total = add_saturating(sum->total, more->total);
    sum->in_callees = add_saturating(sum->in_callees, more->in_callees);
    sum->longest = MAX(sum->longest, more->longest);
    for (int i = 0; i < DURATION_CLASSES; i++)
        sum->classes[i] = add_saturating(sum->classes[i], more->classes[i]);
}
