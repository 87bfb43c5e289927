/* The weights of a made-up thread's waits, on a simulated clock. */
#include "agent/core/frame_buffer.h"
#include "agent/core/java_threads.h"
#include "agent/core/state.h"
#include "agent/core/system.h"
#include "agent/events/lock.h"

#include <glib.h>

#define SPAN (600 * SECOND)

AgentState agent;
VirtualFields virtual_fields;
FrameBuffer frame_buffer = { .control = &(FrameBufferControl){ 0 } };
static ThreadSlot thread;
static uint64_t simulated_now = SECOND;

uint64_t now_sigsafe(void)
{
    return simulated_now;
}

uint64_t random_next_sigsafe(G_GNUC_UNUSED uint64_t *state)
{
    return g_random_int();
}

uint64_t random_round_sigsafe(G_GNUC_UNUSED uint64_t *state, double value)
{
    return (uint64_t)(value + g_random_double());
}

ThreadSlot *java_threads_own_slot(G_GNUC_UNUSED JNIEnv *jni)
{
    return &thread;
}

/* Weighing needs none of these. */
uintptr_t java_threads_own_address(G_GNUC_UNUSED JNIEnv *jni)
{
    g_assert_not_reached();
}

void java_threads_check_own_name(G_GNUC_UNUSED JNIEnv *jni, G_GNUC_UNUSED ThreadSlot *slot)
{
    g_assert_not_reached();
}

void capture_caller_sigsafe(G_GNUC_UNUSED const ThreadSlot *slot, G_GNUC_UNUSED const SampleFacts *facts)
{
    g_assert_not_reached();
}

void frame_buffer_count_time_sigsafe(G_GNUC_UNUSED Source source, G_GNUC_UNUSED uint64_t since)
{
    g_assert_not_reached();
}

typedef struct {
    double time, count; /* as ratios to the truth */
    int samples;
} Estimate;

static Estimate park_briefly(uint32_t stride, uint8_t idle_parks)
{
    agent.sources = 1U << SOURCE_PARK;
    agent.intervals[SOURCE_PARK] = MILLISECOND;
    agent.wait_stride = stride;
    thread.idle_parks = idle_parks;
    Estimate sum = { 0 };
    double time = 0;
    int count = 0;
    for (uint64_t end = simulated_now + SPAN; simulated_now < end; count++) {
        lock_run_slices(simulated_now);
        uint64_t stamp = lock_stamp_wait(), waited = (uint64_t)g_random_int_range(100, 500) * 1000;
        simulated_now += waited;
        time += (double)waited;
        SampleFacts facts;
        if (stamp && lock_weigh_wait(NULL, SOURCE_PARK, stamp, &facts))
            sum = (Estimate){ sum.time + (double)facts.weight, sum.count + (double)facts.count, sum.samples + 1 };
    }
    return (Estimate){ sum.time / time, sum.count / count, sum.samples };
}

static void test_a_mostly_idle_thread_is_sampled_less_in_a_storm_with_true_totals(void)
{
    Estimate calm = park_briefly(1, UINT8_MAX), storm = park_briefly(4, 0), thinned = park_briefly(4, UINT8_MAX);
    g_assert_cmpfloat_with_epsilon(calm.samples, (double)SPAN / (double)MILLISECOND, 2);
    g_assert_cmpfloat_with_epsilon((double)calm.samples / storm.samples, 4, 0.1);
    g_assert_cmpfloat_with_epsilon((double)storm.samples / thinned.samples, 4, 0.1);
    const Estimate all[] = { calm, storm, thinned };
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++) {
        g_assert_cmpfloat_with_epsilon(all[i].time, 1, 0.02);
        g_assert_cmpfloat_with_epsilon(all[i].count, 1, 0.02);
    }
}

int main(int count, char **arguments)
{
    g_test_init(&count, &arguments, NULL);
    g_random_set_seed(1);
    g_test_add_func("/lock/idle-parks", test_a_mostly_idle_thread_is_sampled_less_in_a_storm_with_true_totals);
    return g_test_run();
}
