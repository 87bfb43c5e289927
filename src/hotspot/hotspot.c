#include "hotspot/hotspot.h"

#include "base/error.h"

Hotspot *hotspot_create(Memory *memory, const Layout *layout, GError **error)
{
    g_autofree Hotspot *vm = g_new0(Hotspot, 1);
    vm->memory = memory;
    vm->layout = *layout;
    uint64_t queue = memory_word(memory, layout->interpreter_code);
    vm->interpreter.begin = memory_word(memory, queue + layout->stub_queue_buffer);
    vm->interpreter.end = memory_relative(memory, vm->interpreter.begin, queue + layout->stub_queue_limit);
    vm->call_stub_return = memory_word(memory, layout->call_stub_return);
    if (!code_heaps_read(&vm->heaps, memory, &vm->layout) || !code_heaps_hold(&vm->heaps, vm->interpreter.begin) ||
        !code_heaps_hold(&vm->heaps, vm->call_stub_return)) {
        fail(error, "its code cache is not where its tables say");
        return NULL;
    }
    vm->methods = methods_create(memory, &vm->layout);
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
}
