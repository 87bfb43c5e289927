/* commands.h: the one way in which other threads ask anything of a JVM's thread. A command waits in that JVM's queue
 * until the thread has carried it out, or until its deadline.
 * Ownership: the sender and the queue each hold a command. The target owns the queue.
 * Threads: any may send and await; the JVM's own takes. The queue's mutex is taken after the target's.
 * Memory: a command and an eventfd for each request in progress. Late commands are dropped, except the last of each
 * kind that sets a state. */
#pragma once
#include "base/cancellation.h"

#include <glib.h>

typedef enum {
    /* These set the desired state, even when they are taken late. They are complete once it is reached. */
    COMMAND_RESUME,
    COMMAND_PAUSE,
    COMMAND_DETACH,
    COMMAND_STOP,
    /* These are complete once what they ask for is as new as their time, or the JVM is not being sampled. */
    COMMAND_CATCH_UP, /* the recording has all that was sampled */
    COMMAND_DUMP_THREADS,
    COMMAND_AWAIT_SWEEP,  /* the agent has looked at the objects that it watches */
    COMMAND_SEE_MEMORY,   /* the last account of its memory is as new as its cost allows */
    COMMAND_LIST_ORIGINS, /* the status has the stacks of the objects that the agent watches */
    COMMAND_KINDS,
} CommandKind;

typedef struct JvmCommand JvmCommand;
typedef struct CommandQueue CommandQueue;

CommandQueue *command_queue_create(void);
void command_queue_destroy(CommandQueue *queue);
/* The caller holds the result. */
JvmCommand *command_queue_send(CommandQueue *queue, CommandKind kind, int64_t time, int64_t deadline);

/* Returns false if it was cancelled, but not at the deadline. */
bool jvm_command_await(JvmCommand *command, Cancellation cancellation);
bool jvm_command_is_complete(const JvmCommand *command);
void jvm_command_release(JvmCommand *command); /* accepts NULL; a command that nobody awaits is still carried out */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JvmCommand, jvm_command_release)

/* For the JVM's thread. The first descriptor is readable while there are new commands, the second after a stop. */
int command_queue_wake_fd(const CommandQueue *queue);
int command_queue_stop_fd(const CommandQueue *queue);
/* Tells of each new command, in order. */
void command_queue_take(CommandQueue *queue, void (*take)(CommandKind kind, void *context), void *context);
/* Of the commands of that kind that have been taken and are not complete; INT64_MAX if there is none. */
int64_t command_queue_earliest_time(CommandQueue *queue, CommandKind kind);
/* Completes the commands that are no later than the time which their kind has reached. One that sets a state must
 * have been taken. Any thread may call it. */
void command_queue_complete(CommandQueue *queue, const int64_t reached[COMMAND_KINDS]);
/* Completes all commands, now and from now on. */
void command_queue_close(CommandQueue *queue);
