#include "config/labels.h"

#include <glib.h>

static const char *const thread_states[] = {
    [THREAD_RUNNABLE] = "runnable", [THREAD_NATIVE] = "native", [THREAD_BLOCKED] = "blocked",
    [THREAD_WAITING] = "waiting",   [THREAD_PINNED] = "pinned", NULL,
};

/* clang-format off */
const LabelType label_types[LABEL_LIMIT] = {
    [LABEL_THREAD_NAME] = {
        .key = THREAD_NAME_KEY, .filter = "thread", .help = "keep the threads of that name", .folds_digits = true,
        .pushed_values = 64,
    },
    [LABEL_THREAD_STATE] = {
        .key = "thread.state", .filter = "state", .help = "keep runnable, native, blocked, waiting or pinned threads",
        .values = thread_states, .events = EVENT_BIT(EVENT_WALL) | EVENT_BIT(EVENT_THREADS),
    },
    [LABEL_WAIT_CLASS] = { .key = "wait.class", .is_internal = true },
    [LABEL_ENDPOINT] = {
        .key = "endpoint", .filter = "endpoint", .help = "keep the requests of that endpoint", .pushed_values = 200,
    },
    /* What a thread waits for, in a thread dump or in a deadlock. */
    [LABEL_LOCK_CLASS] = { .key = "lock.class", .pushed_values = 64 },
    [LABEL_LOCK_HOLDER] = { .key = "lock.holder", .folds_digits = true, .pushed_values = 64 },
    [LABEL_DEADLOCK] = { .key = "deadlock" },
    [LABEL_WAIT_HOLDER] = { .key = "wait.holder", .folds_digits = true, .is_internal = true },
    /* Of pauses. */
    [LABEL_CAUSE] = { .key = "cause", .is_internal = true },
    [LABEL_COLLECTOR] = { .key = "collector", .is_internal = true },
    [LABEL_CALLER] = { .key = "caller", .is_internal = true },
};
/* clang-format on */

Label label_find(const char *key)
{
    Label label = 0;
    while (label < LABEL_LIMIT && g_strcmp0(label_types[label].key, key) != 0)
        label++;
    return label;
}
