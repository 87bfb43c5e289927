#include "agent/ownership.h"

#include "agent/core/counters.h"
#include "agent/core/frame_buffer.h"
#include "agent/core/libjvm.h"
#include "agent/core/novelty.h"
#include "agent/core/renames.h"
#include "agent/core/state.h"
#include "agent/core/system.h"
#include "agent/core/virtual_thread.h"
#include "agent/events/cpu.h"
#include "agent/events/pauses.h"
#include "agent/events/wall.h"
#include "agent/jvm_life.h"
#include "agent/jvm_worker.h"
#include "agent/requests/requests.h"
#include "agent/source_table.h"
#include "agent/spans/slow_spans.h"
#include "agent/spans/span_calls.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MAINTENANCE_PERIOD (100 * MILLISECOND)
#define FINEST_TIME_INTERVAL (MILLISECOND / 10)

static enum { DORMANT, CLAIMED, SAMPLING, ENDING } phase;
static uint64_t memo, maintain_at, counted_cpu;
static uint32_t thread_dump_done;
static uint64_t tick_interval; /* 0 while there are no ticks */

static void release_resources(void)
{
    renames_give_up();
    sources_finish_records(true);
    threads_destroy();
    if (agent.memory_fd >= 0)
        close(agent.memory_fd);
    agent.memory_fd = -1;
    frame_buffer_destroy(); /* last, since others take its absence to mean that all is given back */
    phase = DORMANT;
}

static void copy_variable(char *to, size_t room, const char *name)
{
    const char *value = getenv(name);
    if (value && (size_t)snprintf(to, room, "%s", value) >= room)
        to[0] = '\0';
}

static ClaimResult open_resources(const Claim *claim, int descriptors[WELCOME_DESCRIPTORS])
{
    agent.memory_fd = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
    if (agent.memory_fd < 0)
        return errno == EMFILE || errno == ENFILE ? CLAIM_NO_RESOURCES : CLAIM_NO_MEMORY_ACCESS;
    descriptors[WELCOME_FRAME_BUFFER] = frame_buffer_create(claim->frame_buffer_bytes);
    if (descriptors[WELCOME_FRAME_BUFFER] < 0 || !threads_create(sources_thread_added, sources_thread_removed))
        return CLAIM_NO_RESOURCES;
    descriptors[WELCOME_WAKE] = fcntl(frame_buffer.wake_fd, F_DUPFD_CLOEXEC, 0);
    descriptors[WELCOME_MEMORY] = fcntl(agent.memory_fd, F_DUPFD_CLOEXEC, 0);
    descriptors[WELCOME_MAPS] = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    descriptors[WELCOME_PROC] = open("/proc/self", O_PATH | O_DIRECTORY | O_CLOEXEC);
    descriptors[WELCOME_ROOT] = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    descriptors[WELCOME_PAGEMAP] = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    if (descriptors[WELCOME_PAGEMAP] < 0)
        descriptors[WELCOME_PAGEMAP] = open("/", O_PATH | O_CLOEXEC);
    for (int i = 0; i < WELCOME_DESCRIPTORS; i++)
        if (descriptors[i] < 0)
            return CLAIM_NO_RESOURCES;
    return CLAIM_GRANTED;
}

ClaimResult ownership_begin(const Claim *claim, Welcome *welcome, int descriptors[WELCOME_DESCRIPTORS])
{
    if (phase != DORMANT || !jvm_is_ready())
        return CLAIM_TRY_AGAIN;
    ClaimResult result = open_resources(claim, descriptors);
    if (result != CLAIM_GRANTED) {
        welcome->error_number = (uint32_t)errno;
        release_resources();
        return result;
    }
    libjvm_describe_tables(&welcome->tables);
    copy_variable(welcome->otel_service_name, sizeof welcome->otel_service_name, "OTEL_SERVICE_NAME");
    copy_variable(welcome->otel_resource_attributes, sizeof welcome->otel_resource_attributes,
                  "OTEL_RESOURCE_ATTRIBUTES");
    welcome->memo = memo;
    welcome->totals = (uintptr_t)&agent_totals;
    welcome->prepared_for_probes = agent.prepared_for_probes;
    welcome->now = now_sigsafe();
    agent.thread_dump = thread_dump_done = 0;
    novelty_forget();
    phase = CLAIMED;
    return CLAIM_GRANTED;
}

static void take_settings(const Configure *wanted)
{
    uint64_t now = now_sigsafe();
    uint32_t sources = 0;
    for (Source source = 0; source < SOURCE_LIMIT; source++) {
        bool is_of_time = source == SOURCE_CPU || source == SOURCE_WALL || source == SOURCE_SPANS;
        uint64_t finest = is_of_time ? FINEST_TIME_INTERVAL : 1;
        const SourceSettings *settings = &wanted->sources[source];
        agent.intervals[source] = settings->interval > finest ? settings->interval : finest;
        sources |= (uint32_t)(settings->on != 0) << source;
        if (!source_wanted(source))
            agent.started_at[source] = now;
    }
    agent.max_stack_bytes = (uint32_t)smaller(wanted->max_stack_bytes, frame_buffer.capacity / 4) & ~7U;
    agent.wait_stride = wanted->wait_stride;
    agent.collection_spacing = wanted->collection_spacing;
    agent.slow_span = wanted->slow_span;
    agent.wall_stride = wanted->wall_stride ? (uint32_t)smaller(wanted->wall_stride, THREAD_SLOT_LIMIT) : 1;
    agent.sources = sources;
}

/* The first Configure starts everything. The threads come first, so that each is known with the
 * allocation interval that it has been using. */
static bool start_sampling(const Configure *wanted)
{
    const JvmLayout *layout = &wanted->layout;
    agent.layout = *layout;
    agent.hears_thread_ends = true;
    agent.spares_virtual_threads = virtual_fields.are_proven = false;
    if (layout->debug_flag && libjvm_contains(layout->debug_flag))
        *(volatile bool *)layout->debug_flag = true;
    threads_refresh();
    counter_check(&agent.layout.loaded_classes, sizeof(uint64_t));
    counter_check(&agent.layout.unloaded_classes, sizeof(uint64_t));
    pauses_start();
    agent.open = true;
    phase = SAMPLING;
    return jvm_worker_start();
}

bool ownership_configure(const Configure *wanted)
{
    memo = wanted->memo;
    if (atomic_exchange(&agent.thread_dump, wanted->thread_dump) != wanted->thread_dump)
        state_wake_worker_sigsafe();
    if (phase == SAMPLING && wanted->generation == agent.generation)
        return true;
    take_settings(wanted);
    cpu_configure(wanted);
    agent.generation = wanted->generation;
    if (phase == CLAIMED)
        return start_sampling(wanted);
    state_wake_worker_sigsafe();
    return true;
}

void ownership_end(void)
{
    agent.sources = 0;
    threads_stop_hearing_ends(); /* the worker may still be looking at a thread */
    agent.open = false;
    cpu_stop();
    span_calls_stop();
    frame_buffer.control->endpoints = 0;
    requests_stop();
    state_wake_worker_sigsafe();
    tick_interval = 0;
    phase = ENDING;
}

static uint64_t run_sampling(uint64_t now)
{
    /* Waking up is most of what an idle agent costs, so maintenance goes along with a tick if it can. */
    if (now + MAINTENANCE_PERIOD / 2 >= maintain_at) {
        threads_refresh();
        if (agent.threads_have_changed)
            state_wake_worker_sigsafe();
        renames_give_up();
        sources_finish_records(false);
        cpu_maintain();
        jvm_announce_unloading();
        pauses_poll(now);
        if (novelty_take(now))
            frame_buffer_wake_reader_sigsafe();
        frame_buffer_count_own_thread(SOURCE_UPKEEP, &counted_cpu);
        maintain_at = now + MAINTENANCE_PERIOD;
    }
    if (!state_knows_threads())
        return maintain_at;
    if (agent.thread_dump != thread_dump_done)
        wall_thread_dump(thread_dump_done = agent.thread_dump);
    uint64_t wanted_interval = source_wanted(SOURCE_WALL) ? agent.intervals[SOURCE_WALL] : 0;
    if (wanted_interval && wanted_interval != tick_interval)
        wall_start(now, tick_interval == 0);
    tick_interval = wanted_interval;
    if (!tick_interval)
        return maintain_at;
    if (now >= wall_next_tick()) {
        wall_tick(now);
        frame_buffer_count_own_thread(SOURCE_WALL, &counted_cpu);
    }
    if (slow_spans_look(now_sigsafe()))
        frame_buffer_count_own_thread(SOURCE_SPANS, &counted_cpu);
    return smaller(maintain_at + MAINTENANCE_PERIOD, smaller(wall_next_tick(), slow_spans_next_look()));
}

uint64_t ownership_run(uint64_t now)
{
    if (phase == SAMPLING)
        return run_sampling(now);
    if (phase == ENDING && jvm_worker_reap())
        release_resources();
    return UINT64_MAX;
}
