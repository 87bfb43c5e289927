#include "agent/core/own_thread.h"

#include <signal.h>

/* glibc takes the thread-local storage of all libraries out of this. Only touched pages cost. */
enum { STACK_BYTES = 1 << 20 };

bool own_thread_start(pthread_t *thread, void *(*body)(void *))
{
    sigset_t blocked, previous;
    sigfillset(&blocked);
    static const int faults[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP };
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(&blocked, faults[i]);

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    bool started = pthread_create(thread, &attributes, body, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pthread_attr_destroy(&attributes);
    return started;
}
