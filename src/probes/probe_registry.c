#include "probes/probe_registry.h"

#include "agent/protocol.h"
#include "base/clock.h"
#include "model/tally.h"

#include <string.h>

/* Nanoseconds, as bench/probe.py measures them. */
#define CALL_COST 60
#define REPORT_COST 220
#define STACK_COST 1200

enum { STACKS_A_SECOND = 1000 };

G_STATIC_ASSERT((int)PROBE_BUCKETS == (int)DURATION_CLASSES && PROBE_SLOTS * sizeof(ProbeSlot) == COUNTERS_BYTES);

void probe_registry_init(ProbeRegistry *registry)
{
    *registry = (ProbeRegistry){ .sets = g_ptr_array_new_with_free_func(probe_set_destroy),
                                 .by_method = g_hash_table_new(g_str_hash, g_str_equal) };
    g_mutex_init(&registry->mutex);
}

void probe_registry_clear(ProbeRegistry *registry)
{
    for (int slot = 0; registry->probes && slot < PROBE_SLOTS; slot++)
        g_free(registry->probes[slot].method);
    g_free(registry->probes);
    g_hash_table_unref(registry->by_method);
    g_ptr_array_unref(registry->sets);
    g_mutex_clear(&registry->mutex);
}

void probe_registry_start(ProbeRegistry *registry, ProbeSlot *slots)
{
    registry->slots = slots;
    registry->probes = g_new0(Probe, PROBE_SLOTS);
    /* A call that began under an earlier sidecar's probe must not take one of ours for it. */
    registry->serial = g_random_int();
}

ProbeSet *probe_registry_find_set(const ProbeRegistry *registry, const char *name)
{
    for (guint i = 0; i < registry->sets->len; i++)
        if (strcmp(((const ProbeSet *)registry->sets->pdata[i])->name, name) == 0)
            return registry->sets->pdata[i];
    return NULL;
}

uint32_t probe_registry_key_for(ProbeRegistry *registry, const char *method)
{
    Probe *probe = g_hash_table_lookup(registry->by_method, method);
    /* Slots are taken in turn, so that a call that is still adding to a freed one adds to no other method. */
    for (int tried = 0; !probe && tried < PROBE_SLOTS; tried++) {
        uint32_t slot = registry->last_slot = (registry->last_slot + 1) % PROBE_SLOTS;
        if (slot == 0 || registry->probes[slot].method)
            continue;
        probe = &registry->probes[slot];
        *probe = (Probe){ g_strdup(method), (++registry->serial * PROBE_SLOTS + slot) & INT32_MAX };
        g_hash_table_insert(registry->by_method, probe->method, probe);
        memset(&registry->slots[slot], 0, sizeof(ProbeSlot));
        registry->slots[slot].key = probe->key;
    }
    return probe ? probe->key : 0;
}

static void request_reports(const ProbeRegistry *registry, const Probe *probe, ProbeSlot *slot)
{
    int64_t reports = 0, threshold = INT64_MAX;
    for (guint i = 0; i < registry->sets->len; i++) {
        const ProbeSet *set = registry->sets->pdata[i];
        if (!probe_set_active_result(set, probe->method) ||
            !(set->spec.stacks || (set->spec.flow && set->calls->len < PROBED_CALL_LIMIT)))
            continue;
        /* The flow can be filtered afterwards, and stacks cannot. */
        if (!(reports & REPORT_STACK))
            threshold = set->spec.stacks ? set->spec.threshold : MIN(threshold, set->spec.threshold);
        reports |= set->spec.stacks ? REPORT_STACK : REPORT_CALL;
    }
    slot->threshold = threshold;
    slot->reports = reports;
}

void probe_registry_sweep(ProbeRegistry *registry)
{
    for (int slot = 1; registry->probes && slot < PROBE_SLOTS; slot++) {
        Probe *probe = &registry->probes[slot];
        if (probe->method && probe->in_use) {
            request_reports(registry, probe, &registry->slots[slot]);
        } else if (probe->method) {
            registry->slots[slot].key = 0;
            g_hash_table_remove(registry->by_method, probe->method);
            g_clear_pointer(&probe->method, g_free);
        }
    }
}

static int64_t take(_Atomic int64_t *counter)
{
    int64_t taken = *counter ? atomic_exchange(counter, 0) : 0;
    return CLAMP(taken, 0, INT64_C(1) << 55);
}

static void drain_probe(ProbeRegistry *registry, Probe *probe, ProbeSlot *slot, int64_t elapsed)
{
    /* In the reverse of the order in which a call adds to them, so that none is ahead of the count. */
    CallCounts counts = { .longest = take(&slot->longest) };
    counts.exceptions = take(&slot->exceptions);
    counts.in_callees = take(&slot->in_callees);
    counts.total = take(&slot->total);
    for (int i = 0; i < DURATION_CLASSES; i++)
        counts.calls += counts.classes[i] = take(&slot->buckets[i]);
    call_counts_add(&probe->counts, &counts);
    for (guint i = 0; i < registry->sets->len; i++) {
        ProbeResult *result = probe_set_active_result(registry->sets->pdata[i], probe->method);
        if (result)
            call_counts_add(&result->counts, &counts);
    }
    probe->period_calls = add_saturating(probe->period_calls, counts.calls);
    probe->period_cost += (double)counts.calls * CALL_COST;
    if (!slot->reports)
        return;
    /* That counter only rises, since it also chooses the calls whose stacks are taken. */
    int64_t slow_calls = slot->slow_calls & INT64_MAX, fresh = MAX(slow_calls - probe->slow_calls, 0);
    probe->slow_calls = slow_calls;
    if (slot->reports & REPORT_CALL)
        probe->period_cost += (double)fresh * REPORT_COST;
    if (slot->reports & REPORT_STACK)
        probe->period_cost += (double)fresh / (double)(MAX(slot->stack_stride, 0) | 1) * STACK_COST;
    slot->stack_stride = share_of(fresh, SECOND / STACKS_A_SECOND, MAX(elapsed, 10 * MILLISECOND));
    request_reports(registry, probe, slot);
}

void probe_registry_drain(ProbeRegistry *registry)
{
    int64_t now = clock_now();
    for (int slot = 1; registry->slots && slot < PROBE_SLOTS; slot++)
        if (registry->probes[slot].method)
            drain_probe(registry, &registry->probes[slot], &registry->slots[slot], now - registry->drained_at);
    registry->drained_at = now;
}

void probe_registry_note_call(ProbeRegistry *registry, uint32_t key, ProbedCall call)
{
    const Probe *probe = registry->probes ? &registry->probes[key % PROBE_SLOTS] : NULL;
    for (guint i = 0; probe && probe->method && probe->key == key && i < registry->sets->len; i++) {
        ProbeSet *set = registry->sets->pdata[i];
        ProbedCall own = call;
        own.result = set->spec.flow ? g_hash_table_lookup(set->by_method, probe->method) : NULL;
        if (!own.result || call.duration < set->spec.threshold || set->calls->len >= PROBED_CALL_LIMIT ||
            call.start > set->end - call.duration)
            continue;
        own.thread = g_string_chunk_insert_const(set->threads, call.thread);
        g_array_append_val(set->calls, own);
    }
}

static void start_period(Probe *probe)
{
    probe->period_calls = 0;
    probe->period_cost = 0;
}

char *probe_registry_enforce_budget(ProbeRegistry *registry, int64_t elapsed, int64_t allowed)
{
    Probe *costliest = NULL;
    double cost = 0;
    for (Probe *probe = registry->probes; probe && probe < registry->probes + PROBE_SLOTS; probe++) {
        cost += probe->method ? probe->period_cost : 0;
        costliest = probe->method && (!costliest || probe->period_cost > costliest->period_cost) ? probe : costliest;
    }
    if (!costliest || cost <= (double)allowed) {
        for (Probe *probe = registry->probes; probe && probe < registry->probes + PROBE_SLOTS; probe++)
            start_period(probe);
        return NULL;
    }
    char *why = g_strdup_printf(
        "the probe on %s was removed: %.0f calls a second cost %.0f%% of a core, which breaks probes.budget",
        costliest->method, (double)costliest->period_calls / in_seconds(elapsed),
        100 * costliest->period_cost / (double)elapsed);
    start_period(costliest);
    for (guint i = 0; i < registry->sets->len; i++) {
        ProbeResult *result = probe_set_active_result(registry->sets->pdata[i], costliest->method);
        if (result) {
            result->removal = g_strdup(why);
            probe_set_note(registry->sets->pdata[i], "%s", why);
        }
    }
    return why;
}
