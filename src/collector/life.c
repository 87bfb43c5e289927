#include "collector/life.h"

#include "attach/crash.h"
#include "attach/loader.h"
#include "attach/room.h"
#include "base/clock.h"
#include "base/descriptor.h"
#include "base/error.h"
#include "collector/identity.h"
#include "collector/session.h"

#include <poll.h>

#define SOON_AFTER_ATTACH (5 * MINUTE)
#define STARTING_TIME (10 * SECOND)
#define LOCK_PATIENCE MINUTE
#define LONGEST_RETRY (2 * SECOND)
#define LONGEST_CRAMPED_RETRY (30 * SECOND)
enum { QUICK_RETRY_MS = 20, LIVENESS_MS = 250 };

typedef struct {
    const Services *services;
    Target *target;
    Launch *launch;
    CrashWatch *crash_watch;
    AttachRequest request;
    GError *failed_load; /* stands until load_again_at */
    uint32_t resumes;
    int64_t first_touched_at, locked_out_since, load_again_at, load_delay, cramped_since;
    bool has_agent;
} Life;

/* A script that was given by pid may since have become the JVM. */
static void read_launch(Life *life)
{
    Target *target = life->target;
    Launch *launch = launch_read(&target->process);
    launch_destroy(life->launch);
    life->request.launch = life->launch = launch;
    target_set_subject(target, identity_describe(life->services->settings, &target->process, launch, NULL, NULL, NULL),
                       NULL);
}

static void note_touch(Life *life)
{
    if (life->crash_watch)
        return;
    life->crash_watch = crash_watch_create(&life->target->process, life->launch);
    life->first_touched_at = clock_now();
}

static Connection *connect_agent(const Life *life, GError **error)
{
    return connection_open(&life->target->process, life->services->owner_name,
                           (uint64_t)life->services->settings->frame_buffer, error);
}

static bool load_agent(Life *life, GError **error)
{
    if (life->has_agent)
        return fail_with_code(
            error, REFUSAL_NO_ANSWER,
            "its agent no longer listens; the application may have closed its socket, so restart the JVM");
    if (life->failed_load && clock_now() < life->load_again_at)
        return fail_with_code(error, life->failed_load->code, "%s", life->failed_load->message);
    unsigned loads = life->request.loads;
    if (loader_load(&life->request, error))
        return true;
    /* A load that fails may leave a library and a warning in the JVM, so each waits twice as long as the last. */
    if (life->request.loads != loads && (*error)->code != REFUSAL_NOT_READY) {
        life->load_delay =
            (*error)->code == REFUSAL_DYNAMIC_LOADING_OFF ? 24 * HOUR : MAX(2 * life->load_delay, SECOND);
        life->load_again_at = clock_now() + life->load_delay;
        g_clear_error(&life->failed_load);
        life->failed_load = g_error_copy(*error);
    }
    return false;
}

static bool expects_own_agent(const Life *life)
{
    for (guint i = 0; i < life->launch->options->len; i++)
        if (g_pattern_match_simple("-agent*sidelight*", life->launch->options->pdata[i]))
            return process_age(&life->target->process) < STARTING_TIME;
    return false;
}

static Connection *load_and_connect(Life *life, GError **error)
{
    auto_fd lock = connection_lock_loading(&life->target->process);
    life->locked_out_since = lock >= 0 ? 0 : life->locked_out_since ? life->locked_out_since : clock_now();
    /* Anybody can take that lock, so it is not waited for without end. */
    if (expects_own_agent(life) || (lock < 0 && clock_now() - life->locked_out_since < LOCK_PATIENCE)) {
        fail_with_code(error, REFUSAL_NOT_READY, "its agent is being loaded");
        return NULL;
    }
    Connection *connection = connect_agent(life, error);
    if (connection || *error)
        return connection;
    bool watched = life->crash_watch != NULL;
    note_touch(life);
    if (!load_agent(life, error)) {
        if (!watched && life->request.signals == 0 && (*error)->code != REFUSAL_NO_ANSWER)
            g_clear_pointer(&life->crash_watch, crash_watch_destroy);
        return NULL;
    }
    life->has_agent = true;
    connection = connect_agent(life, error);
    if (!connection && !*error)
        fail_with_code(error, REFUSAL_NOT_READY, "its agent does not listen yet");
    return connection;
}

static bool attach_and_sample(Life *life, GError **error)
{
    if (life->launch->only_archives)
        return fail_with_code(error, REFUSAL_WRITES_ARCHIVE,
                              "it only writes a CDS archive or an AOT cache, which a visitor could spoil");
    if (brake_holds(life->services->brake, life->launch->name))
        return fail_with_code(error, REFUSAL_CRASH_BRAKE,
                              "this program crashed twice in a row soon after attach, so it is left alone; "
                              "read its hs_err files, and POST /api/v1/targets/%d/resume to attach again",
                              life->target->process.pid);
    const Process *process = &life->target->process;
    if (!room_for_descriptors(process, error))
        return false;
    g_autoptr(Connection) connection = connect_agent(life, error);
    if (connection && !room_for_threads(process, connection->descriptors[WELCOME_ROOT], THREADS_TO_SAMPLE, error))
        return false;
    if (!connection && !*error)
        connection = load_and_connect(life, error);
    if (!connection)
        return false;
    life->has_agent = true;
    note_touch(life);
    return session_run(life->services, life->target, life->launch, connection, error);
}

/* Returns early if the JVM has gone, or somebody has a new wish. */
static void pause_for(const Life *life, int64_t duration)
{
    Target *target = life->target;
    for (int64_t end = clock_now() + duration; clock_now() < end && process_is_alive(&target->process);) {
        if (poll(&(struct pollfd){ target->wake_fd, POLLIN, 0 }, 1, MIN(clock_milliseconds_until(end), LIVENESS_MS)) >
            0) {
            descriptor_clear_signal(target->wake_fd);
            return;
        }
    }
}

/* A process that is on its way out fails every check, and has no memory map. */
static bool is_leaving(const Life *life)
{
    const Process *process = &life->target->process;
    g_auto(GStrv) arguments = process_read_strings(process, "cmdline");
    return !*arguments;
}

static int64_t retry_delay(const Life *life, Refusal reason, int64_t age)
{
    /* Looking for room takes some, for a moment. */
    if (reason == REFUSAL_NO_RESOURCES)
        return CLAMP((clock_now() - life->cramped_since) / 4, SECOND, LONGEST_CRAMPED_RETRY);
    if (reason == REFUSAL_UNKNOWN_LAYOUT)
        return 24 * HOUR;
    if (reason == REFUSAL_NOT_READY)
        return CLAMP(age / 100, QUICK_RETRY_MS * MILLISECOND, SECOND / 5);
    return reason == REFUSAL_OWNED || age < STARTING_TIME ? SECOND / 4 : LONGEST_RETRY;
}

static void make_attempt(Life *life)
{
    Target *target = life->target;
    if (target->resumes != life->resumes) {
        life->resumes = target->resumes;
        life->request.signal_ignored = false;
        life->load_delay = 0;
        g_clear_error(&life->failed_load);
        brake_lift(life->services->brake, life->launch->name);
    }
    g_autoptr(GError) error = NULL;
    bool sampled = !is_leaving(life) && attach_and_sample(life, &error);
    bool cramped = error && error->code == REFUSAL_NO_RESOURCES;
    life->cramped_since = !cramped ? 0 : life->cramped_since ? life->cramped_since : clock_now();
    if (!error || is_leaving(life) || target->wish != WISH_PROFILE) {
        pause_for(life, QUICK_RETRY_MS * MILLISECOND);
        if (sampled && target->wish == WISH_PROFILE && !is_leaving(life))
            target_set_state(target, TARGET_ATTACHING, REFUSAL_NOT_READY, "its agent hung up");
        return;
    }
    Refusal reason = (Refusal)error->code;
    int64_t age = process_age(&target->process);
    bool becoming_jvm = reason == REFUSAL_NOT_A_JVM && age < SECOND;
    target_set_state(target, reason == REFUSAL_NOT_READY || becoming_jvm ? TARGET_ATTACHING : TARGET_REFUSED, reason,
                     error->message);
    pause_for(life, retry_delay(life, becoming_jvm ? REFUSAL_NOT_READY : reason, age));
    if (reason == REFUSAL_NOT_A_JVM && !life->has_agent && !is_leaving(life))
        read_launch(life);
}

static void note_exit(Life *life)
{
    Target *target = life->target;
    bool crashed = life->crash_watch && crash_watch_saw_crash(life->crash_watch, &target->process);
    if (life->crash_watch)
        brake_note_end(life->services->brake, life->launch->name,
                       crashed && clock_now() - life->first_touched_at < SOON_AFTER_ATTACH);
    g_auto(TargetStatus) status = target_status(target);
    if (status.recording)
        recording_finish(status.recording);
    target_set_state(target, TARGET_EXITED, REFUSAL_NONE, crashed ? "it crashed" : NULL);
}

void life_run(const Services *services, Target *target)
{
    Life life = { services, target,
                  .request = { .process = &target->process, .cancel_fd = target->stop_fd, .trigger_directory = -1 } };
    life.has_agent = *target->process.hidden_agent;
    life.request.launch = life.launch = launch_read(&target->process);
    while (target->wish != WISH_STOP && process_is_alive(&target->process)) {
        if (target->wish == WISH_PROFILE) {
            make_attempt(&life);
        } else {
            target_set_state(target, TARGET_PAUSED, target->wish == WISH_DETACH ? REFUSAL_DETACHED : REFUSAL_NONE,
                             NULL);
            pause_for(&life, HOUR);
        }
    }
    if (target->wish != WISH_STOP)
        note_exit(&life);
    attach_socket_remove_trigger(&life.request);
    crash_watch_destroy(life.crash_watch);
    g_clear_error(&life.failed_load);
    launch_destroy(life.launch);
}
