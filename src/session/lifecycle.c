#include "session/lifecycle.h"

#include "attach/exit_watch.h"
#include "attach/loader.h"
#include "attach/room.h"
#include "base/clock.h"
#include "base/descriptor.h"
#include "base/error.h"
#include "session/identity.h"
#include "session/session.h"

#include <poll.h>

#define SOON_AFTER_ATTACH (5 * MINUTE)
#define STARTING_TIME (10 * SECOND)
#define LOCK_TIMEOUT MINUTE
#define LONGEST_RETRY (2 * SECOND)
#define LONGEST_CRAMPED_RETRY (30 * SECOND)
enum { QUICK_RETRY_MS = 20, LIVENESS_MS = 250 };

typedef struct {
    const SessionContext *context;
    Target *target;
    Launch *launch;
    ExitWatch *exit_watch;
    AttachRequest request;
    GError *failed_load; /* stands until load_again_at */
    int64_t first_touched_at, locked_out_since, load_again_at, load_delay, cramped_since;
    bool has_agent;
} Lifecycle;

/* A script that was given by pid may become the JVM at any moment. So its launch is final only if it is read after the
 * JVM has been seen. */
static void read_launch(Lifecycle *lifecycle, bool has_seen_jvm)
{
    Target *target = lifecycle->target;
    lifecycle->request.launch_is_final = has_seen_jvm;
    Launch *launch = launch_read(&target->process);
    launch_destroy(lifecycle->launch);
    lifecycle->request.launch = lifecycle->launch = launch;
    target_set_resource(
        target, identity_describe(lifecycle->context->settings, &target->process, launch, NULL, NULL, NULL), NULL);
}

static void note_touch(Lifecycle *lifecycle)
{
    if (lifecycle->exit_watch)
        return;
    lifecycle->exit_watch = exit_watch_create(&lifecycle->target->process, lifecycle->launch);
    lifecycle->first_touched_at = clock_now();
}

static Connection *connect_agent(const Lifecycle *lifecycle, GError **error)
{
    return connection_open(&lifecycle->target->process, lifecycle->context->own_url,
                           (uint64_t)lifecycle->context->settings->frame_buffer, error);
}

static bool load_agent(Lifecycle *lifecycle, GError **error)
{
    if (lifecycle->has_agent)
        return fail_with_code(
            error, REFUSAL_ERROR, REFUSAL_NO_ANSWER,
            "its agent no longer listens; the application may have closed its socket, so restart the JVM");
    if (lifecycle->failed_load && clock_now() < lifecycle->load_again_at)
        return fail_with_code(error, REFUSAL_ERROR, lifecycle->failed_load->code, "%s",
                              lifecycle->failed_load->message);
    unsigned loads = lifecycle->request.loads;
    if (loader_load(&lifecycle->request, error))
        return true;
    /* A load that fails may leave a library and a warning in the JVM, so each waits twice as long as the last. */
    if (lifecycle->request.loads != loads && (*error)->code != REFUSAL_NOT_READY) {
        lifecycle->load_delay =
            (*error)->code == REFUSAL_DYNAMIC_LOADING_OFF ? 24 * HOUR : MAX(2 * lifecycle->load_delay, SECOND);
        lifecycle->load_again_at = clock_now() + lifecycle->load_delay;
        g_clear_error(&lifecycle->failed_load);
        lifecycle->failed_load = g_error_copy(*error);
    }
    return false;
}

static bool expects_own_agent(const Lifecycle *lifecycle)
{
    for (guint i = 0; i < lifecycle->launch->options->len; i++)
        if (g_pattern_match_simple("-agent*sidelight*", lifecycle->launch->options->pdata[i]))
            return process_age(&lifecycle->target->process) < STARTING_TIME;
    return false;
}

static Connection *load_and_connect(Lifecycle *lifecycle, GError **error)
{
    auto_fd lock = connection_lock_loading(&lifecycle->target->process);
    lifecycle->locked_out_since = lock >= 0                     ? 0
                                  : lifecycle->locked_out_since ? lifecycle->locked_out_since
                                                                : clock_now();
    /* Anybody can take that lock, so it is not waited for without end. */
    if (expects_own_agent(lifecycle) || (lock < 0 && clock_now() - lifecycle->locked_out_since < LOCK_TIMEOUT)) {
        fail_with_code(error, REFUSAL_ERROR, REFUSAL_NOT_READY, "its agent is being loaded");
        return NULL;
    }
    Connection *connection = connect_agent(lifecycle, error);
    if (connection || *error)
        return connection;
    OtherAgent other = connection_find_other_agent(&lifecycle->target->process);
    if (other == OTHER_AGENT_OWNED) {
        fail_with_code(
            error, REFUSAL_ERROR, REFUSAL_OWNED,
            "it is being profiled by another version of Sidelight; stop that sidecar and this one takes over");
        return NULL;
    }
    bool watched = lifecycle->exit_watch != NULL;
    note_touch(lifecycle);
    if (!load_agent(lifecycle, error)) {
        if (!watched && lifecycle->request.signals == 0 && (*error)->code != REFUSAL_NO_ANSWER)
            g_clear_pointer(&lifecycle->exit_watch, exit_watch_destroy);
        if (other == OTHER_AGENT_DORMANT)
            g_prefix_error(error, "its agent is of another version of Sidelight; " OTHER_AGENT_CURE
                                  ". No second agent can be loaded, since ");
        return NULL;
    }
    lifecycle->has_agent = true;
    connection = connect_agent(lifecycle, error);
    if (!connection && !*error)
        fail_with_code(error, REFUSAL_ERROR, REFUSAL_NOT_READY, "its agent does not listen yet");
    return connection;
}

static bool attach_and_sample(Lifecycle *lifecycle, GError **error)
{
    const Process *process = &lifecycle->target->process;
    if (!lifecycle->request.launch_is_final)
        read_launch(lifecycle, process_runtime(process) != RUNTIME_NONE);
    if (lifecycle->launch->only_archives)
        return fail_with_code(error, REFUSAL_ERROR, REFUSAL_WRITES_ARCHIVE,
                              "it only writes a CDS archive or an AOT cache, which a visitor could spoil");
    if (crash_brake_holds(lifecycle->context->brake, lifecycle->launch->name))
        return fail_with_code(error, REFUSAL_ERROR, REFUSAL_CRASH_BRAKE,
                              "this program crashed twice in a row soon after attach, so it is left alone; "
                              "read its hs_err files, then resume it, as the web page's Retry does");
    if (!room_for_descriptors(process, error))
        return false;
    g_autoptr(Connection) connection = connect_agent(lifecycle, error);
    if (connection && !room_for_threads(process, connection->descriptors[WELCOME_ROOT], THREADS_TO_SAMPLE, error))
        return false;
    if (!connection && !*error)
        connection = load_and_connect(lifecycle, error);
    if (!connection)
        return false;
    if (!lifecycle->request.launch_is_final)
        read_launch(lifecycle, true);
    lifecycle->has_agent = true;
    note_touch(lifecycle);
    return session_run(lifecycle->context, lifecycle->target, lifecycle->launch, connection, error);
}

/* Returns early if the JVM has gone, or a command wants something else. */
static void pause_for(const Lifecycle *lifecycle, int64_t duration)
{
    Target *target = lifecycle->target;
    DesiredState desired = target->status.desired;
    for (int64_t end = clock_now() + duration; clock_now() < end && process_is_alive(&target->process);) {
        if (poll(&(struct pollfd){ command_queue_wake_fd(target->commands), POLLIN, 0 }, 1,
                 MIN(clock_milliseconds_until(end), LIVENESS_MS)) > 0 &&
            (target_take_commands(target) != desired || (target->asked_to_resume && desired == DESIRED_PROFILING)))
            return;
    }
}

/* A process that is on its way out fails every check, and has no memory map. */
static bool is_leaving(const Lifecycle *lifecycle)
{
    const Process *process = &lifecycle->target->process;
    g_auto(GStrv) arguments = process_read_strings(process, "cmdline");
    return !*arguments;
}

static int64_t retry_delay(const Lifecycle *lifecycle, Refusal reason, int64_t age)
{
    /* Looking for room takes some, for a moment. */
    if (reason == REFUSAL_NO_RESOURCES)
        return CLAMP((clock_now() - lifecycle->cramped_since) / 4, SECOND, LONGEST_CRAMPED_RETRY);
    if (reason == REFUSAL_UNKNOWN_LAYOUT)
        return 24 * HOUR;
    if (reason == REFUSAL_NOT_READY)
        return CLAMP(age / 100, QUICK_RETRY_MS * MILLISECOND, SECOND / 5);
    return reason == REFUSAL_OWNED || age < STARTING_TIME ? SECOND / 4 : LONGEST_RETRY;
}

static void make_attempt(Lifecycle *lifecycle)
{
    Target *target = lifecycle->target;
    if (target->asked_to_resume) {
        target->asked_to_resume = false;
        lifecycle->request.signal_ignored = false;
        lifecycle->load_delay = 0;
        g_clear_error(&lifecycle->failed_load);
        crash_brake_lift(lifecycle->context->brake, lifecycle->launch->name);
    }
    g_autoptr(GError) error = NULL;
    bool sampled = !is_leaving(lifecycle) && attach_and_sample(lifecycle, &error);
    bool cramped = error && error->code == REFUSAL_NO_RESOURCES;
    lifecycle->cramped_since = !cramped ? 0 : lifecycle->cramped_since ? lifecycle->cramped_since : clock_now();
    if (!error || is_leaving(lifecycle) || target->status.desired != DESIRED_PROFILING) {
        pause_for(lifecycle, QUICK_RETRY_MS * MILLISECOND);
        if (sampled && target->status.desired == DESIRED_PROFILING && !is_leaving(lifecycle))
            target_set_state(target, TARGET_ATTACHING, REFUSAL_NOT_READY, "its agent hung up");
        return;
    }
    Refusal reason = (Refusal)error->code;
    int64_t age = process_age(&target->process);
    bool becoming_jvm = reason == REFUSAL_NOT_A_JVM && age < SECOND;
    target_set_state(target, reason == REFUSAL_NOT_READY || becoming_jvm ? TARGET_ATTACHING : TARGET_REFUSED, reason,
                     error->message);
    pause_for(lifecycle, retry_delay(lifecycle, becoming_jvm ? REFUSAL_NOT_READY : reason, age));
}

static void note_exit(Lifecycle *lifecycle)
{
    Target *target = lifecycle->target;
    g_auto(TargetStatus) status = target_status(target);
    ExitCause cause = lifecycle->exit_watch
                          ? exit_watch_find_cause(lifecycle->exit_watch, &target->process, status.progress.last_signs)
                          : EXIT_UNKNOWN;
    if (lifecycle->exit_watch)
        crash_brake_note_end(lifecycle->context->brake, lifecycle->launch->name,
                             cause == EXIT_CRASHED && clock_now() - lifecycle->first_touched_at < SOON_AFTER_ATTACH);
    if (status.recording)
        recording_finish(status.recording);
    int64_t now = clock_now();
    history_add_jvm_event(lifecycle->context->history, status.resource, &(JvmEvent){ JVM_EVENT_EXIT, .start = now });
    if (status.recording && lifecycle->context->disk)
        disk_writer_add_exit(lifecycle->context->disk->writer, status.resource, cause, now);
    target_set_exited(target, cause, now);
}

void lifecycle_run(const SessionContext *context, Target *target)
{
    Lifecycle lifecycle = { context, target,
                            .request = { .process = &target->process,
                                         .cancel_fd = command_queue_stop_fd(target->commands),
                                         .trigger_directory = -1 } };
    lifecycle.has_agent = *target->process.hidden_agent;
    lifecycle.request.launch_is_final = lifecycle.has_agent || process_runtime(&target->process) != RUNTIME_NONE;
    lifecycle.request.launch = lifecycle.launch = launch_read(&target->process);
    while (target_take_commands(target) != DESIRED_STOPPED && process_is_alive(&target->process)) {
        if (target->status.desired == DESIRED_PROFILING) {
            make_attempt(&lifecycle);
        } else {
            target_set_state(target, TARGET_PAUSED,
                             target->status.desired == DESIRED_DETACHED ? REFUSAL_DETACHED : REFUSAL_NONE, NULL);
            pause_for(&lifecycle, HOUR);
        }
    }
    if (target->status.desired != DESIRED_STOPPED)
        note_exit(&lifecycle);
    command_queue_close(target->commands);
    attach_socket_remove_trigger(&lifecycle.request);
    exit_watch_destroy(lifecycle.exit_watch);
    g_clear_error(&lifecycle.failed_load);
    launch_destroy(lifecycle.launch);
}
