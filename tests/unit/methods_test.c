/* Methods in a made-up JVM, whose class memory is reused between a sample and its walk. */
#include "base/clock.h"
#include "hotspot/methods.h"
#include "page.h"

#include <stddef.h>

#define ADDRESS(field) (PAGE_ADDRESS + offsetof(Jvm, field))

typedef struct {
    uint16_t length;
    char body[30];
} Symbol;

/* One class with one method. Each structure begins with what leads to the next. */
typedef struct {
    uint64_t unloaded_classes, shared_begin, shared_end;
    uint64_t method;
    struct Constant {
        uint64_t pool;
        uint16_t name;
    } constant;
    struct Pool {
        uint64_t holder;
        int32_t length;
        uint64_t entries[2];
    } pool;
    uint64_t class;
    Symbol class_name, method_name;
} Jvm;

typedef struct {
    union {
        Jvm jvm;
        uint8_t page[PAGE_BYTES];
    };
    Layout layout;
    Memory *memory;
    Unloading unloading;
    Methods *methods;
} Rig;

static void name_class(Rig *rig, const char *name)
{
    Symbol *symbol = &rig->jvm.class_name;
    symbol->length = (uint16_t)g_strlcpy(symbol->body, name, sizeof symbol->body);
}

static void open_methods(Rig *rig)
{
    rig->memory = memory_create(read_page, rig->page);
    rig->unloading = unloading_watch(rig->memory, ADDRESS(unloaded_classes));
    rig->methods = methods_create(rig->memory, &rig->layout, &rig->unloading);
}

static void set_up(Rig *rig, G_GNUC_UNUSED const void *unused)
{
    rig->jvm = (Jvm){ .method = ADDRESS(constant),
                      .constant = { ADDRESS(pool), 1 },
                      .pool = { ADDRESS(class), 2, { 0, ADDRESS(method_name) } },
                      .class = ADDRESS(class_name),
                      .method_name = { 3, "run" } };
    name_class(rig, "First");
    rig->layout = (Layout){ .constant_name = { offsetof(struct Constant, name), 2 },
                            .pool_length = { offsetof(struct Pool, length), 4 },
                            .pool_bytes = offsetof(struct Pool, entries),
                            .symbol_length = { .bytes = 2 },
                            .symbol_body = offsetof(Symbol, body),
                            .shared_begin = ADDRESS(shared_begin),
                            .shared_end = ADDRESS(shared_end) };
    open_methods(rig);
}

static void tear_down(Rig *rig, G_GNUC_UNUSED const void *unused)
{
    methods_destroy(rig->methods);
    memory_destroy(rig->memory);
}

static void start_batch(Rig *rig)
{
    memory_start_epoch(rig->memory);
    unloading_start_batch(&rig->unloading);
    methods_distrust(rig->methods);
}

/* Returns the time of a sample from just before. */
static int64_t unload(Rig *rig, const char *successor)
{
    int64_t before = clock_now();
    rig->jvm.unloaded_classes++;
    name_class(rig, successor);
    g_usleep(1000);
    return before;
}

static const char *name_for_sample(Rig *rig, int64_t time)
{
    rig->unloading.sample_time = time;
    const Method *method = methods_find(rig->methods, ADDRESS(method));
    return method ? method_name(method) : NULL;
}

static void test_a_successor_is_named_only_for_later_samples(Rig *rig, G_GNUC_UNUSED const void *unused)
{
    g_assert_cmpstr(name_for_sample(rig, clock_now()), ==, "First.run");
    int64_t before = unload(rig, "Second");
    start_batch(rig);
    g_assert_null(name_for_sample(rig, before));
    g_assert_cmpstr(name_for_sample(rig, clock_now() + 1), ==, "Second.run");
}

static void test_unloading_in_the_midst_of_a_batch_is_noticed(Rig *rig, G_GNUC_UNUSED const void *unused)
{
    start_batch(rig);
    g_assert_null(name_for_sample(rig, unload(rig, "Second")));
}

static void test_a_known_method_outlives_unloading(Rig *rig, G_GNUC_UNUSED const void *unused)
{
    g_assert_cmpstr(name_for_sample(rig, clock_now()), ==, "First.run");
    int64_t before = unload(rig, "First");
    start_batch(rig);
    g_assert_cmpstr(name_for_sample(rig, before), ==, "First.run");
}

static void test_a_dead_class_that_is_still_readable_does_not_name_its_successor(Rig *rig,
                                                                                 G_GNUC_UNUSED const void *unused)
{
    g_assert_cmpstr(name_for_sample(rig, clock_now()), ==, "First.run");
    int64_t before = unload(rig, "First");
    start_batch(rig);
    g_assert_cmpstr(name_for_sample(rig, before), ==, "First.run");
    name_class(rig, "Second");
    start_batch(rig);
    g_assert_cmpstr(name_for_sample(rig, clock_now()), ==, "Second.run");
}

static void test_the_shared_archive_is_trusted(Rig *rig, G_GNUC_UNUSED const void *unused)
{
    tear_down(rig, NULL);
    rig->jvm.shared_begin = ADDRESS(method);
    rig->jvm.shared_end = ADDRESS(class_name);
    open_methods(rig);
    int64_t before = unload(rig, "First");
    start_batch(rig);
    g_assert_cmpstr(name_for_sample(rig, before), ==, "First.run");
}

int main(int count, char **arguments)
{
    g_test_init(&count, &arguments, NULL);
    g_test_add("/methods/successor", Rig, NULL, set_up, test_a_successor_is_named_only_for_later_samples, tear_down);
    g_test_add("/methods/mid-batch", Rig, NULL, set_up, test_unloading_in_the_midst_of_a_batch_is_noticed, tear_down);
    g_test_add("/methods/known", Rig, NULL, set_up, test_a_known_method_outlives_unloading, tear_down);
    g_test_add("/methods/dead", Rig, NULL, set_up, test_a_dead_class_that_is_still_readable_does_not_name_its_successor,
               tear_down);
    g_test_add("/methods/shared", Rig, NULL, set_up, test_the_shared_archive_is_trusted, tear_down);
    return g_test_run();
}
