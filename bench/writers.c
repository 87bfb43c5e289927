/* writers THREADS RECORDS_A_SECOND STACK_BYTES READING_NANOSECONDS: drives the agent's end of a frame buffer of the
 * default size against the sidecar's, and prints how many records were read and dropped. */
#include "agent/core/frame_buffer.h"
#include "agent/core/state.h"
#include "agent/core/system.h"
#include "base/descriptor.h"
#include "session/ring.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

enum { BUFFER_BYTES = 4 << 20, SECONDS = 3, DRAIN_MILLISECONDS = 1000, ARGUMENT_COUNT = 4 };

AgentState agent;
static int64_t threads, rate, stack_bytes, reading_nanoseconds;
static _Atomic int64_t finished;

/* Each writer has its own phase, as the timers of threads do. */
static void *write_records(G_GNUC_UNUSED void *unused)
{
    g_autofree uint8_t *stack = g_malloc0((size_t)stack_bytes);
    int64_t pause = G_USEC_PER_SEC * threads / rate;
    int64_t due = g_get_monotonic_time() + g_random_int_range(0, (int)pause + 1);
    for (int64_t left = SECONDS * rate / threads; left > 0; left--, due += pause) {
        int64_t early = due - g_get_monotonic_time();
        if (early > 0)
            g_usleep((gulong)early);
        SampleRecord *record = frame_buffer_reserve_sigsafe(RECORD_SAMPLE, sizeof *record, (size_t)stack_bytes);
        if (record) {
            memcpy(record + 1, stack, (size_t)stack_bytes);
            frame_buffer_finish_sigsafe(record, CELL_COMMITTED);
        } else {
            frame_buffer_count_drop_sigsafe(SOURCE_CPU, 1, 1);
        }
    }
    finished++;
    return NULL;
}

static bool read_slowly(G_GNUC_UNUSED const Record *record, void *count)
{
    for (uint64_t done = now_sigsafe() + (uint64_t)reading_nanoseconds; now_sigsafe() < done;)
        ;
    ++*(uint64_t *)count;
    return true;
}

int main(int count, char **arguments)
{
    int64_t *values[ARGUMENT_COUNT] = { &threads, &rate, &stack_bytes, &reading_nanoseconds };
    for (int i = 0; i < ARGUMENT_COUNT; i++)
        if (count != ARGUMENT_COUNT + 1 ||
            !g_ascii_string_to_signed(arguments[i + 1], 10, 1, INT32_MAX, values[i], NULL))
            g_error("give the threads, records a second, stack bytes and reading nanoseconds, each above 0");
    auto_fd fd = frame_buffer_create(BUFFER_BYTES);
    Ring ring;
    if (!ring_map(&ring, fd, NULL))
        g_error("cannot make a frame buffer");
    for (int64_t i = 0; i < threads; i++)
        g_thread_unref(g_thread_new("writer", write_records, NULL));
    uint64_t read = 0;
    for (bool last = false; !last;) {
        if (poll(&(struct pollfd){ frame_buffer.wake_fd, POLLIN, 0 }, 1, DRAIN_MILLISECONDS) > 0)
            descriptor_clear_signal(frame_buffer.wake_fd);
        last = finished == threads;
        if (!ring_drain(&ring, read_slowly, &read))
            g_error("the frame buffer is damaged");
    }
    printf("%" PRIu64 " %" PRIu64 "\n", read, (uint64_t)ring.control->sources[SOURCE_CPU].dropped_records);
    return 0;
}
