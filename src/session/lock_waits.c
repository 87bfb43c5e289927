#include "session/lock_waits.h"

#include "base/text.h"

static void *key_of(uint64_t virtual_id, uint64_t tid)
{
    return GSIZE_TO_POINTER(virtual_id ? virtual_id << 1 | 1 : tid << 1);
}

static void forget(KnownLock *lock)
{
    frame_release(lock->class);
    stack_release(lock->waiter_labels);
    stack_release(lock->holder_labels);
    *lock = (KnownLock){ 0 };
}

void lock_waits_clear(LockWaits *waits)
{
    for (int i = 0; waits->locks && i < KNOWN_LOCKS; i++)
        forget(&waits->locks[i]);
    g_clear_pointer(&waits->locks, g_free);
    g_clear_pointer(&waits->waiters, g_hash_table_unref);
}

static KnownLock *place_of(const LockWaits *waits, uint64_t number)
{
    return &waits->locks[number % KNOWN_LOCKS];
}

static void learn_lock(KnownLock *lock, uint64_t number, SampleStacks *stacks, const AwaitedLock *told)
{
    forget(lock);
    Frame *class = frame_hold(sample_stacks_class_of_header(stacks, told->object_header));
    g_autofree char *holder = text_from_java(told->holder_name, strnlen(told->holder_name, sizeof told->holder_name));
    g_autofree char *deadlock = told->deadlock ? g_strdup_printf("%u", told->deadlock) : NULL;
    const char *values[LABEL_LIMIT] = {
        [LABEL_LOCK_CLASS] = class->name, [LABEL_LOCK_HOLDER] = holder, [LABEL_DEADLOCK] = deadlock
    };
    *lock = (KnownLock){ number, class, label_set_of(values) };
}

static void learn_waiters(LockWaits *waits, const LocksRecord *fixed, const uint8_t *list, size_t bytes)
{
    g_hash_table_remove_all(waits->waiters);
    LockWaiter waiter;
    for (size_t at = 0; bytes - at >= sizeof waiter; at += sizeof waiter) {
        memcpy(&waiter, list + at, sizeof waiter);
        if (waiter.lock < fixed->lock_count && (waiter.virtual_id || waiter.tid))
            g_hash_table_insert(waits->waiters, key_of(waiter.virtual_id, waiter.tid),
                                place_of(waits, fixed->first_number + waiter.lock));
    }
}

void lock_waits_read(LockWaits *waits, SampleStacks *stacks, const Record *record, int64_t time)
{
    LocksRecord fixed;
    record_copy_fixed(record, &fixed, sizeof fixed);
    AwaitedLock told[AWAITED_LOCK_LIMIT];
    size_t bytes = fixed.lock_count * sizeof *told;
    if (fixed.lock_count > AWAITED_LOCK_LIMIT || bytes > record->header.variable_bytes)
        return;
    if (!waits->locks) {
        waits->locks = g_new0(KnownLock, KNOWN_LOCKS);
        waits->waiters = g_hash_table_new(NULL, NULL);
    }
    memcpy(told, record->variable, bytes);
    for (uint32_t i = 0; i < fixed.lock_count; i++)
        learn_lock(place_of(waits, fixed.first_number + i), fixed.first_number + i, stacks, &told[i]);
    for (uint32_t i = 0; i < fixed.lock_count; i++)
        if (told[i].deadlock && told[i].holder_awaits < fixed.lock_count)
            place_of(waits, fixed.first_number + i)->holder_labels =
                stack_hold(place_of(waits, fixed.first_number + told[i].holder_awaits)->waiter_labels);
    if (fixed.thread_dump || !waits->is_awaited) {
        learn_waiters(waits, &fixed, record->variable + bytes, record->header.variable_bytes - bytes);
        waits->time = time;
    }
    waits->thread_dump = fixed.thread_dump ? (uint32_t)fixed.thread_dump : waits->thread_dump;
}

const KnownLock *lock_waits_find(const LockWaits *waits, uint64_t number)
{
    const KnownLock *lock = waits->locks ? place_of(waits, number) : NULL;
    return lock && lock->class && lock->number == number ? lock : NULL;
}

static const KnownLock *awaited_by(const LockWaits *waits, const SampleIds *ids)
{
    return waits->waiters ? g_hash_table_lookup(waits->waiters, key_of(ids->virtual_thread, ids->thread)) : NULL;
}

static LabelSet with_all(LabelSet labels, LabelSet more)
{
    if (more == NO_LABELS)
        return stack_hold(labels);
    const char *values[LABEL_LIMIT], *added[LABEL_LIMIT];
    label_set_list(labels, values);
    label_set_list(more, added);
    for (Label label = 0; label < LABEL_LIMIT; label++)
        values[label] = *added[label] ? added[label] : values[label];
    return label_set_of(values);
}

LabelSet lock_waits_describe(const LockWaits *waits, const SampleIds *ids, LabelSet labels)
{
    const KnownLock *lock = awaited_by(waits, ids);
    return with_all(labels, lock ? lock->waiter_labels : NO_LABELS);
}

LabelSet lock_waits_name_holder(const LockWaits *waits, const SampleIds *ids, int64_t since, LabelSet labels)
{
    const KnownLock *lock = waits->time >= since ? awaited_by(waits, ids) : NULL;
    return lock ? label_set_with(labels, LABEL_WAIT_HOLDER, label_set_get(lock->waiter_labels, LABEL_LOCK_HOLDER))
                : stack_hold(labels);
}

LabelSet known_lock_label_holder(const KnownLock *lock, LabelSet labels)
{
    return with_all(labels, lock->holder_labels);
}
