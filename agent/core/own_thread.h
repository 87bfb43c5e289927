/* own_thread.h: starts a thread of the agent. */
#pragma once
#include <pthread.h>
#include <stdbool.h>

/* The thread takes none of the signals that are meant for the application. */
bool own_thread_start(pthread_t *thread, void *(*body)(void *));
