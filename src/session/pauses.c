#include "session/pauses.h"

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/text.h"
#include "model/own_code.h"

#define CHECKING_PERIOD (900 * MILLISECOND)
#define QUOTA_CHECKING_PERIOD (10 * SECOND)

static void add_pause(Recording *recording, JvmEvent event, const char *cause, const char *collector,
                      const char *caller)
{
    event.labels = label_set_of(
        (const char *[LABEL_LIMIT]){ [LABEL_CAUSE] = cause, [LABEL_COLLECTOR] = collector, [LABEL_CALLER] = caller });
    recording_add_jvm_event(recording, &event);
    stack_release(event.labels);
}

static char *name_collector(const Hotspot *vm, uint32_t collector)
{
    g_autofree char *name =
        collector < COLLECTOR_LIMIT ? memory_string(vm->memory, vm->collector_names[collector], CAUSE_LIMIT) : NULL;
    return name ? text_from_java(name, strlen(name)) : NULL;
}

void pauses_read_record(const Hotspot *vm, const Record *record, int64_t time, GcCall call, Recording *recording)
{
    PauseRecord fixed;
    record_copy_fixed(record, &fixed, sizeof fixed);
    /* The start is on the JVM's clock, as the record's own time was. */
    int64_t age = (int64_t)MIN(fixed.header.time - fixed.start, (uint64_t)time);
    JvmEvent event = { JVM_EVENT_SAFEPOINT, NO_LABELS, time - age, (int64_t)MIN(fixed.duration, (uint64_t)age),
                       MAX(fixed.count, 1) - 1 };
    if (fixed.kind != PAUSE_COLLECTION) {
        add_pause(recording, event, fixed.kind == PAUSE_STOPPING ? "time to safepoint" : "VM operation", NULL, NULL);
        return;
    }
    g_autofree char *cause = text_from_java(fixed.cause, strnlen(fixed.cause, sizeof fixed.cause));
    g_autofree char *collector = name_collector(vm, fixed.collector);
    event.kind = JVM_EVENT_GC;
    bool has_caller = strcmp(cause, ASKED_GC_CAUSE) == 0 && call.stack != NO_STACK && call.number == fixed.gc_call;
    add_pause(recording, event,
              *cause                     ? cause
              : vm->pause_counters.cause ? "concurrent cycle"
                                         : "unknown",
              collector, has_caller ? stack_leaf(stack_to_code(call.stack))->name : NULL);
}

void throttle_watch_start(ThrottleWatch *watch, int proc, int root)
{
    *watch = (ThrottleWatch){ cgroup_open(proc, root, "cpu") };
}

void throttle_watch_stop(ThrottleWatch *watch)
{
    descriptor_close(&watch->cgroup);
}

/* The kernel adds up the time of each core, which can be more than has passed. */
static void add_throttling(const ThrottleWatch *watch, Throttling now, int64_t time, Recording *recording)
{
    double periods = now.periods - watch->counted.periods, gap = (double)(time - watch->checked_at);
    if (!(periods >= 1 && now.seconds > watch->counted.seconds))
        return;
    double held_back = (now.seconds - watch->counted.seconds) * SECOND;
    int64_t duration = (int64_t)MIN(held_back, MIN(periods * (double)watch->quota_period, gap));
    add_pause(recording,
              (JvmEvent){ JVM_EVENT_THROTTLED, NO_LABELS, watch->checked_at, duration,
                          (int64_t)MIN(periods, UINT32_MAX) - 1, time - watch->checked_at - duration },
              "CPU limit", NULL, NULL);
}

void throttle_watch_check(ThrottleWatch *watch, Recording *recording)
{
    int64_t now = clock_now();
    if (now - watch->checked_at < CHECKING_PERIOD)
        return;
    bool had_quota = watch->quota_period > 0;
    if (now - watch->period_read_at >= QUOTA_CHECKING_PERIOD) {
        watch->quota_period = cgroup_quota_period(watch->cgroup);
        watch->period_read_at = now;
    }
    if (watch->quota_period > 0) {
        Throttling counted = cgroup_throttling(watch->cgroup);
        if (had_quota)
            add_throttling(watch, counted, now, recording);
        watch->counted = counted;
    }
    watch->checked_at = now;
}
