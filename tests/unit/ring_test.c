/* The agent's writer against the sidecar's reader. */
#include "agent/core/frame_buffer.h"
#include "agent/core/state.h"
#include "base/descriptor.h"
#include "session/ring.h"

#include <string.h>

enum { WRITERS = 4, RECORDS_EACH = 50000 };

typedef struct {
    RecordHeader header;
    uint64_t weight;
} TestRecord;

AgentState agent;
static _Atomic int finished;

static TestRecord *reserve(uint64_t weight)
{
    size_t bytes = weight * 37 % 3000;
    TestRecord *record = frame_buffer_reserve_sigsafe(RECORD_SAMPLE, sizeof *record, bytes);
    if (record) {
        record->weight = weight;
        memset(record + 1, (int)(weight % 256), bytes);
    }
    return record;
}

static void *write_records(G_GNUC_UNUSED void *unused)
{
    for (uint64_t weight = 1; weight <= RECORDS_EACH; weight++) {
        TestRecord *record = reserve(weight);
        if (record) {
            frame_buffer_finish_sigsafe(record, CELL_COMMITTED);
        } else {
            frame_buffer_count_drop_sigsafe(SOURCE_CPU, 1, weight);
            g_thread_yield();
        }
    }
    finished++;
    return NULL;
}

static bool add_weight(const Record *record, void *sum)
{
    TestRecord fixed;
    record_copy_fixed(record, &fixed, sizeof fixed);
    for (uint32_t i = 0; i < record->header.variable_bytes; i += 61)
        g_assert_cmpuint(record->variable[i], ==, fixed.weight % 256);
    *(uint64_t *)sum += fixed.weight;
    return true;
}

static Ring open_ring(void)
{
    auto_fd fd = frame_buffer_create(FRAME_BUFFER_MIN_BYTES);
    Ring ring;
    g_assert_true(ring_map(&ring, fd, NULL));
    return ring;
}

static void close_ring(Ring *ring)
{
    ring_unmap(ring);
    frame_buffer_destroy();
}

static void test_racing_writers_lose_no_weight(void)
{
    Ring ring = open_ring();
    GThread *writers[WRITERS];
    for (int i = 0; i < WRITERS; i++)
        writers[i] = g_thread_new("writer", write_records, NULL);
    uint64_t read = 0;
    for (bool last = false; !last; g_thread_yield()) {
        last = finished == WRITERS;
        g_assert_true(ring_drain(&ring, add_weight, &read));
    }
    for (int i = 0; i < WRITERS; i++)
        g_thread_join(writers[i]);
    g_assert_cmpuint(read, >, 0);
    g_assert_cmpuint(read + ring.control->sources[SOURCE_CPU].dropped_weight, ==,
                     WRITERS * (RECORDS_EACH + 1ULL) * RECORDS_EACH / 2);
    close_ring(&ring);
}

static void test_reader_passes_an_unfinished_record_and_comes_back(void)
{
    Ring ring = open_ring();
    TestRecord *slow = reserve(1);
    frame_buffer_finish_sigsafe(reserve(10), CELL_COMMITTED);
    uint64_t read = 0;
    g_assert_true(ring_drain(&ring, add_weight, &read) && read == 10 && ring.tail == 0);
    frame_buffer_finish_sigsafe(slow, CELL_COMMITTED);
    g_assert_true(ring_drain(&ring, add_weight, &read) && read == 11 && ring.tail == frame_buffer.head);
    ring.cells[ring.tail] = 0;
    g_assert_false(ring_drain(&ring, add_weight, &read));
    close_ring(&ring);
}

int main(int count, char **arguments)
{
    g_test_init(&count, &arguments, NULL);
    g_test_add_func("/ring/racing-writers-lose-no-weight", test_racing_writers_lose_no_weight);
    g_test_add_func("/ring/reader-passes-an-unfinished-record", test_reader_passes_an_unfinished_record_and_comes_back);
    return g_test_run();
}
