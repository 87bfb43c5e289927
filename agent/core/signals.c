#include "agent/core/signals.h"

#include "agent/core/other_agents.h"

#include <stddef.h>

bool signal_take(int signal, SignalHandler *handler, bool from_other_agent)
{
    struct sigaction present;
    if (sigaction(signal, NULL, &present) != 0)
        return false;
    if (present.sa_sigaction == handler)
        return true;
    if (present.sa_handler != SIG_DFL && !(from_other_agent && other_agents_contain((uintptr_t)present.sa_sigaction)))
        return false;
    /* Threads of Go libraries have small stacks, and another one for signals. */
    struct sigaction ours = { .sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK };
    /* No other profiler's handler, and not HotSpot's suspension, may run on top of ours. */
    sigfillset(&ours.sa_mask);
    sigdelset(&ours.sa_mask, SIGSEGV);
    sigdelset(&ours.sa_mask, SIGBUS);
    return sigaction(signal, &ours, NULL) == 0;
}
