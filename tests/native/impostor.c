/* A process with threads that is no HotSpot JVM, and that exits on SIGQUIT. It loads the libraries that it is given.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static void leave(int signal)
{
    _exit(signal);
}

static void *rest(void *unused)
{
    pause();
    return unused;
}

int main(int count, char **arguments)
{
    for (int i = 1; i < count; i++)
        if (!dlopen(arguments[i], RTLD_LAZY))
            return 1;
    (void)signal(SIGQUIT, leave);
    pthread_t thread;
    pthread_create(&thread, NULL, rest, NULL);
    puts("{\"ready\":1}");
    (void)fflush(stdout);
    while (getchar() != EOF)
        continue;
    return 0;
}
