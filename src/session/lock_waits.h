/* lock_waits.h: what the agent's looks at the locks have told: each lock's class and holder, and who waits for it.
 * Ownership: it holds its frames and labels. The caller holds the labels that it returns.
 * Threads: the JVM's.
 * Memory: the last 1,024 locks, since the sample of a running holder comes late, and the waiters of one look. */
#pragma once
#include "model/label_set.h"
#include "model/timed_samples.h"
#include "session/sample_stacks.h"

enum { KNOWN_LOCKS = 1024 };

typedef struct {
    uint64_t number;
    Frame *class;           /* NULL for no lock */
    LabelSet waiter_labels; /* its class, its holder and its deadlock */
    LabelSet holder_labels; /* in a deadlock, those of the lock that its holder waits for */
} KnownLock;

/* Starts as all zeros. */
typedef struct LockWaits {
    KnownLock *locks;
    GHashTable *waiters;  /* their locks */
    int64_t time;         /* of the last look */
    uint32_t thread_dump; /* the last that it answered */
    bool is_awaited;      /* by a thread dump, whose look then stays */
} LockWaits;

void lock_waits_read(LockWaits *waits, SampleStacks *stacks, const Record *record, int64_t time);
void lock_waits_clear(LockWaits *waits);

const KnownLock *lock_waits_find(const LockWaits *waits, uint64_t number); /* or NULL */
/* Those labels, with what the last look saw that thread wait for. */
LabelSet lock_waits_describe(const LockWaits *waits, const SampleIds *ids, LabelSet labels);
/* With LABEL_WAIT_HOLDER, if a look has seen the thread wait since that time. */
LabelSet lock_waits_name_holder(const LockWaits *waits, const SampleIds *ids, int64_t since, LabelSet labels);
LabelSet known_lock_label_holder(const KnownLock *lock, LabelSet labels);
