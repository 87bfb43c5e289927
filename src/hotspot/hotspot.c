#include "hotspot/hotspot.h"

#include "base/clock.h"
#include "base/error.h"
#include "hotspot/perf_data.h"

enum { COUNTERS_LIMIT = 2 << 20 };

static uint64_t find_counter(Memory *memory, const Layout *layout, const char *name)
{
    uint64_t start = memory_word(memory, layout->perf_memory_start);
    size_t length = MIN(memory_word(memory, layout->perf_memory_end) - start, COUNTERS_LIMIT), bytes;
    g_autofree uint8_t *counters = g_malloc(length);
    const uint8_t *found =
        length && memory_read(memory, start, counters, length) ? perf_data_find(counters, length, name, &bytes) : NULL;
    return found ? start + (uint64_t)(found - counters) : 0;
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
    vm->unloading = unloading_watch(memory, find_counter(memory, layout, "java.cls.unloadedClasses"));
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
    unloading_check(&vm->unloading);
    vm->batch_began_at = clock_now();
}
