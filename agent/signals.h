/* signals.h: takes a signal that nobody handles. A handler stays for good, since a late signal
 * with the default action would end the JVM. */
#pragma once
#include <signal.h>
#include <stdbool.h>

typedef void SignalHandler(int signal, siginfo_t *info, void *context);

/* True if the signal has this handler, now or already. */
bool signal_take(int signal, SignalHandler *handler);
