#include "collector/fleet.h"

#include "attach/finder.h"
#include "attach/hidden_finder.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/lock.h"
#include "base/log.h"
#include "collector/identity.h"
#include "collector/life.h"

#define SCAN_PERIOD (200 * MILLISECOND)
#define TRIM_PERIOD SECOND
/* The list of sockets can be long, so it is read less often once there is a JVM. */
#define BUSY_HIDDEN_SCAN_PERIOD (10 * SECOND)
#define EXITED_LISTING (5 * MINUTE)
#define SOLITUDE_PATIENCE (3 * SECOND)
/* Far longer than any wait of the main loop or of a JVM's thread. */
#define STUCK_TIME (15 * SECOND)
enum { RUNNING_LIMIT = 128, EXITED_LIMIT = 128 };

typedef struct {
    const Services *services;
    Target *target;
    GThread *thread;
    _Atomic bool finished;
} Keeper;

struct Fleet {
    const Services *services;
    Finder *finder;
    HiddenFinder *hidden_finder;
    GMutex mutex;
    GPtrArray *targets, *keepers;
    GArray *left_alone; /* pids that found no place */
    Target *solitude;   /* stands for the JVMs that another PID namespace hides */
    int64_t started_at, trimmed_at, hidden_scan_at;
    _Atomic int64_t tended_at;
    bool has_seen_jvm;
};

static void *run_keeper(void *data)
{
    Keeper *keeper = data;
    life_run(keeper->services, keeper->target);
    keeper->finished = true;
    return NULL;
}

static void start_keeper(Keeper *keeper)
{
    keeper->thread = g_thread_try_new("collector", run_keeper, keeper, NULL);
    if (!keeper->thread)
        target_set_state(keeper->target, TARGET_REFUSED, REFUSAL_NO_RESOURCES,
                         "the sidecar cannot start a thread; raise its limit on processes");
}

static void keeper_destroy(void *data)
{
    Keeper *keeper = data;
    if (keeper->thread)
        g_thread_join(keeper->thread);
    target_release(keeper->target);
    g_free(keeper);
}

static void list_target(Fleet *fleet, Target *target)
{
    LOCK_SCOPE(&fleet->mutex);
    if (fleet->solitude)
        g_ptr_array_remove(fleet->targets, g_steal_pointer(&fleet->solitude));
    g_ptr_array_add(fleet->targets, target);
}

static void add_target(Process process, void *context)
{
    Fleet *fleet = context;
    if (fleet->keepers->len >= RUNNING_LIMIT) {
        log_write(LOG_WARN, "JVM %d is left alone: one sidecar takes %d JVMs; narrow them down with match or pid",
                  process.pid, RUNNING_LIMIT);
        g_array_append_val(fleet->left_alone, process.pid);
        process_close(&process);
        return;
    }
    g_autoptr(Launch) launch = launch_read(&process);
    Keeper *keeper = g_new0(Keeper, 1);
    keeper->services = fleet->services;
    keeper->target =
        target_create(process, identity_describe(fleet->services->settings, &process, launch, NULL, NULL, NULL));
    list_target(fleet, target_hold(keeper->target));
    g_ptr_array_add(fleet->keepers, keeper);
    fleet->has_seen_jvm = true;
    start_keeper(keeper);
}

Fleet *fleet_create(const Services *services)
{
    Fleet *fleet = g_new0(Fleet, 1);
    fleet->services = services;
    fleet->finder = finder_create(services->settings, add_target, fleet);
    fleet->hidden_finder = hidden_finder_create(services->settings, add_target, fleet);
    g_mutex_init(&fleet->mutex);
    fleet->targets = target_list_create();
    fleet->left_alone = g_array_new(FALSE, FALSE, sizeof(int));
    fleet->keepers = g_ptr_array_new_with_free_func(keeper_destroy);
    fleet->tended_at = fleet->started_at = clock_now();
    return fleet;
}

void fleet_stop(Fleet *fleet)
{
    for (guint i = 0; i < fleet->keepers->len; i++)
        target_wish(((Keeper *)fleet->keepers->pdata[i])->target, WISH_STOP);
    g_ptr_array_set_size(fleet->keepers, 0);
}

void fleet_destroy(Fleet *fleet)
{
    fleet_stop(fleet);
    g_array_unref(fleet->left_alone);
    g_ptr_array_unref(fleet->keepers);
    g_ptr_array_unref(fleet->targets);
    finder_destroy(fleet->finder);
    hidden_finder_destroy(fleet->hidden_finder);
    g_mutex_clear(&fleet->mutex);
    g_free(fleet);
}

static void report_solitude(Fleet *fleet, Refusal reason, const char *message)
{
    Subject *nobody = subject_create();
    nobody->id = g_strdup("none");
    nobody->name = g_strdup("none");
    nobody->service_name = g_strdup("none");
    Target *target = target_create((Process){ .directory = -1 }, nobody);
    target_set_state(target, TARGET_REFUSED, reason, message);
    list_target(fleet, target);
    fleet->solitude = target;
}

static void forget_exited(Fleet *fleet, int64_t now)
{
    g_autoptr(GPtrArray) targets = fleet_targets(fleet);
    int exited = 0;
    for (guint i = targets->len; i-- > 0;) {
        g_auto(TargetStatus) status = target_status(targets->pdata[i]);
        if (status.state != TARGET_EXITED)
            continue;
        bool outlived = status.recording ? !history_holds(fleet->services->history, status.subject)
                                         : now - status.exited_at > EXITED_LISTING;
        if (outlived || ++exited > EXITED_LIMIT) {
            LOCK_SCOPE(&fleet->mutex);
            g_ptr_array_remove(fleet->targets, targets->pdata[i]);
        }
    }
}

static void scan_for_hidden(Fleet *fleet, int64_t now)
{
    if (fleet->keepers->len > 0 && now < fleet->hidden_scan_at)
        return;
    fleet->hidden_scan_at = now + BUSY_HIDDEN_SCAN_PERIOD;
    g_autoptr(GError) error = NULL;
    if (!hidden_finder_scan(fleet->hidden_finder, &error))
        report_solitude(fleet, (Refusal)error->code, error->message);
}

bool fleet_has_ended(const Fleet *fleet)
{
    return fleet->has_seen_jvm && fleet->keepers->len == 0;
}

static void tend_keepers(Fleet *fleet)
{
    for (guint i = fleet->keepers->len; i-- > 0;) {
        Keeper *keeper = fleet->keepers->pdata[i];
        if (keeper->finished)
            g_ptr_array_remove_index(fleet->keepers, i);
        else if (!keeper->thread)
            start_keeper(keeper);
    }
    for (guint places = RUNNING_LIMIT - fleet->keepers->len; places > 0 && fleet->left_alone->len > 0; places--) {
        finder_forget(fleet->finder, g_array_index(fleet->left_alone, int, 0));
        g_array_remove_index(fleet->left_alone, 0);
    }
}

int64_t fleet_tend(Fleet *fleet)
{
    int64_t now = clock_now();
    fleet->tended_at = now;
    if (fleet->services->settings_are_wrong)
        return now + SECOND;
    tend_keepers(fleet);
    finder_scan(fleet->finder);
    scan_for_hidden(fleet, now);
    if (now - fleet->trimmed_at >= TRIM_PERIOD) {
        fleet->trimmed_at = now;
        history_trim(fleet->services->history, now);
        forget_exited(fleet, now);
        if (fleet->targets->len == 0 && now - fleet->started_at > SOLITUDE_PATIENCE &&
            finder_is_alone(fleet->services->settings->keep_alive))
            report_solitude(
                fleet, REFUSAL_NO_SHARED_PID_NAMESPACE,
                "the sidecar sees no process but itself; set shareProcessNamespace: true in the pod, run it "
                "with --pid=container:NAME, or preload the agent from a volume that both have");
    }
    return now + SCAN_PERIOD;
}

bool fleet_check_health(Fleet *fleet, GError **error)
{
    int64_t now = clock_now();
    if (now - fleet->tended_at > STUCK_TIME)
        return fail(error, "the sidecar's main loop has been stuck for %.0f s", in_seconds(now - fleet->tended_at));
    g_autoptr(GPtrArray) targets = fleet_targets(fleet);
    for (guint i = 0; i < targets->len; i++) {
        const Target *target = targets->pdata[i];
        int64_t busy_since = target->sampling_since;
        if (busy_since && now - busy_since > STUCK_TIME)
            return fail(error, "the thread that samples JVM %d has been stuck for %.0f s", target->process.pid,
                        in_seconds(now - busy_since));
    }
    return true;
}

GPtrArray *fleet_targets(Fleet *fleet)
{
    LOCK_SCOPE(&fleet->mutex);
    GPtrArray *targets = target_list_create();
    for (guint i = 0; i < fleet->targets->len; i++)
        g_ptr_array_add(targets, target_hold(fleet->targets->pdata[i]));
    return targets;
}

const Services *fleet_services(const Fleet *fleet)
{
    return fleet->services;
}
