/* target.h: one JVM, as all threads see it.
 * Ownership: it is reference-counted, and owns the process, the command queue and the recording. A copy of its
 * status holds what it points to, except the recording, until it is cleared.
 * Threads: the JVM's own (lifecycle.h) writes the status under the mutex, and may read it without. Any other may
 * hold the target, copy its status, read its pid, and send it commands.
 * Memory: the recording and the class table have their own bounds. */
#pragma once
#include "attach/exit_watch.h"
#include "attach/process.h"
#include "attach/refusal.h"
#include "probes/prober.h"
#include "session/commands.h"
#include "session/decoder.h"
#include "session/event_plan.h"
#include "session/jvm_view.h"
#include "session/live_heap.h"
#include "session/meter.h"
#include "store/disk_history.h"

typedef enum { TARGET_ATTACHING, TARGET_PROFILING, TARGET_PAUSED, TARGET_REFUSED, TARGET_EXITED } TargetState;
typedef enum { DESIRED_PROFILING, DESIRED_PAUSED, DESIRED_DETACHED, DESIRED_STOPPED } DesiredState;

/* What the session updates after each batch. */
typedef struct {
    EventSet on;
    EventSet answered;                    /* those wanted of which the agent has said whether it can sample them */
    uint32_t source_states[SOURCE_LIMIT]; /* the last other than off */
    SampleCounts counts;
    int64_t windows, last_window_end, buffer_bytes, peak_buffer_bytes;
    int64_t cached_methods, cached_code, untimed_threads, user_clocks;
    int64_t periods[EVENT_LIMIT], wait_stride, wall_stride; /* in force */
    int64_t deadlocked_threads;
    int64_t virtual_threads; /* at the last census, or -1 */
    uint64_t hooked_calls[HOOKED_FUNCTIONS];
    AgentCost cost;
    int64_t classes_since;
    int64_t caught_up_at, threads_dumped_at, swept_at, memory_seen_at, origins_listed_at; /* what commands wait for */
    LastSigns last_signs;
    bool inlining_switched_off; /* by the user, with -XX:-DebugNonSafepoints */
} TargetProgress;

typedef struct {
    Resource *resource;
    Recording *recording;              /* NULL until the first attach; it lives as long as the target */
    JvmView *view;                     /* NULL unless its agent is ours */
    AgentRequests *agent_requests;     /* likewise */
    Prober *prober;                    /* of the last attach, or NULL */
    SampleSet *classes[OBJECT_STAGES]; /* as live_heap_classes() last gave them, or NULL */
    GHashTable *origins;               /* as live_heap_origins() last gave them, or NULL */
    TargetState state;
    DesiredState desired;
    Refusal reason;
    char message[512];
    ExitCause exit_cause;
    bool is_stored; /* all that is known of it is in history.dir, and its recording is empty */
    int64_t started_at, found_at, exited_at;
    TargetProgress progress;
} TargetStatus;

typedef struct Target {
    Process process;
    CommandQueue *commands;
    bool asked_to_resume;           /* for its own thread, which resets it */
    _Atomic int64_t sampling_since; /* when its thread began this round of sampling, or 0 while it does not sample */
    GMutex mutex;
    TargetStatus status;
    struct Target *stored; /* what history.dir had of the same JVM before it was found, or NULL */
} Target;

/* Takes the process and the resource. */
Target *target_create(Process process, Resource *resource);
/* One that may still run is listed as paused. */
Target *target_create_stored(const StoredJvm *jvm, bool may_run);
Target *target_hold(Target *target);
void target_release(Target *target);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Target, target_release)
GPtrArray *target_list_create(void);

TargetStatus target_status(Target *target);
void target_status_clear(TargetStatus *status);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TargetStatus, target_status_clear)
const char *target_state_name(TargetState state);

/* See commands.h. The caller holds the result. */
JvmCommand *target_send(Target *target, CommandKind kind, int64_t time, int64_t timeout);
/* The same for now, and waits. Returns whether it was completed. */
bool target_ask(Target *target, CommandKind kind, int64_t timeout, Cancellation cancellation);
/* Has its thread look at the readers' windows again, since one has been opened or closed. */
void target_replan(Target *target);

/* For its own thread: */
DesiredState target_take_commands(Target *target);
/* A change is logged, once. message may be NULL. */
void target_set_state(Target *target, TargetState state, Refusal reason, const char *message);
void target_set_exited(Target *target, ExitCause cause, int64_t time);
void target_set_resource(Target *target, Resource *resource, Recording *recording); /* takes both */
void target_set_agent_requests(Target *target, AgentRequests *agent_requests, Prober *prober);
void target_set_classes(Target *target, const LiveHeap *heap);
void target_set_origins(Target *target, GHashTable *origins); /* takes them */
void target_set_view(Target *target, JvmView *view);          /* takes them */
void target_set_progress(Target *target, const TargetProgress *progress);

/* off, inactive, active, resting or unavailable. Sets *problem, which the caller frees, to the cause or to NULL. */
const char *target_event_state(const TargetStatus *status, EventSet chosen, EventSet events, char **problem);
/* What users should know of CPU samples in code compiled before the attach, or NULL. The caller frees it. */
char *target_precision_advice(Precision precision, bool switched_off);
