#include "exporters/readers/jfr_reader.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/units.h"
#include "exporters/readers/jfr_backlog.h"
#include "exporters/readers/jfr_origin.h"
#include "exporters/readers/jfr_stacks.h"
#include "model/waits.h"

#include <string.h>

#define LOCKS "java.util.concurrent.locks."

enum { BLOCK_BYTES = 96, THEIR_LIVE_OBJECTS = 1024 };

typedef enum {
    EXECUTION,
    WALL,
    CPU_TIME,
    CPU_TIME_LOST,
    ALLOCATION,
    IN_NEW_TLAB,
    OUTSIDE_TLAB,
    LIVE_OBJECT,
    MONITOR_ENTER,
    PARK,
    NATIVE_LOCK,
    MALLOC,
    FREE,
    METHOD_TRACE,
    OUR_SAMPLE,
    KIND_COUNT
} Kind;

static const struct {
    const char *type, *event;  /* the event by its key, or NULL if the origin tells it */
    const char *amount, *leaf; /* fields */
    bool is_in_ticks;
} kinds[KIND_COUNT] = {
    [EXECUTION] = { "jdk.ExecutionSample" },
    [WALL] = { "profiler.WallClockSample", "wall", "samples" },
    [CPU_TIME] = { "jdk.CPUTimeSample", "cpu", "samplingPeriod", .is_in_ticks = true },
    [CPU_TIME_LOST] = { "jdk.CPUTimeSamplesLost", "cpu", "lostSamples" },
    [ALLOCATION] = { "jdk.ObjectAllocationSample", "alloc", "weight", "objectClass" },
    [IN_NEW_TLAB] = { "jdk.ObjectAllocationInNewTLAB", "alloc", "tlabSize", "objectClass" },
    [OUTSIDE_TLAB] = { "jdk.ObjectAllocationOutsideTLAB", "alloc", "allocationSize", "objectClass" },
    [LIVE_OBJECT] = { "profiler.LiveObject", "live", "allocationSize", "objectClass" },
    [MONITOR_ENTER] = { "jdk.JavaMonitorEnter", "monitor", "duration", "monitorClass", true },
    [PARK] = { "jdk.ThreadPark", "park", "duration", "parkedClass", true },
    [NATIVE_LOCK] = { "profiler.NativeLock", "nativelock", "duration", .is_in_ticks = true },
    [MALLOC] = { "profiler.Malloc", "nativemem_taken", "size" },
    [FREE] = { "profiler.Free", "nativemem" },
    [METHOD_TRACE] = { "jdk.MethodTrace", "calls", "duration", "method", true },
    [OUR_SAMPLE] = { "sidelight.Sample", NULL, "value", "objectClass" },
};

/* The windows hold its stack and its labels. */
typedef struct {
    Sample sample;
    int64_t ticks;
} Block;

typedef struct {
    SavedFile *file;
    GHashTable *blocks; /* by their addresses: those from malloc that no event has freed */
    bool has_frees;
    GHashTable *pending_backlogs;
    int64_t backlog; /* that has been left out */
    /* Of the chunk in hand: */
    JfrChunk *chunk;
    JfrStacks *stacks;
    JfrOrigin origin;
    const JfrClass *classes[KIND_COUNT];
    Event events[KIND_COUNT];
    size_t met[KIND_COUNT];
    Intervals cpu_time_periods;
    GHashTable *backlogs; /* or NULL */
    EventSet found;
    Tally samples, snapshot;
    Event snapshot_event;
} JfrReader;

static Kind kind_of(const JfrReader *reader, JfrValue event)
{
    Kind kind = 0;
    while (kind < KIND_COUNT && reader->classes[kind] != event.class)
        kind++;
    return kind;
}

static void survey(JfrReader *reader)
{
    for (Kind kind = 0; kind < KIND_COUNT; kind++) {
        reader->classes[kind] = jfr_class_named(reader->chunk, kinds[kind].type);
        bool is_told = !kinds[kind].event || (kind == MALLOC && reader->origin.recorder == BY_SIDELIGHT);
        reader->events[kind] = is_told ? reader->origin.event : event_find(kinds[kind].event);
    }
    size_t offset = 0;
    for (JfrValue event; jfr_next_event(reader->chunk, &offset, &event);) {
        Kind kind = kind_of(reader, event);
        if (kind < KIND_COUNT)
            reader->met[kind]++;
        int64_t period = kind == CPU_TIME ? jfr_nanoseconds(reader->chunk, event, kinds[kind].amount) : 0;
        reader->cpu_time_periods = intervals_join(reader->cpu_time_periods, (Intervals){ period, period });
    }
    /* The JDK can sample the same thing in two ways at once. The one that knows more counts. */
    if (reader->met[CPU_TIME])
        reader->classes[EXECUTION] = NULL;
    if (reader->met[IN_NEW_TLAB] || reader->met[OUTSIDE_TLAB])
        reader->classes[ALLOCATION] = NULL;
    if (!reader->met[CPU_TIME])
        reader->classes[CPU_TIME_LOST] = NULL;
}

/* The JDK records every park. As for our own samples, conditions, futures and latches are no locks. */
static bool waits_for_lock(StackId stack)
{
    const Frame *leaf = stack_leaf(stack);
    if (leaf->kind != FRAME_CLASS || strstr(leaf->name, "CountDownLatch$") || strstr(leaf->name, "$ConditionObject"))
        return false;
    if (g_str_has_prefix(leaf->name, LOCKS))
        return true;
    /* Other synchronizers show only in who parks. */
    for (int depth = 0; depth < 3 && stack_caller(stack) != NO_STACK; depth++)
        stack = stack_caller(stack);
    return g_str_has_prefix(stack_leaf(stack)->name, LOCKS "AbstractQueued");
}

static void relabel(Sample *sample, LabelSet labels)
{
    stack_release(sample->labels);
    sample->labels = labels;
}

/* async-profiler calls a thread that waits in the kernel asleep. */
static ThreadState thread_state(const char *state, StackId stack)
{
    if (strstr(state, "BLOCKED"))
        return THREAD_BLOCKED;
    if (strcmp(state, "STATE_SLEEPING") != 0)
        return THREAD_RUNNABLE;
    static const char *const waiting[] = { "java.lang.Thread.sleep", "java.lang.Object.wait",
                                           "jdk.internal.misc.Unsafe.park", "sun.misc.Unsafe.park",
                                           "java.lang.ref.Reference.waitFor" };
    for (; stack != NO_STACK && !frame_is_java(stack_leaf(stack)); stack = stack_caller(stack))
        if (g_str_has_prefix(stack_leaf(stack)->name, "ObjectMonitor::enter"))
            return THREAD_BLOCKED;
    for (size_t i = 0; stack != NO_STACK && i < G_N_ELEMENTS(waiting); i++)
        if (g_str_has_prefix(stack_leaf(stack)->name, waiting[i]))
            return THREAD_WAITING;
    return stack == NO_STACK ? THREAD_WAITING : THREAD_NATIVE;
}

static void weigh_by_interval(JfrReader *reader, JfrValue event, int64_t count, Sample *sample)
{
    const JfrOrigin *origin = &reader->origin;
    bool may_be_wall = sample->event == EVENT_WALL || origin->has_wall_beside;
    g_autofree char *state = may_be_wall ? jfr_text(reader->chunk, event, "state") : NULL;
    if (state && (sample->event == EVENT_WALL || strcmp(state, "STATE_DEFAULT") != 0)) {
        ThreadState seen = thread_state(state, sample->stack);
        seen = seen == THREAD_NATIVE && origin->recorder == BY_SIDELIGHT ? THREAD_WAITING : seen;
        sample->event = EVENT_WALL;
        relabel(sample,
                label_set_with(sample->labels, LABEL_THREAD_STATE, label_types[LABEL_THREAD_STATE].values[seen]));
    }
    if (sample->event == NO_EVENT)
        return;
    int64_t interval = origin->intervals[sample->event];
    sample->weight = share_of(count, MAX(interval, 1), 1);
    sample->count = event_is_periodic(sample->event) ? count : sample->weight;
    if (interval == 0 || !event_is_periodic(sample->event))
        reader->file->without_weight |= EVENT_BIT(sample->event);
}

/* async-profiler takes one sample for each interval of waiting or of bytes, but writes only the sample's own size. */
static void weigh_by_size(JfrReader *reader, int64_t size, Sample *sample)
{
    int64_t interval = reader->origin.intervals[sample->event];
    sample->weight = MAX(size, interval);
    sample->count = size > 0 ? sample->weight / size : 1;
    if (size < interval)
        saved_file_note(reader->file,
                        EVENT_BIT(sample->event) |
                            (sample->event == reader->events[MALLOC] ? EVENT_BIT(reader->events[FREE]) : 0),
                        "in %s, a sample that is smaller than the sampling interval counts for the whole interval",
                        reader->file->name);
}

/* Such an event has one value, and does not say for how many objects or waits it stands. */
static void weigh_by_value(JfrReader *reader, Kind kind, JfrValue event, int64_t amount, Sample *sample)
{
    const EventType *type = &event_types[sample->event];
    g_autofree char *value_type = kind == OUR_SAMPLE ? jfr_text(reader->chunk, event, "valueType") : NULL;
    bool is_count = value_type && g_strcmp0(value_type, type->count) == 0;
    sample->weight = amount;
    sample->count = is_count ? amount : 0;
    if (type->weight.type)
        *(is_count ? &reader->file->without_weight : &reader->file->without_count) |= EVENT_BIT(sample->event);
}

static void weigh(JfrReader *reader, Kind kind, JfrValue event, Sample *sample)
{
    const char *field = kinds[kind].amount;
    int64_t amount = !field                    ? 1
                     : kinds[kind].is_in_ticks ? jfr_nanoseconds(reader->chunk, event, field)
                                               : jfr_number(reader->chunk, event, field);
    int64_t backlog = reader->backlogs ? (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(reader->backlogs, event.at)) : 0;
    reader->backlog = add_saturating(reader->backlog, backlog);
    amount = MAX(amount, backlog) - backlog;
    if (kind == EXECUTION || kind == WALL) {
        weigh_by_interval(reader, event, amount, sample);
    } else if (sample->event == NO_EVENT) {
        return;
    } else if (reader->origin.recorder == BY_SIDELIGHT || kind == ALLOCATION) {
        weigh_by_value(reader, kind, event, amount, sample);
    } else if (kind == CPU_TIME_LOST) {
        stack_release(sample->stack);
        *sample = (Sample){ stack_of_mark(MARK_DROPPED), sample->labels, EVENT_CPU, amount,
                            share_of(amount, reader->cpu_time_periods.finest, 1) };
    } else if (kind == IN_NEW_TLAB) {
        int64_t size = jfr_number(reader->chunk, event, "allocationSize");
        sample->weight = MAX(amount, size);
        sample->count = size > 0 ? sample->weight / size : 1;
    } else if (kind == CPU_TIME || kind == OUTSIDE_TLAB || kind == METHOD_TRACE) {
        sample->weight = amount;
        sample->count = 1;
    } else {
        weigh_by_size(reader, amount, sample);
        if (event_is_wait(sample->event))
            relabel(sample, waits_label(sample));
    }
}

/* Events are in no order of time. Of the blocks at one address, only the last can still be held. */
static void remember_block(JfrReader *reader, JfrValue event, const Sample *sample)
{
    void *address = GSIZE_TO_POINTER(jfr_number(reader->chunk, event, "address"));
    Block block = { *sample, jfr_number(reader->chunk, event, "startTime") };
    const Block *other = g_hash_table_lookup(reader->blocks, address);
    block.sample.event = (uint8_t)reader->events[FREE];
    if (!other || other->ticks <= block.ticks)
        g_hash_table_insert(reader->blocks, address, g_memdup2(&block, sizeof block));
}

static void forget_freed_blocks(JfrReader *reader)
{
    size_t offset = 0;
    for (JfrValue event; jfr_next_event(reader->chunk, &offset, &event);) {
        if (event.class != reader->classes[FREE])
            continue;
        reader->has_frees = true;
        void *address = GSIZE_TO_POINTER(jfr_number(reader->chunk, event, "address"));
        const Block *block = g_hash_table_lookup(reader->blocks, address);
        if (block && block->ticks <= jfr_number(reader->chunk, event, "startTime"))
            g_hash_table_remove(reader->blocks, address);
    }
}

static void keep_sample(JfrReader *reader, Kind kind, JfrValue event, Sample *sample)
{
    sample_reckon_error(sample);
    if (kind == WALL && sample->taken > 0 && sample->count > 1)
        sample_reckon_stay(sample, reader->origin.intervals[EVENT_WALL]);
    reader->found |= EVENT_BIT(sample->event);
    if (event_is_snapshot(sample->event))
        reader->snapshot_event = sample->event;
    tally_add(event_is_snapshot(sample->event) ? &reader->snapshot : &reader->samples, sample);
    if (kind == MALLOC && reader->origin.recorder != BY_SIDELIGHT)
        remember_block(reader, event, sample);
}

static void read_event(JfrReader *reader, Kind kind, JfrValue event)
{
    JfrValue thread =
        jfr_field(reader->chunk, event, kind == EXECUTION || kind == WALL ? "sampledThread" : "eventThread");
    Sample sample = { jfr_stacks_of_event(reader->stacks, event, kinds[kind].leaf),
                      jfr_stacks_thread(reader->stacks, thread), (uint8_t)reader->events[kind] };
    if (kind != PARK || reader->origin.recorder != BY_JDK || waits_for_lock(sample.stack)) {
        weigh(reader, kind, event, &sample);
        if (sample.event != NO_EVENT)
            keep_sample(reader, kind, event, &sample);
    }
    stack_release(sample.stack);
    stack_release(sample.labels);
}

static void note_limits(const JfrReader *reader)
{
    SavedFile *file = reader->file;
    const JfrOrigin *origin = &reader->origin;
    g_autofree char *shortest = units_format_duration(origin->shortest_wait);
    g_autofree char *event = g_utf8_make_valid(origin->event_name, -1);
    if (origin->recorder == BY_JDK && reader->met[EXECUTION] && reader->classes[EXECUTION])
        saved_file_note(file, EVENT_BIT(EVENT_CPU),
                        "%s is from the JDK, which samples only Java code, and misses some of that: its total is "
                        "less than the CPU time, and it has no native frames",
                        file->name);
    if (origin->shortest_wait > 0 && (reader->found & events_where(event_is_wait)))
        saved_file_note(file, events_where(event_is_wait), "%s has only the waits of %s or more", file->name, shortest);
    if (origin->recorder == BY_ASYNC_PROFILER && reader->met[LIVE_OBJECT] > THEIR_LIVE_OBJECTS / 2)
        saved_file_note(file, EVENT_BIT(EVENT_LIVE), "%s may lack live objects, since async-profiler follows only %d",
                        file->name, THEIR_LIVE_OBJECTS);
    if (origin->event == NO_EVENT && (reader->met[EXECUTION] || reader->met[OUR_SAMPLE]))
        saved_file_note(file, ~(EventSet)0, "%s has samples of %s, which are left out", file->name,
                        *event ? event : "an event that it does not name");
}

static void add_window(JfrReader *reader)
{
    const JfrOrigin *origin = &reader->origin;
    const JfrHeader *header = jfr_header(reader->chunk);
    Window *window = saved_file_add_window(reader->file, "", header->unix_start, header->duration);
    bool is_ours = origin->recorder == BY_SIDELIGHT && origin->event != NO_EVENT;
    EventSet events = !is_ours                       ? ~(EventSet)0
                      : event_is_wait(origin->event) ? events_where(event_is_wait)
                                                     : EVENT_BIT(origin->event);
    reader->file->events |= reader->found | (is_ours ? events : 0);
    for (Event event = 0; event < EVENT_LIMIT; event++) {
        int64_t interval = events_hold(reader->found, event) ? origin->intervals[event] : 0;
        window->sampled[event] =
            events_hold(events, event) ? CLAMP(origin->sampled, 0, window->end - window->start) : 0;
        window->intervals[event] = (Intervals){ interval, interval };
    }
    if (reader->met[CPU_TIME])
        window->intervals[EVENT_CPU] = reader->cpu_time_periods;
    window->samples = tally_take(&reader->samples);
    if (reader->snapshot_event != NO_EVENT)
        window->snapshots[reader->snapshot_event] = tally_take(&reader->snapshot);
}

static bool begins_recording(const JfrReader *reader)
{
    const GPtrArray *windows = reader->file->windows;
    int64_t start = jfr_header(reader->chunk)->unix_start;
    int64_t end_before = windows->len > 0 ? clock_to_unix(((const Window *)windows->pdata[windows->len - 1])->end) : 0;
    return start < end_before - SECOND || start > end_before + SECOND;
}

static bool read_chunk(JfrReader *reader, JfrChunk *chunk, GError **error)
{
    g_autoptr(JfrStacks) stacks = jfr_stacks_create(chunk);
    *reader =
        (JfrReader){ reader->file, reader->blocks, reader->has_frees,    reader->pending_backlogs,  reader->backlog,
                     chunk,        stacks,         jfr_origin_of(chunk), .snapshot_event = NO_EVENT };
    survey(reader);
    if (reader->origin.recorder == BY_JDK && begins_recording(reader))
        jfr_backlog_begin(chunk, reader->pending_backlogs);
    if (reader->met[ALLOCATION] && reader->classes[ALLOCATION] && reader->origin.recorder == BY_JDK)
        reader->backlogs = jfr_backlog_take(chunk, reader->pending_backlogs);
    size_t offset = 0, windows = (size_t)reader->file->windows->len * SAVED_WINDOW_BYTES;
    bool fits = saved_file_check_memory(windows, error);
    for (JfrValue event; fits && jfr_next_event(chunk, &offset, &event);) {
        Kind kind = kind_of(reader, event);
        if (kind < KIND_COUNT && kind != FREE)
            read_event(reader, kind, event);
        fits = saved_file_check_memory(windows + (size_t)g_hash_table_size(reader->blocks) * BLOCK_BYTES, error);
    }
    if (reader->met[FREE] && reader->origin.recorder != BY_SIDELIGHT)
        forget_freed_blocks(reader);
    g_clear_pointer(&reader->backlogs, g_hash_table_unref);
    note_limits(reader);
    add_window(reader);
    return fits && jfr_chunk_check(chunk, error);
}

static void add_block(G_GNUC_UNUSED void *address, void *block, void *held)
{
    tally_add(held, &((const Block *)block)->sample);
}

bool jfr_read(SavedFile *file, GBytes *plain, GError **error)
{
    g_autoptr(GHashTable) blocks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) pending_backlogs = g_hash_table_new(NULL, NULL);
    JfrReader reader = { file, blocks, .pending_backlogs = pending_backlogs };
    gsize length;
    const uint8_t *bytes = g_bytes_get_data(plain, &length);
    for (size_t offset = 0; offset < length;) {
        g_autoptr(JfrChunk) chunk = jfr_chunk_open(bytes + offset, length - offset, error);
        if (!chunk || !read_chunk(&reader, chunk, error)) {
            if (offset > 0)
                g_prefix_error(error, "its first %zu bytes are whole chunks, which `head -c` can keep, but then ",
                               offset);
            return false;
        }
        offset += jfr_header(chunk)->bytes;
    }
    g_autofree char *backlog = units_format_size(reader.backlog);
    if (reader.backlog > 0)
        saved_file_note(file, EVENT_BIT(EVENT_ALLOC),
                        "%s also counts %s that was allocated before it began, which is left out here", file->name,
                        backlog);
    /* Without frees, as after --nofree, nothing says what is still held. */
    if (reader.has_frees) {
        Tally held = { 0 };
        g_hash_table_foreach(blocks, add_block, &held);
        g_autoptr(SampleSet) snapshot = tally_take(&held);
        Window *last = file->windows->pdata[file->windows->len - 1];
        sample_set_replace(&last->snapshots[reader.events[FREE]], snapshot);
        file->events |= EVENT_BIT(reader.events[FREE]);
    }
    return true;
}
