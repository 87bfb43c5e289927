/* signals.h: takes a signal that nobody handles. A handler stays for good, since a late signal
 * with the default action would end the JVM. Threads: the listener. */
#pragma once
#include <signal.h>
#include <stdbool.h>

typedef void SignalHandler(int signal, siginfo_t *info, void *context);

/* True if the signal has this handler, now or already. If asked, it takes it from another version's agent too. */
bool signal_take(int signal, SignalHandler *handler, bool from_other_agent);
