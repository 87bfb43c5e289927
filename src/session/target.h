/* target.h: one JVM, as all threads see it. Its own thread (lifecycle.h) writes; any thread may read and ask. */
#pragma once
#include "attach/process.h"
#include "attach/refusal.h"
#include "metrics/jvm_metrics.h"
#include "probes/prober.h"
#include "session/decoder.h"
#include "session/event_plan.h"
#include "session/live_heap.h"
#include "session/meter.h"

typedef enum { TARGET_ATTACHING, TARGET_PROFILING, TARGET_PAUSED, TARGET_REFUSED, TARGET_EXITED } TargetState;
typedef enum { DESIRED_PROFILING, DESIRED_PAUSED, DESIRED_DETACHED, DESIRED_STOPPED } DesiredState;

/* What the session updates after each batch. */
typedef struct {
    EventSet on;
    EventSet answered;                    /* those wanted of which the agent has said whether it can sample them */
    uint32_t source_states[SOURCE_LIMIT]; /* the last other than off */
    SampleCounts counts;
    int64_t windows, last_window_end, buffer_bytes, peak_buffer_bytes;
    int64_t cached_methods, cached_code, untimed_threads;
    int64_t periods[EVENT_LIMIT], wait_stride; /* in force */
    AgentCost cost;
    int64_t classes_since, heap_reports;
    uint32_t census, flush;
    bool inlining_switched_off; /* by the user, with -XX:-DebugNonSafepoints */
} TargetProgress;

typedef struct {
    Resource *resource;
    Recording *recording;            /* NULL until the first attach; it lives as long as the target */
    JvmMetrics *jvm_metrics;         /* NULL unless its agent is ours */
    AgentRequests *agent_requests;   /* likewise */
    Prober *prober;                  /* of the last attach, or NULL */
    SampleSet *classes[CLASS_FATES]; /* as live_heap_classes() last gave them, or NULL */
    TargetState state;
    Refusal reason;
    char message[512];
    int64_t started_at, found_at, exited_at;
    TargetProgress progress;
} TargetStatus;

typedef struct {
    Process process;
    int wake_fd, stop_fd;
    _Atomic DesiredState wish;
    _Atomic uint32_t resumes, census_wanted, flush_wanted;
    _Atomic int64_t sampling_since; /* when its thread began this round of sampling, or 0 while it does not sample */
    GMutex mutex;
    TargetStatus status;
} Target;

/* Takes the process and the resource. */
Target *target_create(Process process, Resource *resource);
Target *target_hold(Target *target);
void target_release(Target *target);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Target, target_release)
GPtrArray *target_list_create(void);

TargetStatus target_status(Target *target);
void target_status_clear(TargetStatus *status);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TargetStatus, target_status_clear)
const char *target_state_name(TargetState state);

void target_wish(Target *target, DesiredState wish);
void target_wake(Target *target);
/* The snapshot of threads is new once progress.census has reached the result. */
uint32_t target_request_census(Target *target);
/* Likewise progress.flush, for the recording to have all that has been sampled until now. */
uint32_t target_request_flush(Target *target);

/* For its own thread. A change is logged, once. message may be NULL. */
void target_set_state(Target *target, TargetState state, Refusal reason, const char *message);
void target_set_resource(Target *target, Resource *resource, Recording *recording); /* takes both */
void target_set_agent_requests(Target *target, AgentRequests *agent_requests, Prober *prober);
void target_set_classes(Target *target, const LiveHeap *heap);
void target_set_jvm_metrics(Target *target, JvmMetrics *jvm_metrics); /* takes them */
void target_set_progress(Target *target, const TargetProgress *progress);

/* off, inactive, active, resting or unavailable. Sets *problem, which the caller frees, to the cause or to NULL. */
const char *target_event_state(const TargetStatus *status, EventSet chosen, EventSet events, char **problem);
/* What users should know of CPU samples in code compiled before the attach, or NULL. The caller frees it. */
char *target_precision_advice(Precision precision, bool switched_off);
