/* Hours of history on disk, on a simulated clock. */
#include "base/clock.h"
#include "store/cutting.h"
#include "store/disk_history.h"
#include "store/recording.h"
#include "store/selection.h"

#include <glib/gstdio.h>

#define WINDOW (10 * SECOND)

enum {
    DEEPEST = 400,
    DEPTH = 8,
    NAMES = 50,
    SAMPLES = 100,
    MEMORY = 2 << 20,
    LARGE_DISK = 64 << 20,
    SMALL_DISK = 1 << 20
};

static int64_t start_time; /* at the same place in the disk's spans each time, which go by the wall clock */

typedef struct {
    char *directory;
    int64_t limit, now;
    DiskHistory *disk;
    Resource *resource;
    Recording *recording;
    History *history;
    GRand *random;
    int depth;
} World;

static World create_world(int64_t limit)
{
    World world = { g_dir_make_tmp("history-XXXXXX", NULL),
                    limit,
                    start_time,
                    .resource = resource_create(),
                    .history = history_create(6 * HOUR, MEMORY),
                    g_rand_new_with_seed(1),
                    DEPTH };
    world.resource->id = g_strdup("1-a");
    world.resource->name = g_strdup("App");
    world.resource->service_name = g_strdup("app");
    world.recording = recording_create(world.resource, 0, 16 << 20);
    world.disk = disk_history_open(world.directory, limit, NULL);
    return world;
}

/* Closing waits for the writer. */
static void reopen(World *world)
{
    g_assert_true(disk_history_close(world->disk, clock_now() + HOUR));
    world->disk = disk_history_open(world->directory, world->limit, NULL);
}

static void restart(World *world)
{
    reopen(world);
    history_destroy(world->history);
    world->history = history_create(6 * HOUR, MEMORY);
}

static void destroy_world(World *world)
{
    g_assert_true(disk_history_close(world->disk, clock_now() + HOUR));
    g_autoptr(GDir) listing = g_dir_open(world->directory, 0, NULL);
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(world->directory, name, NULL);
        g_unlink(path);
    }
    g_rmdir(world->directory);
    g_free(world->directory);
    history_destroy(world->history);
    recording_destroy(world->recording);
    resource_release(world->resource);
    g_rand_free(world->random);
}

static StackId random_stack(World *world)
{
    Frame *frames[DEEPEST];
    for (int i = 0; i < world->depth; i++) {
        g_autofree char *name = g_strdup_printf("method%d", g_rand_int_range(world->random, 0, NAMES));
        frames[i] = frame_intern(name, "", 1, FRAME_COMPILED);
    }
    StackId stack = stack_intern(frames, (size_t)world->depth);
    for (int i = 0; i < world->depth; i++)
        frame_release(frames[i]);
    return stack;
}

/* A CPU is busy all the time. */
static void run_for(World *world, int64_t duration, bool reaches_disk)
{
    for (int64_t end = world->now + duration; world->now < end;) {
        recording_open_window(world->recording, world->now, EVENT_BIT(EVENT_CPU));
        for (int64_t time = world->now; time < world->now + WINDOW; time += WINDOW / SAMPLES) {
            Sample sample = { random_stack(world), NO_LABELS, EVENT_CPU, 1, WINDOW / SAMPLES, 1 };
            recording_add(world->recording, time, time, &sample, NULL);
            stack_release(sample.stack);
        }
        world->now += WINDOW;
        recording_advance(world->recording, world->now,
                          (ActiveRates){ EVENT_BIT(EVENT_CPU), (int64_t[EVENT_LIMIT]){ WINDOW / SAMPLES } });
        g_autoptr(Window) window = recording_close_window(world->recording, world->history);
        if (reaches_disk)
            disk_writer_add(world->disk->writer, window);
        history_trim(world->history, world->now);
        if ((world->now - start_time) % (20 * MINUTE) == 0) /* before the writer's queue is full */
            reopen(world);
    }
    reopen(world);
}

typedef struct {
    int64_t weight, start, end;
    uint64_t stacks; /* a hash of them all, in any order */
    guint windows;
    size_t stack_bytes; /* of the process, while it was held */
} Answer;

static Answer ask(const World *world, int64_t from, int64_t to, size_t allowed_bytes)
{
    Selection selection = { from, to, .allowed_bytes = allowed_bytes };
    g_autoptr(GPtrArray) in_memory = history_select(world->history, INT64_MIN, INT64_MAX);
    g_autoptr(GPtrArray) windows = selection_read(&selection, world->disk->database, in_memory);
    g_assert_null(selection.problem);
    Answer answer = { .start = INT64_MAX, .windows = windows->len, stacks_memory() };
    for (guint w = 0; w < windows->len; w++) {
        g_autoptr(Window) part = window_cut(windows->pdata[w], from, to);
        g_assert_cmpint(part->start, >=, answer.end);
        answer.start = MIN(answer.start, part->start);
        answer.end = part->end;
        for (size_t i = 0; i < part->samples->length; i++) {
            uint64_t hash = (uint64_t)part->samples->samples[i].weight;
            for (StackId stack = part->samples->samples[i].stack; stack != NO_STACK; stack = stack_caller(stack))
                hash = hash * 31 + g_str_hash(stack_leaf(stack)->name);
            answer.stacks += hash;
            answer.weight += part->samples->samples[i].weight;
        }
    }
    return answer;
}

static void assert_exact(const World *world, int64_t from, int64_t to, size_t allowed_bytes)
{
    Answer answer = ask(world, from, to, allowed_bytes);
    g_assert_cmpint(answer.weight, ==, to - from);
    g_assert_cmpint(answer.start, ==, from);
    g_assert_cmpint(answer.end, ==, to);
}

static void test_five_seconds_are_the_same_an_hour_later_and_after_a_restart(void)
{
    World world = create_world(LARGE_DISK);
    run_for(&world, 2 * WINDOW, true);
    int64_t from = start_time + 7 * SECOND, to = from + 5 * SECOND;
    Answer first = ask(&world, from, to, LARGE_DISK);
    g_assert_cmpint(first.weight, ==, 5 * SECOND);
    run_for(&world, HOUR, true);
    g_assert_cmpuint(ask(&world, from, to, LARGE_DISK).stacks, ==, first.stacks);
    assert_exact(&world, from, world.now - SECOND, LARGE_DISK);
    restart(&world);
    g_assert_cmpuint(ask(&world, from, to, LARGE_DISK).stacks, ==, first.stacks);
    assert_exact(&world, from, world.now - SECOND, LARGE_DISK);
    assert_exact(&world, from, from + 5 * MINUTE, 0);
    g_assert_cmpuint(ask(&world, from, from + 5 * MINUTE, 0).windows, ==, 3);
    g_assert_cmpuint(ask(&world, INT64_MIN, INT64_MAX, LARGE_DISK).windows, <, 70);
    destroy_world(&world);
}

static void test_a_full_disk_keeps_older_time_merged(void)
{
    World world = create_world(SMALL_DISK);
    run_for(&world, HOUR, true);
    restart(&world);
    g_autofree char *path = g_build_filename(world.directory, DATABASE_FILE, NULL);
    GStatBuf file;
    g_assert_cmpint(g_stat(path, &file), ==, 0);
    g_assert_cmpint(file.st_size, <=, SMALL_DISK);
    Answer all = ask(&world, INT64_MIN, INT64_MAX, LARGE_DISK);
    g_assert_cmpint(all.weight, ==, all.end - all.start);
    g_assert_cmpint(all.end, ==, world.now);
    assert_exact(&world, world.now - 5 * MINUTE - SECOND, world.now - SECOND, LARGE_DISK);
    Answer old = ask(&world, all.start + SECOND, all.start + 2 * SECOND, LARGE_DISK);
    g_assert_cmpint(old.weight, ==, old.end - old.start);
    g_assert_cmpint(old.weight, >, WINDOW);
    destroy_world(&world);
}

static void test_a_long_range_takes_the_disks_stacks_where_memory_has_thinned_its_own(void)
{
    World world = create_world(LARGE_DISK);
    run_for(&world, HOUR + 10 * MINUTE, true);
    int64_t from = start_time + 7 * MINUTE - 5 * SECOND, to = from + HOUR;
    uint64_t with_memory = ask(&world, from, to, LARGE_DISK).stacks;
    restart(&world);
    g_assert_cmpuint(ask(&world, from, to, LARGE_DISK).stacks, ==, with_memory);
    destroy_world(&world);
}

static void test_deep_stacks_that_are_all_unlike_take_bounded_memory(void)
{
    World world = create_world(LARGE_DISK);
    world.depth = DEEPEST;
    run_for(&world, 3 * MINUTE, true);
    restart(&world);
    Answer answer = ask(&world, start_time + SECOND, world.now, 4 * MEMORY);
    g_assert_cmpint(answer.weight, ==, 3 * MINUTE - SECOND);
    g_assert_cmpuint(answer.stack_bytes, <, 5 * MEMORY);
    destroy_world(&world);
}

static void test_memory_fills_in_what_the_disk_missed(void)
{
    World world = create_world(LARGE_DISK);
    run_for(&world, 15 * MINUTE, true);
    run_for(&world, MINUTE, false);
    run_for(&world, 15 * MINUTE, true);
    g_assert_cmpint(ask(&world, INT64_MIN, INT64_MAX, LARGE_DISK).weight, ==, 31 * MINUTE);
    restart(&world);
    g_assert_cmpint(ask(&world, INT64_MIN, INT64_MAX, LARGE_DISK).weight, ==, 30 * MINUTE);
    destroy_world(&world);
}

int main(int count, char **arguments)
{
    g_test_init(&count, &arguments, NULL);
    start_time =
        whole_milliseconds(clock_from_unix((clock_to_unix(1000 * HOUR) / HOUR * HOUR) + 3 * MINUTE + 5 * SECOND));
    g_test_add_func("/disk/five-seconds", test_five_seconds_are_the_same_an_hour_later_and_after_a_restart);
    g_test_add_func("/disk/full", test_a_full_disk_keeps_older_time_merged);
    g_test_add_func("/disk/long", test_a_long_range_takes_the_disks_stacks_where_memory_has_thinned_its_own);
    g_test_add_func("/disk/deep", test_deep_stacks_that_are_all_unlike_take_bounded_memory);
    g_test_add_func("/disk/gaps", test_memory_fills_in_what_the_disk_missed);
    return g_test_run();
}
