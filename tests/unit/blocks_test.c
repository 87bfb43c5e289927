#include "agent/core/frame_buffer.h"
#include "agent/native/blocks.h"

#include <glib.h>

enum { KEPT = 1500, SAMPLED_ONE_IN = 10, LARGEST_STRIDE = 1024 * SMALLEST_PAGE };

AgentState agent;

static void capture_nothing(const SampleFacts *facts, void *context)
{
    (void)facts;
    (void)context;
}

/* An allocator lays blocks of one size out at even steps. */
static void test_evenly_spaced_blocks_are_all_kept(void)
{
    static Blocks blocks = { .mutex = PTHREAD_MUTEX_INITIALIZER };
    static FrameBufferControl control;
    frame_buffer.control = &control;
    frame_buffer.capacity = 4 << 20;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (uintptr_t stride = SMALLEST_PAGE; stride <= LARGEST_STRIDE; stride += SMALLEST_PAGE) {
        blocks_switch(&blocks, SOURCE_NATIVEMEM, true);
        uintptr_t address = 0x7f0000000000;
        for (int i = 0; i < KEPT; i++) {
            address += stride * (uintptr_t)g_rand_int_range(random, 1, 2 * SAMPLED_ONE_IN);
            blocks_sample(&blocks, address, stride, capture_nothing, NULL);
        }
        g_assert_cmpuint(blocks.count, >=, KEPT - KEPT / 500);
        blocks_switch(&blocks, SOURCE_NATIVEMEM, false);
    }
}

int main(int count, char **arguments)
{
    g_test_init(&count, &arguments, NULL);
    g_test_add_func("/blocks/evenly-spaced-blocks-are-all-kept", test_evenly_spaced_blocks_are_all_kept);
    return g_test_run();
}
