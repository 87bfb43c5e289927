#include "session/commands.h"

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/lock.h"

#include <sys/eventfd.h>

struct JvmCommand {
    CommandKind kind;
    int64_t time, deadline;
    int complete_fd;
    bool taken;
    _Atomic bool complete;
};

struct CommandQueue {
    GMutex mutex;
    GPtrArray *commands;
    int wake_fd, stop_fd;
    bool closed, is_signalled;
};

static void clear_command(void *command)
{
    descriptor_close(&((JvmCommand *)command)->complete_fd);
}

void jvm_command_release(JvmCommand *command)
{
    if (command)
        g_atomic_rc_box_release_full(command, clear_command);
}

static void release_element(void *command)
{
    jvm_command_release(command);
}

bool jvm_command_await(JvmCommand *command, Cancellation cancellation)
{
    return command->complete || cancellation_await(cancellation, command->complete_fd, command->deadline);
}

bool jvm_command_is_complete(const JvmCommand *command)
{
    return command->complete;
}

CommandQueue *command_queue_create(void)
{
    CommandQueue *queue = g_new0(CommandQueue, 1);
    g_mutex_init(&queue->mutex);
    queue->commands = g_ptr_array_new_with_free_func(release_element);
    queue->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    queue->stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return queue;
}

void command_queue_destroy(CommandQueue *queue)
{
    command_queue_close(queue);
    g_ptr_array_unref(queue->commands);
    g_mutex_clear(&queue->mutex);
    g_free(queue);
}

static JvmCommand *command_at(const CommandQueue *queue, guint index)
{
    return queue->commands->pdata[index];
}

static void complete_at(CommandQueue *queue, guint index)
{
    command_at(queue, index)->complete = true;
    descriptor_signal(command_at(queue, index)->complete_fd);
    g_ptr_array_remove_index(queue->commands, index);
}

/* Drops commands past their deadline. One that sets a state stays until it is taken, or a later one repeats it. */
static void drop_late(CommandQueue *queue)
{
    int64_t now = clock_now();
    bool has_later[COMMAND_KINDS] = { false };
    for (guint i = queue->commands->len; i-- > 0;) {
        const JvmCommand *command = command_at(queue, i);
        bool is_needed = command->kind <= COMMAND_STOP && !command->taken && !has_later[command->kind];
        has_later[command->kind] = true;
        if (command->deadline < now && !is_needed)
            g_ptr_array_remove_index(queue->commands, i);
    }
}

JvmCommand *command_queue_send(CommandQueue *queue, CommandKind kind, int64_t time, int64_t deadline)
{
    JvmCommand *command = g_atomic_rc_box_new(JvmCommand);
    *command = (JvmCommand){ kind, time, deadline, eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) };
    LOCK_SCOPE(&queue->mutex);
    drop_late(queue);
    g_ptr_array_add(queue->commands, g_atomic_rc_box_acquire(command));
    if (queue->closed)
        complete_at(queue, queue->commands->len - 1);
    descriptor_signal(queue->wake_fd);
    queue->is_signalled = true;
    if (kind == COMMAND_STOP)
        descriptor_signal(queue->stop_fd);
    return command;
}

int command_queue_wake_fd(const CommandQueue *queue)
{
    return queue->wake_fd;
}

int command_queue_stop_fd(const CommandQueue *queue)
{
    return queue->stop_fd;
}

void command_queue_take(CommandQueue *queue, void (*take)(CommandKind kind, void *context), void *context)
{
    LOCK_SCOPE(&queue->mutex);
    for (guint i = 0; i < queue->commands->len; i++) {
        if (!command_at(queue, i)->taken)
            take(command_at(queue, i)->kind, context);
        command_at(queue, i)->taken = true;
    }
    if (queue->is_signalled)
        descriptor_clear_signal(queue->wake_fd);
    queue->is_signalled = false;
    drop_late(queue);
}

int64_t command_queue_earliest_time(CommandQueue *queue, CommandKind kind)
{
    LOCK_SCOPE(&queue->mutex);
    int64_t earliest = INT64_MAX;
    for (guint i = 0; i < queue->commands->len; i++)
        if (command_at(queue, i)->taken && command_at(queue, i)->kind == kind)
            earliest = MIN(earliest, command_at(queue, i)->time);
    return earliest;
}

void command_queue_complete(CommandQueue *queue, const int64_t reached[COMMAND_KINDS])
{
    LOCK_SCOPE(&queue->mutex);
    for (guint i = queue->commands->len; i-- > 0;)
        if ((command_at(queue, i)->taken || command_at(queue, i)->kind > COMMAND_STOP) &&
            command_at(queue, i)->time <= reached[command_at(queue, i)->kind])
            complete_at(queue, i);
}

void command_queue_close(CommandQueue *queue)
{
    LOCK_SCOPE(&queue->mutex);
    queue->closed = true;
    while (queue->commands->len > 0)
        complete_at(queue, queue->commands->len - 1);
    descriptor_close(&queue->wake_fd);
    descriptor_close(&queue->stop_fd);
}
