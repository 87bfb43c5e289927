#include "agent/native/hook_capture.h"

#include "agent/core/registers.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { ATTEMPTS = 64 };

static ThreadSlot *find_slot(pid_t tid)
{
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        if (threads_try_lock()) {
            ThreadSlot *slot = threads_find(tid);
            threads_unlock();
            return slot;
        }
        sched_yield();
    }
    return NULL;
}

void hook_capture(const SampleFacts *facts, void *unused)
{
    (void)unused;
    ThreadSlot unknown = { .tid = (pid_t)syscall(SYS_gettid) }, *slot = find_slot(unknown.tid);
    SampleFacts own = *facts;
    own.flags |= SAMPLE_IN_HOOK;
    ucontext_t context = { 0 };
    registers_save(&context.uc_mcontext);
    capture_interrupted_sigsafe(slot ? slot : &unknown, &own, &context);
}
