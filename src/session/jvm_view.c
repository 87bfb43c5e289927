#include "session/jvm_view.h"

#include "base/descriptor.h"
#include "hotspot/vm_facts.h"

#include <fcntl.h>

enum { COUNTERS_LIMIT = 2 << 20 };

JvmView *jvm_view_create(const Connection *connection, Memory *memory, const Layout *layout)
{
    JvmView *view = g_atomic_rc_box_new0(JvmView);
    view->memory = fcntl(connection->descriptors[WELCOME_MEMORY], F_DUPFD_CLOEXEC, 0);
    view->proc = fcntl(connection->descriptors[WELCOME_PROC], F_DUPFD_CLOEXEC, 0);
    view->root = fcntl(connection->descriptors[WELCOME_ROOT], F_DUPFD_CLOEXEC, 0);
    view->counters = memory_word(memory, layout->perf_memory_start);
    view->counters_bytes = MIN(memory_word(memory, layout->perf_memory_end) - view->counters, COUNTERS_LIMIT);
    view->heap_limit = (double)vm_heap_limit(memory, layout);
    view->agent_totals = connection->welcome.totals;
    view->layout = *layout;
    g_mutex_init(&view->search_mutex);
    return view;
}

JvmView *jvm_view_hold(JvmView *view)
{
    return view ? g_atomic_rc_box_acquire(view) : NULL;
}

static void clear_view(void *data)
{
    JvmView *view = data;
    descriptor_close(&view->memory);
    descriptor_close(&view->proc);
    descriptor_close(&view->root);
    g_mutex_clear(&view->search_mutex);
}

void jvm_view_release(JvmView *view)
{
    if (view)
        g_atomic_rc_box_release_full(view, clear_view);
}
