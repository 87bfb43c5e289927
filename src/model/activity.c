#include "model/activity.h"

#include "model/own_code.h"

#include <glib.h>
#include <string.h>

/* Frames outside the JDK. A thread that waits for work has few, since it waits in its main loop. */
enum { BARE_LOOP = 3, WORKER_LOOP = 10, DEEP_IN_WORK = 20 };

/* What is later here tells more, and wins. */
typedef enum { WAIT_OTHER, WAIT_QUEUE, WAIT_HANDOVER, WAIT_LOCK, WAIT_SOCKET, WAIT_SELECTOR } WaitKind;

#define CONCURRENT "java.util.concurrent."

static const struct {
    const char *prefix;
    WaitKind kind;
} waits[] = {
    { CONCURRENT "locks.AbstractQueuedSynchronizer$ConditionObject.await", WAIT_QUEUE },
    { CONCURRENT "LinkedTransferQueue.", WAIT_QUEUE },
    { CONCURRENT "SynchronousQueue.", WAIT_HANDOVER },
    { CONCURRENT "Semaphore.", WAIT_HANDOVER },
    { CONCURRENT "locks.Reentrant", WAIT_LOCK },
    { CONCURRENT "locks.StampedLock.", WAIT_LOCK },
    { "sun.nio.ch.Poller.poll", WAIT_SOCKET },
    { "sun.nio.ch.SelectorImpl.", WAIT_SELECTOR },
    { "sun.nio.ch.ServerSocketChannelImpl.accept", WAIT_SELECTOR },
    { "java.net.ServerSocket.accept", WAIT_SELECTOR },
    { "java.lang.ref.ReferenceQueue.remove", WAIT_SELECTOR },
};

static const char *const native_selectors[] = { "epoll_wait", "epoll_pwait", "epoll_pwait2", NULL };

static const char *const task_runners[] = { CONCURRENT "ThreadPoolExecutor.runWorker", CONCURRENT "ForkJoinTask.doExec",
                                            "java.lang.VirtualThread.run", NULL };

typedef struct {
    WaitKind kind;
    unsigned callers; /* outside the JDK */
    bool runs_task, takes_task;
} Wait;

static WaitKind kind_in_jdk(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(waits); i++)
        if (g_str_has_prefix(name, waits[i].prefix))
            return waits[i].kind;
    return WAIT_OTHER;
}

static Wait describe_wait(StackId stack)
{
    Wait wait = { WAIT_OTHER };
    for (; stack != NO_STACK && wait.callers <= DEEP_IN_WORK; stack = stack_caller(stack)) {
        const Frame *frame = stack_leaf(stack);
        if (frame_is_of_jdk(frame)) {
            wait.kind = wait.callers ? wait.kind : MAX(wait.kind, kind_in_jdk(frame->name));
            wait.runs_task |= g_strv_contains(task_runners, frame->name);
            wait.takes_task |= strcmp(frame->name, CONCURRENT "ThreadPoolExecutor.getTask") == 0;
        } else if (frame_is_java(frame)) {
            wait.callers++;
        } else if (stack_caller(stack) == NO_STACK && frame->kind == FRAME_MARK) {
            wait.callers = DEEP_IN_WORK; /* its bottom is missing */
        } else if (g_strv_contains(native_selectors, frame->name)) {
            wait.kind = WAIT_SELECTOR;
        }
    }
    return wait;
}

static bool has_state(const char *state, ThreadState wanted)
{
    return strcmp(state, label_types[LABEL_THREAD_STATE].values[wanted]) == 0;
}

Activity activity_of(StackId stack, LabelSet labels)
{
    const char *state = label_set_get(labels, LABEL_THREAD_STATE);
    if (!*state || has_state(state, THREAD_RUNNABLE) || has_state(state, THREAD_BLOCKED))
        return ACTIVITY_WORK;
    Wait wait = describe_wait(stack);
    bool is_of_pool = wait.kind == WAIT_QUEUE || wait.kind == WAIT_HANDOVER;
    if (wait.takes_task || (wait.callers == 0 && wait.kind != WAIT_LOCK))
        return ACTIVITY_IDLE;
    if (*label_set_get(labels, LABEL_ENDPOINT) || wait.callers > DEEP_IN_WORK)
        return is_of_pool ? ACTIVITY_AWAITS_POOL : ACTIVITY_WORK;
    bool is_idle = wait.kind == WAIT_SELECTOR ||
                   (wait.kind == WAIT_QUEUE && !wait.runs_task && wait.callers <= WORKER_LOOP) ||
                   (wait.kind < WAIT_LOCK && !has_state(state, THREAD_NATIVE) && wait.callers <= BARE_LOOP);
    return is_idle ? ACTIVITY_IDLE : ACTIVITY_WORK;
}
