/* running_holders.h: the stack of a lock's holder that is in Java code. Only its own signal handler can copy that, and
 * a signal of ours could interrupt a system call. So the waiting time is kept until a CPU sample finds that its thread
 * holds the lock.
 * Threads: the worker leaves the time, and any handler takes it.
 * Memory: the time of eight locks. */
#pragma once
#include "agent/core/capture.h"

typedef struct {
    uint64_t number;   /* of its AwaitedLock */
    uintptr_t monitor; /* or 0, and then the rest says where the lock is, and the way to its owner's id */
    Reference synchronizer;
    HeapMoment moment;
    uint32_t owner_offset, id_offset;
} HeldLock;

enum { RUNNING_HOLDER_LIMIT = 8 };

typedef struct {
    _Atomic uint64_t weight; /* whoever makes it 0 has it. The rest changes only while it is 0 */
    HeldLock lock;
    uint64_t since;
} RunningHolder;

extern RunningHolder running_holders[RUNNING_HOLDER_LIMIT];

/* Worker only. Time that no sample takes within a second, or that finds no room, is [unsampled]. */
void running_holders_add(const HeldLock *lock, uint64_t weight, uint64_t now);
void running_holders_expire(uint64_t now);
void running_holders_forget(void);
/* A sample of a holder that has no stack. The flags say why. */
void running_holders_give_up(uint64_t number, uint64_t weight, uint16_t flags);

uint64_t held_lock_owner_id_sigsafe(const HeldLock *lock); /* of a synchronizer; 0 if it has none, or has moved */
/* For each CPU sample while agent.awaits_holder_stacks holds. */
void running_holders_sample_sigsafe(ThreadSlot *slot, const ucontext_t *context);
