#include "profile/moments.h"

#include <string.h>

enum { FIRST_CAPACITY = 256 };

static _Atomic size_t memory, kept_memory;

void moment_log_add(MomentLog *log, Moment moment, size_t byte_limit)
{
    if (log->length >= byte_limit / sizeof moment)
        moment_log_give_up(log);
    if (log->given_up)
        return;
    if (log->length == log->capacity) {
        log->capacity = MAX(FIRST_CAPACITY, log->capacity * 2);
        log->list = g_renew(Moment, log->list, log->capacity);
    }
    log->list[log->length++] = moment;
    memory += sizeof moment;
    kept_memory += log->kept ? sizeof moment : 0;
}

void moment_log_give_up(MomentLog *log)
{
    memory -= log->length * sizeof(Moment);
    kept_memory -= log->kept ? log->length * sizeof(Moment) : 0;
    g_free(log->list);
    *log = (MomentLog){ .given_up = true };
}

Moments *moment_log_copy(const MomentLog *log)
{
    if (log->given_up)
        return NULL;
    size_t bytes = log->length * sizeof(Moment);
    Moments *moments = g_atomic_rc_box_alloc(sizeof *moments + bytes);
    moments->length = log->length;
    if (bytes)
        memcpy(moments->list, log->list, bytes);
    memory += bytes;
    return moments;
}

Moments *moments_hold(Moments *moments)
{
    return moments ? g_atomic_rc_box_acquire(moments) : NULL;
}

static void clear_moments(void *moments)
{
    memory -= ((const Moments *)moments)->length * sizeof(Moment);
}

void moments_release(Moments *moments)
{
    if (moments)
        g_atomic_rc_box_release_full(moments, clear_moments);
}

size_t moments_memory(void)
{
    return memory;
}

void moments_keep(const Moments *moments)
{
    kept_memory += moments ? moments->length * sizeof(Moment) : 0;
}

void moments_unkeep(const Moments *moments)
{
    kept_memory -= moments ? moments->length * sizeof(Moment) : 0;
}

size_t moments_kept_memory(void)
{
    return kept_memory;
}
