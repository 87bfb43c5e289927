#include "agent/core/frame_buffer.h"
#include "agent/core/novelty.h"
#include "agent/core/state.h"
#include "agent/core/system.h"

#include <glib.h>

#define STEP (100 * MILLISECOND)

AgentState agent;
static FrameBufferControl control;
static uint64_t now = SECOND;

static void write_sample(uint32_t shape)
{
    frame_buffer.head += CELL_BYTES;
    novelty_note_sigsafe(shape);
}

static bool step(void)
{
    bool wakes = novelty_take(now += STEP);
    if (wakes)
        control.tail = frame_buffer.head;
    return wakes;
}

static void test_only_an_unread_new_shape_wakes_the_reader(void)
{
    novelty_forget();
    write_sample(1);
    g_assert_true(step());
    write_sample(1);
    g_assert_false(step());
    write_sample(2);
    control.tail = frame_buffer.head;
    g_assert_false(step());
}

static void test_endless_new_shapes_are_read_at_longer_gaps(void)
{
    novelty_forget();
    uint32_t shape = 0, wakes = 0;
    for (uint64_t began = now, woken = now; now - began < 60 * SECOND;) {
        write_sample(shape++);
        if (step()) {
            woken = now;
            wakes += now - began > 30 * SECOND;
        }
        g_assert_cmpuint(now - woken, <=, now - began < 5 * SECOND ? 0 : 3 * STEP);
    }
    g_assert_cmpuint(wakes, ==, 75);
    g_assert_true(novelty_is_constant(now));
    now += 20 * SECOND;
    g_assert_false(novelty_is_constant(now));
    g_assert_true(step());
}

int main(int count, char **arguments)
{
    frame_buffer.control = &control;
    g_test_init(&count, &arguments, NULL);
    g_test_add_func("/novelty/only-an-unread-new-shape-wakes-the-reader",
                    test_only_an_unread_new_shape_wakes_the_reader);
    g_test_add_func("/novelty/endless-new-shapes-are-read-at-longer-gaps",
                    test_endless_new_shapes_are_read_at_longer_gaps);
    return g_test_run();
}
