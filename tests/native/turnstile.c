/* A JNI library with a pthread mutex, which one thread holds while another waits. */
#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static volatile int passages;

__attribute__((noinline)) static void turnstile_wait(void)
{
    pthread_mutex_lock(&mutex);
    passages++;
}

void Java_Holders_closeTurnstile(void)
{
    pthread_mutex_lock(&mutex);
}

void Java_Holders_openTurnstile(void)
{
    pthread_mutex_unlock(&mutex);
}

int Java_Holders_passTurnstile(void)
{
    turnstile_wait();
    pthread_mutex_unlock(&mutex);
    return passages;
}
