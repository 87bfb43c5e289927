#include "session/session.h"

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/error.h"
#include "base/log.h"
#include "session/identity.h"
#include "session/inspection.h"
#include "session/live_heap.h"
#include "session/rates.h"

#include <poll.h>
#include <string.h>

#define DRAIN_PERIOD (100 * MILLISECOND)
/* After a batch with no stack, or over budget: each batch starts with cold caches, and checks all that it uses. */
#define THRIFTY_DRAIN_PERIOD (200 * MILLISECOND)
/* Over budget, a storm of collections must not make up for that with its wake-ups. */
#define THRIFTY_COLLECTION_SPACING SECOND
#define HEARTBEAT_PERIOD (700 * MILLISECOND)
#define JAVA_STACK_TIMEOUT SECOND
#define START_TIMEOUT (2 * SECOND)
#define CENSUS_TIMEOUT (300 * MILLISECOND)
/* Longer than a request waits for the census of its other JVMs. */
#define CENSUS_KEEPING (4 * SECOND)
/* A record from further ahead than this is nonsense, and must not block the ring. */
#define FUTURE_LIMIT SECOND

typedef struct {
    const SessionContext *services;
    Target *target;
    const Connection *connection;
    Recording *recording;
    Inspection inspection;
    Ring ring;
    Decoder decoder;
    Rates rates;
    Configure configure;
    TargetProgress progress;
    EventSet scheduled;
    bool paused, window_open, configure_owed, quiet;
    int64_t phase_end;     /* of the window or of the rest */
    int64_t drained_until; /* all records from before this have been read */
    int64_t batch_end, changed_at, heartbeat_at, record_at, census_asked_at, census_taken_at;
    int64_t peak_in_window, peak_in_last_window;
    uint32_t census_in_hand;
} Session;

static void keep_alive(Session *session, int64_t now)
{
    if ((session->configure_owed || now - session->heartbeat_at >= HEARTBEAT_PERIOD) &&
        connection_configure(session->connection, &session->configure)) {
        session->heartbeat_at = now;
        session->configure_owed = false;
    }
}

static void want_events(Session *session)
{
    const EventPlan *plan = &session->services->plan;
    TargetProgress *progress = &session->progress;
    RequestedRates requested = recording_requested_rates(session->recording, plan->chosen);
    EventSet census = session->target->census_wanted != progress->census ? EVENT_BIT(EVENT_THREADS) : 0;
    EventSet events = session->paused ? 0 : session->scheduled | requested.events | census;
    if (events_hold(session->decoder.wanted ^ events, EVENT_LIVE))
        decoder_forget_live(&session->decoder);
    if (!events_hold(events, EVENT_WALL))
        wall_clock_set_interval(session->decoder.wall, session->drained_until, 0);
    session->decoder.wanted = events;
    progress->answered &= events;
    session->decoder.kernel_frames |= plan->perf_clock || (events & events_where(event_is_perf));

    Configure wanted = session->configure;
    wanted.wait_stride = rates_choose(&session->rates, session->scheduled, &requested, progress->periods);
    wanted.collection_spacing = rates_are_coarse(&session->rates) ? THRIFTY_COLLECTION_SPACING : 0;
    progress->wait_stride = wanted.wait_stride;
    session->decoder.cpu_interval = progress->periods[EVENT_CPU];
    if (events_hold(events, EVENT_WALL))
        wall_clock_set_interval(session->decoder.wall, session->drained_until, progress->periods[EVENT_WALL]);
    event_plan_configure(plan, events, progress->periods, &wanted);
    if (wanted.sources == session->configure.sources && wanted.wait_stride == session->configure.wait_stride &&
        wanted.collection_spacing == session->configure.collection_spacing &&
        memcmp(wanted.intervals, session->configure.intervals, sizeof wanted.intervals) == 0)
        return;
    wanted.generation++;
    session->changed_at = clock_now();
    session->configure = wanted;
    session->configure_owed = true;
}

static bool read_record(const Record *record, void *context)
{
    Session *session = context;
    int64_t time = (int64_t)(record->header.time + (uint64_t)session->connection->clock_offset);
    if (time >= session->batch_end && time - clock_now() < FUTURE_LIMIT)
        return false;
    Event event = decode_record(&session->decoder, record, CLAMP(time, 1, session->batch_end));
    int64_t now = clock_now();
    meter_note_record(&session->rates.meter, event, now - session->record_at);
    session->record_at = now;
    session->quiet = session->quiet && record->header.type != RECORD_SAMPLE;
    keep_alive(session, now);
    return true;
}

static void log_source_problem(Session *session, Source source, uint32_t state)
{
    g_autofree char *problem = source_problem(source, state);
    Event event = event_of_source(source);
    const char *name = source == SOURCE_PERF_CLOCK                   ? "cpu.engine: perf"
                       : events_hold(session->decoder.wanted, event) ? event_types[event].name
                                                                     : NULL;
    if (problem && name)
        log_write(LOG_WARN, "JVM %d: %s is unavailable: %s", session->target->process.pid, name, problem);
}

static void read_control_page(Session *session)
{
    FrameBufferControl *control = session->ring.control;
    TargetProgress *progress = &session->progress;
    if (control->applied_generation == session->configure.generation)
        progress->answered = session->decoder.wanted;
    for (Source source = 0; source < SOURCE_LIMIT; source++) {
        uint32_t state = control->source_states[source];
        if (state != SOURCE_STATE_OFF && state != progress->source_states[source]) {
            progress->source_states[source] = state;
            log_source_problem(session, source, state);
        }
    }
    progress->on = 0;
    for (Event event = 0; event < EVENT_LIMIT; event++)
        if (progress->source_states[event_types[event].source] <= SOURCE_STATE_ON)
            progress->on |= session->decoder.wanted & EVENT_BIT(event);
    uint64_t peak = atomic_exchange(&control->peak_bytes, 0);
    session->peak_in_window = MAX(session->peak_in_window, (int64_t)MIN(peak, session->ring.capacity));
    progress->peak_buffer_bytes = MAX(session->peak_in_window, session->peak_in_last_window);
    progress->untimed_threads = control->untimed_threads;
    meter_read_agent(&session->rates.meter, control, &progress->cost);
}

/* Wall time is handed over when a thread moves on, at each edge of a window or a open, or for a reader. */
static void flush_wall(Session *session, int64_t now, bool at_edge)
{
    if (at_edge)
        wall_clock_flush(session->decoder.wall, now);
    else
        wall_clock_give_up_waiting(session->decoder.wall, now - JAVA_STACK_TIMEOUT);
}

static bool drain(Session *session, int64_t until, bool at_edge)
{
    session->batch_end = until;
    walker_start_batch(session->inspection.walker);
    session->record_at = clock_now();
    session->quiet = true;
    decoder_lost_ticks(&session->decoder, session->ring.control);
    bool intact = ring_drain(&session->ring, read_record, session);
    decoder_drops(&session->decoder, session->ring.control, until - 1);
    flush_wall(session, until, at_edge);
    read_control_page(session);
    double usage = (double)session->peak_in_window / (double)session->ring.capacity;
    recording_advance(session->recording, until,
                      (ActiveRates){ session->progress.on, session->progress.periods, usage });
    session->drained_until = until;
    if (!intact)
        log_write(LOG_ERROR, "JVM %d: its frame buffer is damaged; starting again with a new one",
                  session->target->process.pid);
    return intact;
}

static void snapshot_threads(Session *session)
{
    g_autoptr(SampleSet) threads = wall_clock_snapshot(session->decoder.wall);
    recording_set_snapshot(session->recording, EVENT_THREADS, threads);
}

static void take_census(Session *session, int64_t now)
{
    uint32_t wanted = session->target->census_wanted;
    if (wanted == session->progress.census || session->paused)
        return;
    if (session->census_asked_at == 0 ||
        (session->decoder.census != session->configure.census && now - session->census_asked_at > CENSUS_TIMEOUT)) {
        session->configure.census++;
        session->census_in_hand = wanted;
        session->census_asked_at = now;
        session->configure_owed = true;
    } else if (session->decoder.census == session->configure.census &&
               (!wall_clock_awaits_stacks(session->decoder.wall) || now - session->census_asked_at > CENSUS_TIMEOUT)) {
        snapshot_threads(session);
        session->progress.census = session->census_in_hand;
        session->census_asked_at = 0;
        session->census_taken_at = now;
    }
}

static void close_window(Session *session)
{
    if (events_hold(session->scheduled, EVENT_WALL))
        snapshot_threads(session);
    g_autoptr(Window) window = recording_close_window(session->recording, session->services->history);
    if (clock_now() - session->census_taken_at > CENSUS_KEEPING)
        recording_set_snapshot(session->recording, EVENT_THREADS, NULL);
    session->window_open = false;
    session->scheduled &= events_where(event_is_snapshot);
    if (!window)
        return;
    pusher_add_window(session->services->pusher, window);
    session->progress.windows++;
    session->progress.last_window_end = window->end;
    session->peak_in_last_window = session->peak_in_window;
    session->peak_in_window = 0;
}

static void open_window(Session *session, int64_t start)
{
    const Settings *settings = session->services->settings;
    session->scheduled = event_plan_for_window(&session->services->plan, settings->schedule == SCHEDULE_ROTATE,
                                               (uint64_t)session->progress.windows);
    recording_open_window(session->recording, start, session->scheduled);
    session->window_open = true;
    session->drained_until = start;
    session->phase_end = start + settings->window;
}

static void change_phase(Session *session)
{
    int64_t rest = session->services->settings->rest;
    bool was_open = session->window_open;
    if (was_open)
        close_window(session);
    if (was_open && rest > 0)
        session->phase_end += rest;
    else
        open_window(session, session->phase_end);
}

static void follow_wish(Session *session)
{
    bool pause = session->target->wish == DESIRED_PAUSED;
    if (pause == session->paused)
        return;
    session->paused = pause;
    if (pause) {
        wall_clock_flush(session->decoder.wall, session->drained_until);
        close_window(session);
        recording_stop(session->recording);
        session->phase_end = INT64_MAX;
    } else {
        open_window(session, session->drained_until);
    }
    target_set_state(session->target, pause ? TARGET_PAUSED : TARGET_PROFILING, REFUSAL_NONE, NULL);
}

static void publish(Session *session)
{
    session->progress.cached_methods = (int64_t)methods_count(session->inspection.vm->methods);
    session->progress.cached_code = (int64_t)blobs_count(session->inspection.vm->blobs);
    session->progress.classes_since = session->decoder.live_since;
    session->progress.heap_reports = session->decoder.heap_reports;
    target_set_progress(session->target, &session->progress);
}

/* Returns false once the agent has hung up. */
static bool wait_until(Session *session, int64_t time)
{
    struct pollfd waited[] = {
        { session->connection->socket, POLLIN | POLLRDHUP, 0 },
        { session->connection->descriptors[WELCOME_WAKE], POLLIN, 0 },
        { session->target->wake_fd, POLLIN, 0 },
    };
    poll(waited, G_N_ELEMENTS(waited), clock_milliseconds_until(time));
    for (size_t i = 1; i < G_N_ELEMENTS(waited); i++)
        if (waited[i].revents)
            descriptor_clear_signal(waited[i].fd);
    return waited[0].revents == 0;
}

/* Takes a step at each edge, so that every record lands on its own side of it. */
static bool catch_up(Session *session, int64_t now)
{
    for (bool at_edge = true; at_edge;) {
        int64_t reader_edge = recording_next_reader_edge(session->recording, session->drained_until);
        int64_t edge = MAX(MIN(session->phase_end, reader_edge), session->drained_until);
        at_edge = edge <= now;
        if (!drain(session, MIN(edge, now), at_edge))
            return false;
        if (session->drained_until >= session->phase_end)
            change_phase(session);
        if (at_edge)
            want_events(session);
    }
    return true;
}

static int64_t next_wake(const Session *session)
{
    int64_t period = session->quiet || rates_are_coarse(&session->rates) ? THRIFTY_DRAIN_PERIOD : DRAIN_PERIOD;
    bool answer_due = session->progress.answered != session->decoder.wanted &&
                      session->drained_until - session->changed_at < START_TIMEOUT;
    if (session->census_asked_at || answer_due)
        period = DRAIN_PERIOD / 10;
    else if (session->configure.sources == 0)
        period = HEARTBEAT_PERIOD;
    int64_t reader_edge = recording_next_reader_edge(session->recording, session->drained_until);
    return MIN(MIN(session->phase_end, reader_edge), session->drained_until + period);
}

static void hand_over(Session *session)
{
    wall_clock_flush(session->decoder.wall, session->drained_until);
    target_set_classes(session->target, session->decoder.live);
}

static void sample(Session *session)
{
    for (bool going = true; going;) {
        session->target->sampling_since = clock_now();
        going = wait_until(session, next_wake(session)) && session->target->wish <= DESIRED_PAUSED;
        uint32_t flush = session->target->flush_wanted;
        /* If we fell silent, the agent stopped sampling before we noticed. */
        int64_t now = whole_milliseconds(clock_now()) + (going ? 0 : MILLISECOND);
        int64_t dormant_at = whole_milliseconds(session->heartbeat_at) + OWNER_SILENCE_MS * MILLISECOND;
        if (!going)
            now = MIN(now, dormant_at);
        going = catch_up(session, MAX(now, session->drained_until)) && going;
        if (flush != session->progress.flush || !going)
            hand_over(session);
        session->progress.flush = flush;
        if (going) {
            rates_govern(&session->rates, clock_now(), session->paused);
            follow_wish(session);
            want_events(session);
            take_census(session, now);
            keep_alive(session, clock_now());
        }
        publish(session);
    }
    close_window(session);
    recording_stop(session->recording);
    publish(session);
    session->target->sampling_since = 0;
}

static void start_agent(Session *session)
{
    Inspection *inspection = &session->inspection;
    uint64_t memo = session->connection->welcome.memo;
    session->configure = (Configure){
        .type = MESSAGE_CONFIGURE,
        .max_stack_bytes = (uint32_t)session->services->settings->max_stack_bytes,
        .memo = inspection->debug_flag ? MEMO_UNFINISHED : memo,
        .layout = layout_for_agent(&inspection->vm->layout),
        .state_in_native = (uint32_t)inspection->vm->layout.state_in_native,
    };
    session->configure.layout.debug_flag = inspection->debug_flag;
    inspection_locate_park(inspection, &session->configure);
    open_window(session, whole_milliseconds(clock_now()));
    want_events(session);
    keep_alive(session, clock_now());
    int64_t deadline = clock_now() + START_TIMEOUT;
    while (session->ring.control->applied_generation == 0 && clock_now() < deadline &&
           wait_until(session, clock_now() + MILLISECOND))
        keep_alive(session, clock_now());
    session->configure.memo = inspection_find_older_code(inspection, memo);
    session->configure_owed = true;
    keep_alive(session, clock_now());
    read_control_page(session);
}

static void introduce(Session *session, const Launch *launch)
{
    const Settings *settings = session->services->settings;
    Target *target = session->target;
    g_auto(TargetStatus) status = target_status(target);
    session->recording = status.recording;
    session->progress = status.progress;
    session->progress.buffer_bytes = (int64_t)session->ring.capacity;
    session->progress.inlining_switched_off = session->inspection.inlining_switched_off;
    if (!session->recording) {
        Resource *resource = identity_describe(settings, &target->process, launch, session->connection,
                                               session->inspection.memory, &session->inspection.vm->layout);
        session->recording =
            recording_create(resource, session->services->plan.chosen, (size_t)settings->history_memory);
        target_set_resource(target, resource, session->recording);
        if (!layout_has_scopes(&session->inspection.vm->layout))
            log_write(
                LOG_WARN,
                "JVM %d: the layout of its compiled methods is unknown, so they have no inlined frames and no lines",
                resource->pid);
    }
    session->decoder = (Decoder){
        .walker = session->inspection.walker,
        .layout = &session->inspection.vm->layout,
        .recording = session->recording,
        .counts = &session->progress.counts,
    };
    rates_start(&session->rates, session->services, target->process.pid,
                session->connection->descriptors[WELCOME_PROC]);
    decoder_start(&session->decoder);
    decoder_forget_live(&session->decoder);
}

static void attend(Session *session)
{
    Target *target = session->target;
    const Connection *connection = session->connection;
    target_set_jvm_metrics(target,
                           jvm_metrics_create(connection, session->inspection.memory, &session->inspection.vm->layout));
    start_agent(session);
    g_auto(TargetStatus) status = target_status(target);
    g_autoptr(AgentRequests) agent_requests = agent_requests_create(connection);
    g_autoptr(Prober) prober =
        prober_create(session->services->settings, agent_requests, connection, target->process.pid,
                      status.resource->java_version, session->inspection.archiving_flag);
    session->decoder.prober = prober;
    target_set_agent_requests(target, agent_requests, prober);
    publish(session);
    target_set_state(target, TARGET_PROFILING, REFUSAL_NONE, NULL);

    (*session->services->sessions)++;
    sample(session);
    (*session->services->sessions)--;

    agent_requests_close(agent_requests);
    prober_close(prober);
    target_set_agent_requests(target, NULL, prober);
    if (target->wish != DESIRED_STOPPED) /* the last push of metrics still needs them */
        target_set_jvm_metrics(target, NULL);
}

bool session_run(const SessionContext *services, Target *target, const Launch *launch, const Connection *connection,
                 GError **error)
{
    g_autofree Session *session = g_new0(Session, 1);
    *session = (Session){ .services = services, .target = target, .connection = connection };
    g_autoptr(GError) problem = NULL;
    bool opened = inspection_open(&session->inspection, connection, (uint32_t)services->settings->max_depth, error) &&
                  (ring_map(&session->ring, connection->descriptors[WELCOME_FRAME_BUFFER], &problem) ||
                   fail_with_code(error, REFUSAL_NO_RESOURCES, "%s", problem->message));
    if (opened) {
        introduce(session, launch);
        attend(session);
    }
    decoder_finish(&session->decoder);
    ring_unmap(&session->ring);
    inspection_close(&session->inspection);
    return opened;
}
