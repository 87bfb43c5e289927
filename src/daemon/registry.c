#include "daemon/registry.h"

#include "attach/finder.h"
#include "attach/hidden_finder.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/lock.h"
#include "base/log.h"
#include "session/identity.h"
#include "session/lifecycle.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#define SCAN_PERIOD (200 * MILLISECOND)
#define TRIM_PERIOD SECOND
/* The list of sockets can be long, so it is read less often once there is a JVM. */
#define BUSY_HIDDEN_SCAN_PERIOD (10 * SECOND)
#define EXITED_LISTING (5 * MINUTE)
#define ALONE_TIMEOUT (3 * SECOND)
/* Far longer than any wait of the main loop or of a JVM's thread. */
#define STUCK_TIME (15 * SECOND)
enum { RUNNING_LIMIT = 128, EXITED_LIMIT = 128 };

typedef struct {
    const SessionContext *context;
    Target *target;
    GThread *thread;
    _Atomic bool finished;
} Worker;

struct Registry {
    const SessionContext *context;
    Finder *finder;
    HiddenFinder *hidden_finder;
    GMutex mutex;
    GPtrArray *targets, *workers;
    GPtrArray *stored;   /* the targets that only history.dir knows */
    GArray *left_alone;  /* pids of the JVMs past RUNNING_LIMIT */
    Target *placeholder; /* stands for the JVMs that another PID namespace hides */
    int64_t started_at, trimmed_at, hidden_scan_at;
    _Atomic int64_t tended_at;
    bool has_seen_jvm;
};

static void *run_worker(void *data)
{
    Worker *worker = data;
    lifecycle_run(worker->context, worker->target);
    worker->finished = true;
    return NULL;
}

static void start_worker(Worker *worker)
{
    worker->thread = g_thread_try_new("collector", run_worker, worker, NULL);
    if (!worker->thread)
        target_set_state(worker->target, TARGET_REFUSED, REFUSAL_NO_RESOURCES,
                         "the sidecar cannot start a thread; raise its limit on processes");
}

static void worker_destroy(void *data)
{
    Worker *worker = data;
    if (worker->thread)
        g_thread_join(worker->thread);
    target_release(worker->target);
    g_free(worker);
}

static void list_target(Registry *registry, Target *target)
{
    LOCK_SCOPE(&registry->mutex);
    if (registry->placeholder)
        g_ptr_array_remove(registry->targets, g_steal_pointer(&registry->placeholder));
    /* Only this thread has the new one yet, and a stored one never changes. */
    for (guint i = registry->stored->len; i-- > 0;) {
        const Target *stored = registry->stored->pdata[i];
        if (!target->stored && resources_are_same(stored->status.resource, target->status.resource))
            target->stored = g_ptr_array_steal_index(registry->stored, i);
    }
    g_ptr_array_add(registry->targets, target);
}

static void leave_alone(Registry *registry, int pid)
{
    GArray *pids = registry->left_alone;
    for (guint i = pids->len; i-- > 0;) {
        int other = g_array_index(pids, int, i);
        if (other == pid || (kill(other, 0) != 0 && errno == ESRCH))
            g_array_remove_index(pids, i);
    }
    g_array_append_val(pids, pid);
}

static void add_target(Process process, void *context)
{
    Registry *registry = context;
    if (registry->workers->len >= RUNNING_LIMIT) {
        log_write(LOG_WARN, "JVM %d is left alone: one sidecar takes %d JVMs; narrow them down with match or pid",
                  process.pid, RUNNING_LIMIT);
        leave_alone(registry, process.pid);
        process_close(&process);
        return;
    }
    g_autoptr(Launch) launch = launch_read(&process);
    Worker *worker = g_new0(Worker, 1);
    worker->context = registry->context;
    worker->target =
        target_create(process, identity_describe(registry->context->settings, &process, launch, NULL, NULL, NULL));
    list_target(registry, target_hold(worker->target));
    g_ptr_array_add(registry->workers, worker);
    registry->has_seen_jvm = true;
    start_worker(worker);
}

static bool is_running(const Resource *resource)
{
    Process process;
    if (!process_open(&process, resource->pid))
        return false;
    g_autofree char *id = identity_of_process(&process);
    bool is_same = strcmp(id, resource->id) == 0 && process_is_alive(&process);
    process_close(&process);
    return is_same;
}

/* A copy of the directory may be from another machine, where a JVM with no exit may still run. */
static void list_stored(Registry *registry, DiskHistory *disk)
{
    g_autoptr(GArray) jvms = disk_history_list_jvms(disk, EXITED_LIMIT);
    for (guint i = 0; i < jvms->len; i++) {
        const StoredJvm *jvm = &g_array_index(jvms, StoredJvm, i);
        g_ptr_array_add(registry->stored,
                        target_create_stored(jvm, !jvm->has_exited && (!disk->writer || is_running(jvm->resource))));
    }
}

Registry *registry_create(const SessionContext *context)
{
    Registry *registry = g_new0(Registry, 1);
    registry->context = context;
    registry->finder = finder_create(context->settings, add_target, registry);
    registry->hidden_finder = hidden_finder_create(context->settings, add_target, registry);
    g_mutex_init(&registry->mutex);
    registry->targets = target_list_create();
    registry->left_alone = g_array_new(FALSE, FALSE, sizeof(int));
    registry->workers = g_ptr_array_new_with_free_func(worker_destroy);
    registry->stored = target_list_create();
    if (context->disk)
        list_stored(registry, context->disk);
    registry->tended_at = registry->started_at = clock_now();
    return registry;
}

void registry_stop(Registry *registry)
{
    for (guint i = 0; i < registry->workers->len; i++)
        jvm_command_release(target_send(((Worker *)registry->workers->pdata[i])->target, COMMAND_STOP, clock_now(), 0));
    g_ptr_array_set_size(registry->workers, 0);
}

void registry_destroy(Registry *registry)
{
    registry_stop(registry);
    g_array_unref(registry->left_alone);
    g_ptr_array_unref(registry->workers);
    g_ptr_array_unref(registry->targets);
    g_ptr_array_unref(registry->stored);
    finder_destroy(registry->finder);
    hidden_finder_destroy(registry->hidden_finder);
    g_mutex_clear(&registry->mutex);
    g_free(registry);
}

static void report_hidden_jvms(Registry *registry, Refusal reason, const char *message)
{
    Resource *nobody = resource_create();
    nobody->id = g_strdup("none");
    nobody->name = g_strdup("none");
    nobody->service_name = g_strdup("none");
    Target *target = target_create((Process){ .directory = -1 }, nobody);
    target_set_state(target, TARGET_REFUSED, reason, message);
    list_target(registry, target);
    registry->placeholder = target;
}

static void forget_stored(Registry *registry)
{
    for (guint i = registry->stored->len; i-- > 0;) {
        const Target *target = registry->stored->pdata[i];
        if (registry->stored->len - i > EXITED_LIMIT ||
            !disk_writer_has_jvm(registry->context->disk->writer, target->status.resource->id)) {
            LOCK_SCOPE(&registry->mutex);
            g_ptr_array_remove_index(registry->stored, i);
        }
    }
}

/* What history.dir has of it stays readable. */
static void retire(Registry *registry, Target *target, const TargetStatus *status)
{
    Target *stored = NULL;
    const TargetStatus *recorded = status->recording || !target->stored ? status : &target->stored->status;
    if (recorded->recording && registry->context->disk)
        stored = target_create_stored(&(StoredJvm){ recorded->resource, recording_last_memory(recorded->recording),
                                                    true, status->exit_cause, status->exited_at },
                                      false);
    LOCK_SCOPE(&registry->mutex);
    g_ptr_array_remove(registry->targets, target);
    if (stored)
        g_ptr_array_add(registry->stored, stored);
}

static void forget_exited(Registry *registry, int64_t now)
{
    g_autoptr(GPtrArray) targets = registry_targets(registry);
    int exited = 0;
    for (guint i = targets->len; i-- > 0;) {
        g_auto(TargetStatus) status = target_status(targets->pdata[i]);
        if (status.state != TARGET_EXITED || status.is_stored)
            continue;
        bool outlived = status.recording ? !history_holds(registry->context->history, status.resource)
                                         : now - status.exited_at > EXITED_LISTING;
        if (outlived || ++exited > EXITED_LIMIT)
            retire(registry, targets->pdata[i], &status);
    }
    forget_stored(registry);
}

static void scan_for_hidden(Registry *registry, int64_t now)
{
    if (registry->workers->len > 0 && now < registry->hidden_scan_at)
        return;
    registry->hidden_scan_at = now + BUSY_HIDDEN_SCAN_PERIOD;
    g_autoptr(GError) error = NULL;
    if (!hidden_finder_scan(registry->hidden_finder, &error))
        report_hidden_jvms(registry, (Refusal)error->code, error->message);
}

bool registry_has_ended(const Registry *registry)
{
    return registry->has_seen_jvm && registry->workers->len == 0;
}

static void tend_workers(Registry *registry)
{
    for (guint i = registry->workers->len; i-- > 0;) {
        Worker *worker = registry->workers->pdata[i];
        if (worker->finished)
            g_ptr_array_remove_index(registry->workers, i);
        else if (!worker->thread)
            start_worker(worker);
    }
    for (guint places = RUNNING_LIMIT - registry->workers->len; places > 0 && registry->left_alone->len > 0; places--) {
        finder_forget(registry->finder, g_array_index(registry->left_alone, int, 0));
        g_array_remove_index(registry->left_alone, 0);
    }
}

int64_t registry_tend(Registry *registry, bool may_attach, bool is_awaited)
{
    int64_t now = clock_now();
    registry->tended_at = now;
    if (!may_attach)
        return now + SECOND;
    tend_workers(registry);
    finder_scan(registry->finder);
    scan_for_hidden(registry, now);
    if (now - registry->trimmed_at >= TRIM_PERIOD) {
        registry->trimmed_at = now;
        history_trim(registry->context->history, now);
        forget_exited(registry, now);
        if (registry->targets->len == 0 && now - registry->started_at > ALONE_TIMEOUT &&
            finder_is_alone(registry->context->settings->keep_alive))
            report_hidden_jvms(
                registry, REFUSAL_NO_SHARED_PID_NAMESPACE,
                "the sidecar sees no process but itself; set shareProcessNamespace: true in the pod, run it "
                "with --pid=container:NAME, or preload the agent from a volume that both have");
    }
    return now + (is_awaited || !finder_has_found_all(registry->finder) ? SCAN_PERIOD : TRIM_PERIOD);
}

bool registry_check_health(Registry *registry, GError **error)
{
    int64_t now = clock_now();
    if (now - registry->tended_at > STUCK_TIME)
        return fail(error, "the sidecar's main loop has been stuck for %.0f s", in_seconds(now - registry->tended_at));
    g_autoptr(GPtrArray) targets = registry_targets(registry);
    for (guint i = 0; i < targets->len; i++) {
        const Target *target = targets->pdata[i];
        int64_t busy_since = target->sampling_since;
        if (busy_since && now - busy_since > STUCK_TIME)
            return fail(error, "the thread that samples JVM %d has been stuck for %.0f s", target->process.pid,
                        in_seconds(now - busy_since));
    }
    return true;
}

GPtrArray *registry_targets(Registry *registry)
{
    LOCK_SCOPE(&registry->mutex);
    GPtrArray *targets = target_list_create();
    for (guint i = 0; i < registry->stored->len; i++)
        g_ptr_array_add(targets, target_hold(registry->stored->pdata[i]));
    for (guint i = 0; i < registry->targets->len; i++)
        g_ptr_array_add(targets, target_hold(registry->targets->pdata[i]));
    return targets;
}
