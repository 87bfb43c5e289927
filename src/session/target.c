#include "session/target.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/log.h"

#include <string.h>

Target *target_create(Process process, Resource *resource)
{
    Target *target = g_atomic_rc_box_new0(Target);
    target->process = process;
    target->commands = command_queue_create();
    g_mutex_init(&target->mutex);
    target->status = (TargetStatus){ .resource = resource,
                                     .started_at = clock_now() - process_age(&process),
                                     .found_at = clock_now() };
    return target;
}

static const char *exit_message(ExitCause cause)
{
    return cause == EXIT_CRASHED      ? "it crashed"
           : cause == EXIT_OOM_KILLED ? "the kernel killed it for lack of memory"
                                      : "";
}

Target *target_create_stored(const StoredJvm *jvm, bool may_run)
{
    Target *target = target_create((Process){ jvm->resource->pid, -1 }, resource_hold(jvm->resource));
    TargetStatus *status = &target->status;
    status->recording = recording_create(jvm->resource, 0, 0);
    recording_add_memory(status->recording, &jvm->memory);
    status->is_stored = true;
    status->state = may_run ? TARGET_PAUSED : TARGET_EXITED;
    status->exit_cause = jvm->exit_cause;
    status->exited_at = jvm->ended_at;
    g_strlcpy(status->message, may_run ? "only its history is here" : exit_message(jvm->exit_cause),
              sizeof status->message);
    command_queue_close(target->commands);
    return target;
}

Target *target_hold(Target *target)
{
    return g_atomic_rc_box_acquire(target);
}

static void clear_target(void *data)
{
    Target *target = data;
    g_clear_pointer(&target->stored, target_release);
    command_queue_destroy(target->commands);
    process_close(&target->process);
    recording_destroy(target->status.recording);
    target_status_clear(&target->status);
    g_mutex_clear(&target->mutex);
}

void target_release(Target *target)
{
    g_atomic_rc_box_release_full(target, clear_target);
}

static void release_element(void *target)
{
    target_release(target);
}

GPtrArray *target_list_create(void)
{
    return g_ptr_array_new_with_free_func(release_element);
}

TargetStatus target_status(Target *target)
{
    LOCK_SCOPE(&target->mutex);
    resource_hold(target->status.resource);
    jvm_view_hold(target->status.view);
    agent_requests_hold(target->status.agent_requests);
    prober_hold(target->status.prober);
    if (target->status.origins)
        g_hash_table_ref(target->status.origins);
    for (ObjectStage stage = 0; stage < OBJECT_STAGES; stage++)
        sample_set_hold(target->status.classes[stage]);
    return target->status;
}

void target_status_clear(TargetStatus *status)
{
    resource_release(status->resource);
    jvm_view_release(status->view);
    agent_requests_release(status->agent_requests);
    prober_release(status->prober);
    g_clear_pointer(&status->origins, g_hash_table_unref);
    for (ObjectStage stage = 0; stage < OBJECT_STAGES; stage++)
        sample_set_release(status->classes[stage]);
}

const char *target_state_name(TargetState state)
{
    static const char *const names[] = { "attaching", "profiling", "paused", "refused", "exited" };
    return names[state];
}

/* Under the lock. */
static void complete_commands(Target *target)
{
    const TargetStatus *status = &target->status;
    bool samples = status->state == TARGET_PROFILING, rests = status->state == TARGET_PAUSED;
    bool detached = status->reason == REFUSAL_DETACHED;
    const int64_t reached[COMMAND_KINDS] = {
        [COMMAND_RESUME] = samples ? INT64_MAX : 0,
        [COMMAND_PAUSE] = rests && !detached ? INT64_MAX : 0,
        [COMMAND_DETACH] = rests && detached ? INT64_MAX : 0,
        [COMMAND_CATCH_UP] = samples ? status->progress.caught_up_at : INT64_MAX,
        [COMMAND_DUMP_THREADS] = samples ? status->progress.threads_dumped_at : INT64_MAX,
        [COMMAND_AWAIT_SWEEP] = samples ? status->progress.swept_at : INT64_MAX,
        [COMMAND_SEE_MEMORY] = samples ? status->progress.memory_seen_at : INT64_MAX,
        [COMMAND_LIST_ORIGINS] = samples ? status->progress.origins_listed_at : INT64_MAX,
    };
    command_queue_complete(target->commands, reached);
}

JvmCommand *target_send(Target *target, CommandKind kind, int64_t time, int64_t timeout)
{
    LOCK_SCOPE(&target->mutex);
    JvmCommand *command = command_queue_send(target->commands, kind, time, time + timeout);
    complete_commands(target);
    return command;
}

bool target_ask(Target *target, CommandKind kind, int64_t timeout, Cancellation cancellation)
{
    g_autoptr(JvmCommand) command = target_send(target, kind, whole_milliseconds(clock_now()), timeout);
    return jvm_command_await(command, cancellation) && jvm_command_is_complete(command);
}

void target_replan(Target *target)
{
    jvm_command_release(target_send(target, COMMAND_CATCH_UP, whole_milliseconds(clock_now()), 0));
}

static void take_command(CommandKind kind, void *context)
{
    static const DesiredState states[] = { [COMMAND_RESUME] = DESIRED_PROFILING,
                                           [COMMAND_PAUSE] = DESIRED_PAUSED,
                                           [COMMAND_DETACH] = DESIRED_DETACHED,
                                           [COMMAND_STOP] = DESIRED_STOPPED };
    Target *target = context;
    if (kind <= COMMAND_STOP && target->status.desired != DESIRED_STOPPED)
        target->status.desired = states[kind];
    target->asked_to_resume |= kind == COMMAND_RESUME;
}

DesiredState target_take_commands(Target *target)
{
    LOCK_SCOPE(&target->mutex);
    command_queue_take(target->commands, take_command, target);
    complete_commands(target);
    return target->status.desired;
}

void target_set_state(Target *target, TargetState state, Refusal reason, const char *message)
{
    g_auto(TargetStatus) before = target_status(target);
    g_mutex_lock(&target->mutex);
    TargetStatus *status = &target->status;
    status->state = state;
    status->reason = reason;
    g_strlcpy(status->message, message ? message : "", sizeof status->message);
    const char *valid_end;
    g_utf8_validate(status->message, -1, &valid_end);
    status->message[valid_end - status->message] = '\0';
    if (state != TARGET_PROFILING)
        status->progress.on = 0;
    if (state == TARGET_EXITED) {
        command_queue_close(target->commands);
        process_close(&target->process);
    }
    complete_commands(target);
    g_mutex_unlock(&target->mutex);
    if (state != before.state || reason != before.reason)
        log_write(state == TARGET_REFUSED     ? LOG_WARN
                  : state == TARGET_ATTACHING ? LOG_DEBUG
                                              : LOG_INFO,
                  "JVM %d (%s): %s%s%s", before.resource->pid, before.resource->name, target_state_name(state),
                  message ? ": " : "", message ? message : "");
}

void target_set_exited(Target *target, ExitCause cause, int64_t time)
{
    g_mutex_lock(&target->mutex);
    target->status.exit_cause = cause;
    target->status.exited_at = time;
    g_mutex_unlock(&target->mutex);
    target_set_state(target, TARGET_EXITED, REFUSAL_NONE, *exit_message(cause) ? exit_message(cause) : NULL);
}

void target_set_resource(Target *target, Resource *resource, Recording *recording)
{
    LOCK_SCOPE(&target->mutex);
    resource_release(target->status.resource);
    target->status.resource = resource;
    target->status.recording = recording;
}

void target_set_agent_requests(Target *target, AgentRequests *agent_requests, Prober *prober)
{
    LOCK_SCOPE(&target->mutex);
    agent_requests_release(target->status.agent_requests);
    prober_release(target->status.prober);
    target->status.agent_requests = agent_requests_hold(agent_requests);
    target->status.prober = prober_hold(prober);
}

void target_set_classes(Target *target, const LiveHeap *heap)
{
    LOCK_SCOPE(&target->mutex);
    for (ObjectStage stage = 0; stage < OBJECT_STAGES; stage++) {
        sample_set_release(target->status.classes[stage]);
        target->status.classes[stage] = live_heap_classes(heap, stage);
    }
}

void target_set_origins(Target *target, GHashTable *origins)
{
    LOCK_SCOPE(&target->mutex);
    g_clear_pointer(&target->status.origins, g_hash_table_unref);
    target->status.origins = origins;
}

void target_set_view(Target *target, JvmView *view)
{
    LOCK_SCOPE(&target->mutex);
    jvm_view_release(target->status.view);
    target->status.view = view;
}

void target_set_progress(Target *target, const TargetProgress *progress)
{
    LOCK_SCOPE(&target->mutex);
    target->status.progress = *progress;
    complete_commands(target);
}

const char *target_event_state(const TargetStatus *status, EventSet chosen, EventSet events, char **problem)
{
    const uint32_t *states = status->progress.source_states;
    *problem = NULL;
    if (!(events & (chosen | EVENT_BIT(EVENT_THREADS)))) {
        *problem = g_strdup("it is not in the events setting");
        return "off";
    }
    bool usable = false, whole = true;
    for (Event event = 0; event < EVENT_LIMIT; event++) {
        Source source = event_types[event].source;
        g_autofree char *found = events_hold(events, event) ? source_problem(source, states[source]) : NULL;
        usable = usable || (events_hold(events, event) && !found);
        whole = whole && !found;
        if (!*problem)
            *problem = g_steal_pointer(&found);
    }
    g_autofree char *no_perf = source_problem(SOURCE_PERF_CLOCK, states[SOURCE_PERF_CLOCK]);
    if (!*problem && no_perf && events_hold(events, EVENT_CPU))
        *problem = g_strconcat("timers stand in for cpu.engine: perf, so there are no kernel frames: ", no_perf, NULL);
    if (!*problem && status->progress.untimed_threads > 0 && events_hold(events, EVENT_CPU))
        *problem = g_strdup("the kernel refused timers for some threads, whose time is under [unsampled]; raise the "
                            "JVM's RLIMIT_SIGPENDING");
    if (!usable)
        return "unavailable";
    if (status->state != TARGET_PROFILING)
        return "inactive";
    /* Until the agent has answered, nothing shows that the event works. */
    if (!(events & status->progress.on & status->progress.answered))
        return "resting";
    return whole ? "active" : "partial";
}

char *target_precision_advice(Precision precision, bool switched_off)
{
    if (precision.in_older_code == 0)
        return NULL;
    return g_strdup_printf(
        "%.1f%% of the CPU samples in compiled code are in code that was compiled %s, and may lack their innermost "
        "inlined frames and their line; to cure that, start the JVM with -XX:+UnlockDiagnosticVMOptions "
        "-XX:+DebugNonSafepoints",
        100.0 * (double)precision.in_older_code / (double)precision.in_compiled_code,
        switched_off ? "with -XX:-DebugNonSafepoints" : "before the attach");
}
