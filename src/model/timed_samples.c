#include "model/timed_samples.h"

#include <string.h>

/* Most samples have only a thread's id, which then stands in the sample itself. */
#define IN_TABLE (UINT32_C(1) << 31)
enum { FIRST_CAPACITY = 256 };

static _Atomic size_t memory, kept_memory;

static size_t bytes_of(size_t length, size_t id_count)
{
    return length * sizeof(TimedSample) + id_count * sizeof(SampleIds);
}

static size_t log_bytes(const TimedLog *log)
{
    return bytes_of(log->length, log->ids ? log->ids->len : 0);
}

static uint32_t note_ids(TimedLog *log, const SampleIds *ids)
{
    if (!ids || (ids->thread < IN_TABLE && !(ids->virtual_thread | ids->trace[0] | ids->trace[1] | ids->span)))
        return ids ? (uint32_t)ids->thread : 0;
    if (!log->ids) {
        log->ids = g_array_new(FALSE, FALSE, sizeof(SampleIds));
        log->id_positions = g_hash_table_new(NULL, NULL);
    }
    void *key = GSIZE_TO_POINTER(sample_ids_hash(ids));
    if (!g_hash_table_contains(log->id_positions, key))
        g_hash_table_insert(log->id_positions, key, GUINT_TO_POINTER(g_array_append_vals(log->ids, ids, 1)->len - 1));
    return IN_TABLE | GPOINTER_TO_UINT(g_hash_table_lookup(log->id_positions, key));
}

void timed_log_add(TimedLog *log, TimedSample entry, const SampleIds *ids, size_t byte_limit)
{
    size_t before = log_bytes(log);
    if (before >= byte_limit)
        timed_log_give_up(log);
    if (log->given_up)
        return;
    if (log->length == log->capacity) {
        log->capacity = MAX(FIRST_CAPACITY, log->capacity * 2);
        log->list = g_renew(TimedSample, log->list, log->capacity);
    }
    entry.ids = note_ids(log, ids);
    log->list[log->length++] = entry;
    memory += log_bytes(log) - before;
    kept_memory += log->kept ? log_bytes(log) - before : 0;
}

void timed_log_give_up(TimedLog *log)
{
    memory -= log_bytes(log);
    kept_memory -= log->kept ? log_bytes(log) : 0;
    g_free(log->list);
    g_clear_pointer(&log->ids, g_array_unref);
    g_clear_pointer(&log->id_positions, g_hash_table_unref);
    *log = (TimedLog){ .given_up = true };
}

TimedSamples *timed_log_copy(const TimedLog *log)
{
    if (log->given_up)
        return NULL;
    TimedSamples *timed = g_atomic_rc_box_alloc(sizeof *timed + log_bytes(log));
    *timed =
        (TimedSamples){ log->length, log->ids ? log->ids->len : 0, (SampleIds *)(void *)(timed->list + log->length) };
    if (log->length)
        memcpy(timed->list, log->list, bytes_of(log->length, 0));
    if (log->ids)
        memcpy(timed->ids, log->ids->data, bytes_of(0, timed->id_count));
    memory += log_bytes(log);
    return timed;
}

SampleIds timed_samples_ids(const TimedSamples *timed, const TimedSample *entry)
{
    return entry->ids & IN_TABLE ? timed->ids[entry->ids & ~IN_TABLE] : (SampleIds){ entry->ids };
}

const SampleIds *timed_samples_rare_ids(const TimedSamples *timed, const TimedSample *entry)
{
    return entry->kind == TIMED_SAMPLE && (entry->ids & IN_TABLE) ? &timed->ids[entry->ids & ~IN_TABLE] : NULL;
}

static size_t frozen_bytes(const TimedSamples *timed)
{
    return timed ? bytes_of(timed->length, timed->id_count) : 0;
}

TimedSamples *timed_samples_hold(TimedSamples *timed)
{
    return timed ? g_atomic_rc_box_acquire(timed) : NULL;
}

static void clear_timed_samples(void *timed)
{
    memory -= frozen_bytes(timed);
}

void timed_samples_release(TimedSamples *timed)
{
    if (timed)
        g_atomic_rc_box_release_full(timed, clear_timed_samples);
}

size_t timed_samples_memory(void)
{
    return memory;
}

void timed_samples_keep(const TimedSamples *timed)
{
    kept_memory += frozen_bytes(timed);
}

void timed_samples_unkeep(const TimedSamples *timed)
{
    kept_memory -= frozen_bytes(timed);
}

size_t timed_samples_kept_memory(void)
{
    return kept_memory;
}
