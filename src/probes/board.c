#include "probes/board.h"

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

void board_init(Board *board)
{
    *board = (Board){ .sets = g_ptr_array_new_with_free_func(probe_set_destroy),
                      .by_method = g_hash_table_new(g_str_hash, g_str_equal) };
    g_mutex_init(&board->mutex);
}

void board_clear(Board *board)
{
    for (int slot = 0; board->probes && slot < PROBE_SLOTS; slot++)
        g_free(board->probes[slot].method);
    g_free(board->probes);
    g_hash_table_unref(board->by_method);
    g_ptr_array_unref(board->sets);
    g_mutex_clear(&board->mutex);
}

void board_start(Board *board, ProbeSlot *slots)
{
    board->slots = slots;
    board->probes = g_new0(Probe, PROBE_SLOTS);
    /* A call that began under an earlier sidecar's probe must not take one of ours for it. */
    board->serial = g_random_int();
}

ProbeSet *board_find_set(const Board *board, const char *name)
{
    for (guint i = 0; i < board->sets->len; i++)
        if (strcmp(((const ProbeSet *)board->sets->pdata[i])->name, name) == 0)
            return board->sets->pdata[i];
    return NULL;
}

ProbeResult *board_share(const ProbeSet *set, const char *method)
{
    ProbeResult *result = set->active ? g_hash_table_lookup(set->by_method, method) : NULL;
    return result && !result->removal ? result : NULL;
}

uint32_t board_key_for(Board *board, const char *method)
{
    Probe *probe = g_hash_table_lookup(board->by_method, method);
    /* Slots are taken in turn, so that a call that is still adding to a freed one adds to no other method. */
    for (int tried = 0; !probe && tried < PROBE_SLOTS; tried++) {
        uint32_t slot = board->last_slot = (board->last_slot + 1) % PROBE_SLOTS;
        if (slot == 0 || board->probes[slot].method)
            continue;
        probe = &board->probes[slot];
        *probe = (Probe){ g_strdup(method), (++board->serial * PROBE_SLOTS + slot) & INT32_MAX };
        g_hash_table_insert(board->by_method, probe->method, probe);
        memset(&board->slots[slot], 0, sizeof(ProbeSlot));
        board->slots[slot].key = probe->key;
    }
    return probe ? probe->key : 0;
}

static void order_reports(const Board *board, const Probe *probe, ProbeSlot *slot)
{
    int64_t reports = 0, threshold = INT64_MAX;
    for (guint i = 0; i < board->sets->len; i++) {
        const ProbeSet *set = board->sets->pdata[i];
        if (!board_share(set, probe->method) ||
            !(set->order.stacks || (set->order.flow && set->calls->len < PROBED_CALL_LIMIT)))
            continue;
        /* The flow can be filtered afterwards, and stacks cannot. */
        if (!(reports & REPORT_STACK))
            threshold = set->order.stacks ? set->order.threshold : MIN(threshold, set->order.threshold);
        reports |= set->order.stacks ? REPORT_STACK : REPORT_CALL;
    }
    slot->threshold = threshold;
    slot->reports = reports;
}

void board_sweep(Board *board)
{
    for (int slot = 1; board->probes && slot < PROBE_SLOTS; slot++) {
        Probe *probe = &board->probes[slot];
        if (probe->method && probe->in_use) {
            order_reports(board, probe, &board->slots[slot]);
        } else if (probe->method) {
            board->slots[slot].key = 0;
            g_hash_table_remove(board->by_method, probe->method);
            g_clear_pointer(&probe->method, g_free);
        }
    }
}

static int64_t take(_Atomic int64_t *counter)
{
    int64_t taken = *counter ? atomic_exchange(counter, 0) : 0;
    return CLAMP(taken, 0, INT64_C(1) << 55);
}

static void drain_probe(Board *board, Probe *probe, ProbeSlot *slot, int64_t elapsed)
{
    /* In the reverse of the order in which a call adds to them, so that none is ahead of the count. */
    CallCounts counts = { .longest = take(&slot->longest) };
    counts.exceptions = take(&slot->exceptions);
    counts.in_callees = take(&slot->in_callees);
    counts.total = take(&slot->total);
    for (int i = 0; i < DURATION_CLASSES; i++)
        counts.calls += counts.classes[i] = take(&slot->buckets[i]);
    call_counts_add(&probe->counts, &counts);
    for (guint i = 0; i < board->sets->len; i++) {
        ProbeResult *result = board_share(board->sets->pdata[i], probe->method);
        if (result)
            call_counts_add(&result->counts, &counts);
    }
    probe->unbilled_calls = add_saturating(probe->unbilled_calls, counts.calls);
    probe->unbilled += (double)counts.calls * CALL_COST;
    if (!slot->reports)
        return;
    /* That counter only rises, since it also chooses the calls whose stacks are taken. */
    int64_t slow_calls = slot->slow_calls & INT64_MAX, fresh = MAX(slow_calls - probe->slow_calls, 0);
    probe->slow_calls = slow_calls;
    if (slot->reports & REPORT_CALL)
        probe->unbilled += (double)fresh * REPORT_COST;
    if (slot->reports & REPORT_STACK)
        probe->unbilled += (double)fresh / (double)(MAX(slot->stack_stride, 0) | 1) * STACK_COST;
    slot->stack_stride = share_of(fresh, SECOND / STACKS_A_SECOND, MAX(elapsed, 10 * MILLISECOND));
    order_reports(board, probe, slot);
}

void board_drain(Board *board)
{
    int64_t now = clock_now();
    for (int slot = 1; board->slots && slot < PROBE_SLOTS; slot++)
        if (board->probes[slot].method)
            drain_probe(board, &board->probes[slot], &board->slots[slot], now - board->drained_at);
    board->drained_at = now;
}

void board_note_call(Board *board, uint32_t key, ProbedCall call)
{
    const Probe *probe = board->probes ? &board->probes[key % PROBE_SLOTS] : NULL;
    for (guint i = 0; probe && probe->method && probe->key == key && i < board->sets->len; i++) {
        ProbeSet *set = board->sets->pdata[i];
        ProbedCall own = call;
        own.result = set->order.flow ? g_hash_table_lookup(set->by_method, probe->method) : NULL;
        if (!own.result || call.duration < set->order.threshold || set->calls->len >= PROBED_CALL_LIMIT ||
            call.start > set->end - call.duration)
            continue;
        own.thread = g_string_chunk_insert_const(set->threads, call.thread);
        g_array_append_val(set->calls, own);
    }
}

static void settle(Probe *probe)
{
    probe->unbilled_calls = 0;
    probe->unbilled = 0;
}

char *board_enforce_budget(Board *board, int64_t elapsed, int64_t allowed)
{
    Probe *costliest = NULL;
    double cost = 0;
    for (Probe *probe = board->probes; probe && probe < board->probes + PROBE_SLOTS; probe++) {
        cost += probe->method ? probe->unbilled : 0;
        costliest = probe->method && (!costliest || probe->unbilled > costliest->unbilled) ? probe : costliest;
    }
    if (!costliest || cost <= (double)allowed) {
        for (Probe *probe = board->probes; probe && probe < board->probes + PROBE_SLOTS; probe++)
            settle(probe);
        return NULL;
    }
    char *why = g_strdup_printf(
        "the probe on %s was removed: %.0f calls a second cost %.0f%% of a core, which breaks probes.budget",
        costliest->method, (double)costliest->unbilled_calls / in_seconds(elapsed),
        100 * costliest->unbilled / (double)elapsed);
    settle(costliest);
    for (guint i = 0; i < board->sets->len; i++) {
        ProbeResult *result = board_share(board->sets->pdata[i], costliest->method);
        if (result) {
            result->removal = g_strdup(why);
            probe_set_note(board->sets->pdata[i], "%s", why);
        }
    }
    return why;
}
