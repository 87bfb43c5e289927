#include "session/session.h"

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/error.h"
#include "base/log.h"
#include "session/endpoint_counts.h"
#include "session/identity.h"
#include "session/inspection.h"
#include "session/live_heap.h"
#include "session/memory_watch.h"
#include "session/pauses.h"
#include "session/rates.h"
#include "session/schedule.h"
#include "session/thread_dump.h"

#include <poll.h>

/* Waking up is much of the cost, so samples wait in the buffer for this long. The agent has those of a new shape read
 * sooner, and wakes us when the buffer fills. */
#define DRAIN_PERIOD SECOND
/* Code that is being replaced may be freed before long, and classes that come and go even sooner. */
#define COMPILING_DRAIN_PERIOD (250 * MILLISECOND)
#define UNLOADING_DRAIN_PERIOD (20 * MILLISECOND)
#define DUMPING_DRAIN_PERIOD (10 * MILLISECOND)
/* While classes come and go, the samples are read before each collection, unless those come closer than this. */
#define COLLECTION_SPACING (5 * MILLISECOND)
#define THRIFTY_COLLECTION_SPACING (200 * MILLISECOND)
#define COUNTING_PERIOD (900 * MILLISECOND) /* or the next batch after that */
#define JAVA_STACK_TIMEOUT SECOND
#define START_TIMEOUT (2 * SECOND)
/* A record from further ahead than this is nonsense, and must not block the ring. */
#define FUTURE_LIMIT SECOND

typedef struct {
    const SessionContext *context;
    Target *target;
    const Connection *connection;
    Recording *recording;
    Inspection inspection;
    Ring ring;
    Decoder decoder;
    Rates rates;
    AgentLink link;
    Schedule schedule;
    ThreadDump dump;
    EndpointCounts endpoints;
    MemoryWatch memory;
    ThrottleWatch throttling;
    TargetProgress progress;
    uint64_t earlier_calls[HOOKED_FUNCTIONS]; /* in the sessions before */
    bool paused;
    bool left_record;      /* the last batch ended before one that was too new for it */
    int64_t drained_until; /* all records from before this have been read */
    int64_t settled_until; /* and all samples from before this have their endpoints */
    int64_t batch_end, record_at;
    int64_t peak_in_window, peak_in_last_window;
} Session;

static bool wants_thread_dump(const Session *session)
{
    return !session->paused &&
           command_queue_earliest_time(session->target->commands, COMMAND_DUMP_THREADS) != INT64_MAX;
}

static int64_t collection_spacing(const Session *session)
{
    const Unloading *unloading = &session->inspection.vm->unloading;
    if (!unloading->counter)
        return THRIFTY_COLLECTION_SPACING;
    if (!unloading_is_constant(unloading))
        return 0;
    return governor_is_strained(&session->rates.governor) ? THRIFTY_COLLECTION_SPACING : COLLECTION_SPACING;
}

static void want_events(Session *session)
{
    const EventPlan *plan = &session->context->plan;
    TargetProgress *progress = &session->progress;
    Decoder *decoder = &session->decoder;
    RequestedRates requested = recording_requested_rates(session->recording, plan->chosen);
    EventSet events = session->schedule.events | requested.events;
    events = session->paused ? 0 : wants_thread_dump(session) ? events | EVENT_BIT(EVENT_THREADS) : events;
    Configure wanted = session->link.configure;
    Strides strides = rates_choose(&session->rates, session->schedule.events, &requested,
                                   wall_clock_slot_count(decoder->wall), progress->periods);
    wanted.wait_stride = strides.waits;
    wanted.wall_stride = strides.wall;
    wanted.collection_spacing = (uint64_t)collection_spacing(session);
    wanted.slow_span = (uint64_t)rates_slow_span(&session->rates);
    event_plan_configure(plan, events, progress->periods, &wanted);
    agent_link_configure(&session->link, &wanted);

    decoder_forget_survivors(decoder, decoder->wanted ^ events);
    decoder->wall_interval = events_hold(events, EVENT_WALL) ? progress->periods[EVENT_WALL] * strides.wall : 0;
    wall_clock_set_interval(decoder->wall, session->drained_until, decoder->wall_interval);
    decoder->wanted = events;
    decoder->kernel_frames |= plan->perf_clock || (events & events_where(event_is_perf));
    decoder->cpu_interval = progress->periods[EVENT_CPU];
    progress->on &= events;
    progress->answered &= events;
    progress->wait_stride = strides.waits;
    progress->wall_stride = strides.wall;
}

static int64_t time_of(const Session *session, const Record *record)
{
    return (int64_t)(record->header.time + (uint64_t)session->connection->clock_offset);
}

static bool foresee_span_end(const Record *record, void *context)
{
    Session *session = context;
    decoder_foresee_span_end(&session->decoder, record, CLAMP(time_of(session, record), 1, session->batch_end + HOUR));
    return true;
}

static void count_requests(Session *session, int64_t now)
{
    endpoint_counts_read(&session->endpoints, session->inspection.memory, session->ring.control, now,
                         session->recording);
}

/* Returns the duration from which all requests have been listed. */
static int64_t follow_requests(Session *session, int64_t until, bool at_edge)
{
    FrameBufferControl *control = session->ring.control;
    if (at_edge || control->awaiting || until - session->endpoints.read_at >= COUNTING_PERIOD)
        count_requests(session, until);
    session->settled_until = open_spans_end_batch(session->decoder.spans, until);
    if (!control->endpoints)
        return 0;
    uint64_t lost = atomic_exchange(&control->longest_lost_span, 0);
    return (int64_t)MAX(session->link.configure.slow_span, MIN(lost, INT64_MAX / 2) + 1);
}

static bool read_record(const Record *record, void *context)
{
    Session *session = context;
    int64_t time = time_of(session, record);
    session->left_record = time >= session->batch_end && time - clock_now() < FUTURE_LIMIT;
    if (session->left_record)
        return false;
    Event event = decode_record(&session->decoder, record, CLAMP(time, 1, session->batch_end));
    int64_t now = clock_now();
    meter_note_record(&session->rates.meter, event, now - session->record_at);
    session->record_at = now;
    agent_link_keep_alive(&session->link, now);
    return true;
}

static void read_control_page(Session *session)
{
    FrameBufferControl *control = session->ring.control;
    EventSet was_on = session->progress.on;
    agent_link_read_states(&session->link, control, session->decoder.wanted, &session->progress);
    /* It would lack the objects of the time between. */
    decoder_forget_survivors(&session->decoder, was_on & ~session->progress.on);
    uint64_t peak = atomic_exchange(&control->peak_bytes, 0);
    session->peak_in_window = MAX(session->peak_in_window, (int64_t)MIN(peak, session->ring.capacity));
    for (HookedFunction function = 0; function < HOOKED_FUNCTIONS; function++)
        session->progress.hooked_calls[function] = session->earlier_calls[function] + control->hooked_calls[function];
    meter_read_agent(&session->rates.meter, control, &session->progress.cost);
}

static bool drain(Session *session, int64_t until, bool at_edge)
{
    session->batch_end = until;
    walker_start_batch(session->inspection.walker);
    session->record_at = clock_now();
    session->left_record = false;
    session->decoder.estimates_monitors =
        session->ring.control->sources[SOURCE_MONITOR].state == SOURCE_STATE_ESTIMATED;
    decoder_lost_ticks(&session->decoder, session->ring.control);
    if (session->ring.control->endpoints)
        ring_peek(&session->ring, RECORD_SPAN_END, foresee_span_end, session);
    bool intact = ring_drain(&session->ring, read_record, session);
    decoder_drops(&session->decoder, session->ring.control, until - 1);
    if (at_edge)
        wall_clock_flush(session->decoder.wall, until);
    else
        wall_clock_give_up_waiting(session->decoder.wall, until - JAVA_STACK_TIMEOUT);
    read_control_page(session);
    double usage = (double)session->peak_in_window / (double)session->ring.capacity;
    int64_t periods[EVENT_LIMIT];
    agent_link_real_periods(&session->link, &session->progress, periods);
    int64_t slow_from = follow_requests(session, until, at_edge);
    recording_advance(session->recording, until, (ActiveRates){ session->progress.on, periods, usage, slow_from });
    session->drained_until = until;
    if (!intact)
        log_write(LOG_ERROR, "JVM %d: its frame buffer is damaged; starting again with a new one",
                  session->target->process.pid);
    return intact;
}

static void end_phase(Session *session, void (*end)(Schedule *))
{
    if (session->schedule.is_open) {
        session->peak_in_last_window = session->peak_in_window;
        session->peak_in_window = 0;
    }
    if (events_hold(session->schedule.events, EVENT_WALL))
        thread_dump_snapshot(&session->decoder);
    end(&session->schedule);
}

/* Only the session's last snapshot of the threads stays, for after the JVM's exit. */
static void end_phase_and_go_on(Session *session, void (*end)(Schedule *))
{
    end_phase(session, end);
    thread_dump_forget(&session->dump, &session->decoder);
}

static void publish(Session *session)
{
    TargetProgress *progress = &session->progress;
    progress->cached_methods = (int64_t)methods_count(session->inspection.vm->methods);
    progress->cached_code = (int64_t)blobs_count(session->inspection.vm->blobs);
    progress->peak_buffer_bytes = MAX(session->peak_in_window, session->peak_in_last_window);
    bool counts = session->decoder.census.last && (progress->on & (EVENT_BIT(EVENT_WALL) | EVENT_BIT(EVENT_PARK)));
    progress->virtual_threads = counts ? session->decoder.census.threads : -1;
    progress->windows = session->schedule.windows;
    progress->last_window_end = session->schedule.last_window_end;
    progress->classes_since = session->decoder.live_since;
    progress->swept_at = session->decoder.swept_at;
    progress->threads_dumped_at = session->dump.as_of;
    target_set_progress(session->target, progress);
}

static void set_paused(Session *session, bool paused)
{
    if (paused == session->paused)
        return;
    session->paused = paused;
    if (paused) {
        wall_clock_flush(session->decoder.wall, session->drained_until);
        count_requests(session, session->drained_until);
        end_phase_and_go_on(session, schedule_stop);
    } else {
        count_requests(session, session->drained_until); /* those of the pause belong to no window */
        schedule_open_window(&session->schedule, session->drained_until);
    }
    want_events(session);
    publish(session); /* whoever hears of the pause reads final counters */
    target_set_state(session->target, paused ? TARGET_PAUSED : TARGET_PROFILING, REFUSAL_NONE, NULL);
}

/* Returns false once the agent has hung up. */
static bool wait_until(Session *session, int64_t time)
{
    struct pollfd waited[] = {
        { session->connection->socket, POLLIN | POLLRDHUP, 0 },
        { session->connection->descriptors[WELCOME_WAKE], POLLIN, 0 },
        { command_queue_wake_fd(session->target->commands), POLLIN, 0 },
    };
    poll(waited, G_N_ELEMENTS(waited), clock_milliseconds_until(time));
    if (waited[1].revents)
        descriptor_clear_signal(waited[1].fd);
    if (waited[2].revents)
        target_take_commands(session->target);
    return waited[0].revents == 0;
}

/* Takes a step at each edge, so that every record lands on its own side of it. */
static bool catch_up(Session *session, int64_t now)
{
    for (bool at_edge = true; at_edge;) {
        int64_t reader_edge = recording_next_reader_edge(session->recording, session->drained_until);
        int64_t edge = MAX(MIN(session->schedule.phase_end, reader_edge), session->drained_until);
        at_edge = edge <= now;
        if (!drain(session, MIN(edge, now), at_edge))
            return false;
        if (session->drained_until >= session->schedule.phase_end)
            end_phase_and_go_on(session, schedule_change_phase);
        schedule_push(&session->schedule, session->settled_until);
        if (at_edge)
            want_events(session);
    }
    return true;
}

static int64_t next_wake(Session *session)
{
    int64_t period = session->inspection.vm->code_changes_fast ? COMPILING_DRAIN_PERIOD : DRAIN_PERIOD;
    if (ring_answer_flush(&session->ring) && session->left_record)
        period = MILLISECOND;
    else if (session->dump.asked_at)
        period = DUMPING_DRAIN_PERIOD;
    else if (session->link.configure.collection_spacing == COLLECTION_SPACING && !session->paused)
        period = UNLOADING_DRAIN_PERIOD;
    int64_t due =
        MIN(session->drained_until + period, agent_link_next_heartbeat(&session->link, session->drained_until));
    int64_t reader_edge = recording_next_reader_edge(session->recording, session->drained_until);
    int64_t awaited = command_queue_earliest_time(session->target->commands, COMMAND_CATCH_UP);
    return MIN(MIN(session->schedule.phase_end, reader_edge), MIN(awaited, due));
}

static void hand_over(Session *session)
{
    wall_clock_flush(session->decoder.wall, session->drained_until);
    count_requests(session, session->drained_until);
    target_set_classes(session->target, session->decoder.survivors[EVENT_LIVE]);
    session->progress.caught_up_at = session->drained_until;
}

static void watch_memory(Session *session)
{
    int64_t now = clock_now();
    bool is_asked = command_queue_earliest_time(session->target->commands, COMMAND_SEE_MEMORY) <= now;
    if (!session->paused)
        memory_watch_check(&session->memory, session->ring.control, is_asked);
    session->progress.memory_seen_at = is_asked ? now : session->progress.memory_seen_at;
}

/* They are kept only for as long as the request may take to fetch them. */
static void list_origins(Session *session)
{
    int64_t now = clock_now();
    if (command_queue_earliest_time(session->target->commands, COMMAND_LIST_ORIGINS) <= now) {
        target_set_origins(session->target, live_heap_origins(session->decoder.survivors[EVENT_LIVE]));
        session->progress.origins_listed_at = now;
    } else if (session->target->status.origins && now - session->progress.origins_listed_at > MINUTE) {
        target_set_origins(session->target, NULL);
    }
}

static void sample(Session *session)
{
    Target *target = session->target;
    for (bool going = true; going;) {
        target->sampling_since = clock_now();
        going = wait_until(session, next_wake(session)) && target->status.desired <= DESIRED_PAUSED;
        if (!going)
            session->progress.last_signs =
                (LastSigns){ session->ring.control->is_exiting != 0, memory_watch_saw_oom_kill(&session->memory) };
        /* If we fell silent, the agent stopped sampling before we noticed. */
        int64_t now = whole_milliseconds(clock_now());
        now = going ? now : MIN(now + MILLISECOND, agent_link_expiry(&session->link));
        going = catch_up(session, MAX(now, session->drained_until)) && going;
        if (!going || command_queue_earliest_time(target->commands, COMMAND_CATCH_UP) <= session->drained_until)
            hand_over(session);
        if (going) {
            rates_govern(&session->rates, clock_now(), session->paused);
            set_paused(session, target->status.desired == DESIRED_PAUSED);
            want_events(session);
            thread_dump_advance(&session->dump, wants_thread_dump(session), &session->link, &session->decoder,
                                session->ring.control->takes_census);
            agent_link_keep_alive(&session->link, clock_now());
            watch_memory(session);
            throttle_watch_check(&session->throttling, session->recording);
            list_origins(session);
            publish(session);
        }
    }
    end_phase(session, schedule_stop);
    publish(session);
    target->sampling_since = 0;
}

static void await_first_answer(Session *session)
{
    FrameBufferControl *control = session->ring.control;
    for (int64_t deadline = clock_now() + START_TIMEOUT; clock_now() < deadline;) {
        control->reader_woken = 0;
        if (control->applied_generation != 0 || !wait_until(session, MIN(deadline, clock_now() + HEARTBEAT_PERIOD)))
            return;
        agent_link_keep_alive(&session->link, clock_now());
    }
}

static void start_agent(Session *session)
{
    Inspection *inspection = &session->inspection;
    uint64_t memo = session->connection->welcome.memo;
    session->link.configure = (Configure){
        .type = MESSAGE_CONFIGURE,
        .max_stack_bytes = (uint32_t)session->context->settings->max_stack_bytes,
        .memo = inspection->debug_flag ? MEMO_UNFINISHED : memo,
        .layout = layout_for_agent(&inspection->vm->layout),
    };
    session->link.configure.layout.debug_flag = inspection->debug_flag;
    session->link.configure.layout.loaded_classes = inspection->vm->changes.loaded_classes;
    session->link.configure.layout.unloaded_classes = inspection->vm->changes.unloaded_classes;
    session->link.configure.layout.pauses = inspection->vm->pause_counters;
    inspection_locate_unsafe(inspection, &session->link.configure);
    inspection_describe_heap(inspection, &session->link.configure);
    session->drained_until = whole_milliseconds(clock_now());
    schedule_open_window(&session->schedule, session->drained_until);
    want_events(session);
    agent_link_keep_alive(&session->link, clock_now());
    await_first_answer(session);
    session->link.configure.memo = inspection_find_older_code(inspection, memo);
    session->link.unsent = true;
    agent_link_keep_alive(&session->link, clock_now());
    session->ring.control->reader_woken = 0;
    read_control_page(session);
}

static void introduce(Session *session, const Launch *launch)
{
    const Settings *settings = session->context->settings;
    Target *target = session->target;
    g_auto(TargetStatus) status = target_status(target);
    session->recording = status.recording;
    session->progress = status.progress;
    session->progress.virtual_threads = -1;
    session->progress.last_signs = (LastSigns){ 0 };
    memcpy(session->earlier_calls, status.progress.hooked_calls, sizeof session->earlier_calls);
    session->progress.buffer_bytes = (int64_t)session->ring.capacity;
    session->progress.inlining_switched_off = session->inspection.inlining_switched_off;
    if (!session->recording) {
        Resource *resource = identity_describe(settings, &target->process, launch, session->connection,
                                               session->inspection.memory, &session->inspection.vm->layout);
        session->recording =
            recording_create(resource, session->context->plan.chosen, (size_t)settings->history_memory);
        target_set_resource(target, resource, session->recording);
        if (!layout_has_scopes(&session->inspection.vm->layout))
            log_write(
                LOG_WARN,
                "JVM %d: the layout of its compiled methods is unknown, so they have no inlined frames and no lines",
                resource->pid);
    }
    session->link = (AgentLink){ session->connection, target->process.pid };
    session->schedule = (Schedule){ session->context, session->recording, .windows = session->progress.windows,
                                    .last_window_end = session->progress.last_window_end };
    session->decoder = (Decoder){
        .stacks = { session->inspection.walker, session->inspection.vm },
        .layout = &session->inspection.vm->layout,
        .recording = session->recording,
        .counts = &session->progress.counts,
    };
    rates_start(&session->rates, session->context, target->process.pid, session->connection->descriptors[WELCOME_PROC]);
    decoder_start(&session->decoder);
    decoder_forget_survivors(&session->decoder, ~(EventSet)0);
    thread_dump_forget(&session->dump, &session->decoder);
}

static void attend(Session *session)
{
    Target *target = session->target;
    const Connection *connection = session->connection;
    target_set_view(target, jvm_view_create(connection, session->inspection.memory, &session->inspection.vm->layout));
    start_agent(session);
    g_auto(TargetStatus) status = target_status(target);
    g_autoptr(AgentRequests) agent_requests = agent_requests_create(connection);
    g_autoptr(Prober) prober =
        prober_create(session->context->settings, agent_requests, connection, target->process.pid,
                      status.resource->java_version, session->inspection.archiving_flag);
    session->decoder.prober = prober;
    target_set_agent_requests(target, agent_requests, prober);
    publish(session);
    target_set_state(target, TARGET_PROFILING, REFUSAL_NONE, NULL);

    memory_watch_start(&session->memory, session->inspection.vm, &session->link, session->recording);
    throttle_watch_start(&session->throttling, connection->descriptors[WELCOME_PROC],
                         connection->descriptors[WELCOME_ROOT]);
    (*session->context->sessions)++;
    sample(session);
    (*session->context->sessions)--;
    throttle_watch_stop(&session->throttling);
    memory_watch_stop(&session->memory);

    agent_requests_close(agent_requests);
    prober_close(prober);
    target_set_agent_requests(target, NULL, prober);
    if (target->status.desired != DESIRED_STOPPED) /* the last push of metrics still needs them */
        target_set_view(target, NULL);
}

bool session_run(const SessionContext *context, Target *target, const Launch *launch, const Connection *connection,
                 GError **error)
{
    g_autofree Session *session = g_new0(Session, 1);
    *session = (Session){ .context = context, .target = target, .connection = connection };
    g_autoptr(GError) problem = NULL;
    bool opened = inspection_open(&session->inspection, connection, (uint32_t)context->settings->max_depth, error) &&
                  (ring_map(&session->ring, connection->descriptors[WELCOME_FRAME_BUFFER], &problem) ||
                   fail_with_code(error, REFUSAL_ERROR, REFUSAL_NO_RESOURCES, "%s", problem->message));
    if (opened) {
        introduce(session, launch);
        attend(session);
    }
    decoder_finish(&session->decoder);
    endpoint_counts_clear(&session->endpoints);
    ring_unmap(&session->ring);
    inspection_close(&session->inspection);
    return opened;
}
