#include "model/timed_samples.h"

#include <string.h>

enum { FIRST_CAPACITY = 256 };

static _Atomic size_t memory, kept_memory;

void timed_log_add(TimedLog *log, TimedSample entry, size_t byte_limit)
{
    if (log->length >= byte_limit / sizeof entry)
        timed_log_give_up(log);
    if (log->given_up)
        return;
    if (log->length == log->capacity) {
        log->capacity = MAX(FIRST_CAPACITY, log->capacity * 2);
        log->list = g_renew(TimedSample, log->list, log->capacity);
    }
    log->list[log->length++] = entry;
    memory += sizeof entry;
    kept_memory += log->kept ? sizeof entry : 0;
}

void timed_log_give_up(TimedLog *log)
{
    memory -= log->length * sizeof(TimedSample);
    kept_memory -= log->kept ? log->length * sizeof(TimedSample) : 0;
    g_free(log->list);
    *log = (TimedLog){ .given_up = true };
}

TimedSamples *timed_log_copy(const TimedLog *log)
{
    if (log->given_up)
        return NULL;
    size_t bytes = log->length * sizeof(TimedSample);
    TimedSamples *timed = g_atomic_rc_box_alloc(sizeof *timed + bytes);
    timed->length = log->length;
    if (bytes)
        memcpy(timed->list, log->list, bytes);
    memory += bytes;
    return timed;
}

TimedSamples *timed_samples_hold(TimedSamples *timed)
{
    return timed ? g_atomic_rc_box_acquire(timed) : NULL;
}

static void clear_timed_samples(void *timed)
{
    memory -= ((const TimedSamples *)timed)->length * sizeof(TimedSample);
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
    kept_memory += timed ? timed->length * sizeof(TimedSample) : 0;
}

void timed_samples_unkeep(const TimedSamples *timed)
{
    kept_memory -= timed ? timed->length * sizeof(TimedSample) : 0;
}

size_t timed_samples_kept_memory(void)
{
    return kept_memory;
}
