#include "hotspot/hotspot.h"

#include "base/clock.h"
#include "base/error.h"
#include "hotspot/perf_data.h"

enum { COUNTERS_LIMIT = 2 << 20 };

typedef struct {
    uint64_t address;
    GBytes *copy;
} Counters;

static uint64_t find_counter(Counters counters, const char *name)
{
    size_t length, bytes;
    const uint8_t *data = g_bytes_get_data(counters.copy, &length), *found = perf_data_find(data, length, name, &bytes);
    return found ? counters.address + (uint64_t)(found - data) : 0;
}

static uint64_t find_collector_counter(Counters counters, int collector, const char *name)
{
    g_autofree char *whole = g_strdup_printf("sun.gc.collector.%d.%s", collector, name);
    return find_counter(counters, whole);
}

static void find_pause_counters(Hotspot *vm, Counters counters)
{
    if (memory_word(vm->memory, find_counter(counters, "sun.os.hrt.frequency")) != SECOND)
        return;
    PauseCounters *own = &vm->pause_counters;
    for (int i = 0; i < COLLECTOR_LIMIT; i++) {
        own->collections[i] = find_collector_counter(counters, i, "invocations");
        own->collection_time[i] = find_collector_counter(counters, i, "time");
        vm->collector_names[i] = find_collector_counter(counters, i, "name");
    }
    own->cause = find_counter(counters, "sun.gc.cause");
    own->last_cause = find_counter(counters, "sun.gc.lastCause");
    own->safepoints = find_counter(counters, "sun.rt.safepoints");
    own->safepoint_time = find_counter(counters, "sun.rt.safepointTime");
    own->stopping_time = find_counter(counters, "sun.rt.safepointSyncTime");
    own->tlab_fills = find_counter(counters, "sun.gc.tlab.fills");
}

static Changes find_counters(Hotspot *vm)
{
    uint64_t start = memory_word(vm->memory, vm->layout.perf_memory_start);
    size_t length = MIN(memory_word(vm->memory, vm->layout.perf_memory_end) - start, COUNTERS_LIMIT);
    uint8_t *data = g_malloc(length);
    g_autoptr(GBytes) copy =
        g_bytes_new_take(data, length && memory_read(vm->memory, start, data, length) ? length : 0);
    Counters counters = { start, copy };
    vm->metaspace_counter = find_counter(counters, "sun.gc.metaspace.capacity");
    find_pause_counters(vm, counters);
    return (Changes){ &vm->heaps, find_counter(counters, "sun.ci.totalCompiles"),
                      find_counter(counters, "java.cls.loadedClasses"),
                      find_counter(counters, "java.cls.unloadedClasses") };
}

Hotspot *hotspot_create(Memory *memory, const Layout *layout, GError **error)
{
    g_autofree Hotspot *vm = g_new0(Hotspot, 1);
    vm->memory = memory;
    vm->layout = *layout;
    uint64_t queue = memory_word(memory, layout->interpreter_code);
    vm->interpreter.begin = memory_word(memory, queue + layout->stub_queue_buffer);
    vm->interpreter.end = vm->interpreter.begin + field_value(memory, queue, layout->stub_queue_limit);
    vm->call_stub_return = memory_word(memory, layout->call_stub_return);
    if (!code_heaps_read(&vm->heaps, memory, &vm->layout) || !code_heaps_hold(&vm->heaps, vm->interpreter.begin) ||
        !code_heaps_hold(&vm->heaps, vm->call_stub_return)) {
        fail(error, "its code cache is not where its tables say");
        return NULL;
    }
    vm->changes = find_counters(vm);
    vm->unloading = unloading_watch(memory, vm->changes.unloaded_classes);
    vm->methods = methods_create(memory, &vm->layout, &vm->unloading);
    vm->blobs = blobs_create(&vm->heaps);
    vm->stubs = stubs_create(&vm->heaps);
    return g_steal_pointer(&vm);
}

void hotspot_destroy(Hotspot *vm)
{
    if (!vm)
        return;
    stubs_destroy(vm->stubs);
    blobs_destroy(vm->blobs);
    methods_destroy(vm->methods);
    g_free(vm);
}

void hotspot_start_batch(Hotspot *vm)
{
    blobs_trim(vm->blobs);
    methods_trim(vm->methods);
    memory_start_epoch(vm->memory);
    unloading_start_batch(&vm->unloading);
    vm->batch_began_at = clock_now();
    vm->code_changes_fast = vm->changes_are_known = false;
}

void hotspot_start_sample(Hotspot *vm, int64_t time)
{
    vm->unloading.sample_time = time;
    if (vm->changes_are_known)
        return;
    vm->changes_are_known = true;
    vm->code_changes_fast = changes_come_fast(&vm->changes, vm->batch_began_at);
    if (changes_in_code(&vm->changes, vm->batch_began_at))
        blobs_distrust(vm->blobs);
    if (changes_in_classes(&vm->changes, vm->batch_began_at))
        methods_distrust(vm->methods);
}
