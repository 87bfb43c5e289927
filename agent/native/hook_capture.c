#include "agent/native/hook_capture.h"

#include "agent/core/registers.h"

#include <sys/syscall.h>
#include <unistd.h>

void hook_capture(const SampleFacts *facts, void *unused)
{
    (void)unused;
    ThreadSlot unknown = { .tid = (pid_t)syscall(SYS_gettid) }, *slot = threads_find_own(unknown.tid);
    SampleFacts own = *facts;
    own.flags |= SAMPLE_IN_HOOK;
    ucontext_t context = { 0 };
    registers_save(&context.uc_mcontext);
    capture_interrupted_sigsafe(slot ? slot : &unknown, &own, &context);
}
