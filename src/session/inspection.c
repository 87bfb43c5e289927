#include "session/inspection.h"

#include "attach/refusal.h"
#include "base/error.h"
#include "hotspot/objects.h"
#include "hotspot/vm_facts.h"

enum { FUNCTION_LIMIT = 128 };

bool inspection_open(Inspection *inspection, const Connection *connection, uint32_t max_depth, GError **error)
{
    const int *descriptors = connection->descriptors;
    *inspection = (Inspection){ .memory = memory_create_for_descriptor(descriptors[WELCOME_MEMORY]) };
    Layout layout;
    g_autoptr(GError) problem = NULL;
    if (!layout_read(&layout, inspection->memory, &connection->welcome.tables, &problem) ||
        !(inspection->vm = hotspot_create(inspection->memory, &layout, &problem)))
        return fail_with_code(error, REFUSAL_ERROR,
                              memory_is_gone(inspection->memory) ? REFUSAL_NOT_READY : REFUSAL_UNKNOWN_LAYOUT,
                              "%s; Sidelight knows HotSpot in JDK 8, 11, 17, 21, 25, 26 and 27", problem->message);
    inspection->walker = walker_create(inspection->vm, descriptors[WELCOME_MAPS], descriptors[WELCOME_ROOT], max_depth);
    BooleanFlag flag = vm_flag(inspection->memory, &layout, "DebugNonSafepoints");
    inspection->debug_flag = flag.is_default && !flag.value ? flag.address : 0;
    inspection->switched_on_late = flag.is_default && flag.value;
    inspection->inlining_switched_off = !flag.value && !inspection->debug_flag;
    inspection->archiving_flag = vm_archiving_flag(inspection->memory, &layout);
    return true;
}

void inspection_close(Inspection *inspection)
{
    walker_destroy(inspection->walker);
    hotspot_destroy(inspection->vm);
    memory_destroy(inspection->memory);
}

void inspection_locate_unsafe(const Inspection *inspection, Configure *configure)
{
    static const char *const names[UNSAFE_METHODS] = UNSAFE_METHOD_NAMES;
    for (UnsafeMethod method = 0; method < UNSAFE_METHODS; method++) {
        MethodPlace place = methods_locate(inspection->vm->methods, "jdk/internal/misc/Unsafe", names[method]);
        configure->layout.unsafe_methods = MAX(configure->layout.unsafe_methods, place.methods);
        configure->layout.unsafe_offsets[method] = place.methods ? place.offset : ABSENT;
    }
}

/* Returns FUNCTION_LIMIT unless just one has such a name. */
static uint32_t find_virtual_function(const Inspection *inspection, uint64_t table, const char *suffix)
{
    uint32_t found = FUNCTION_LIMIT, count = 0;
    /* The next table begins with a zero. */
    for (uint32_t i = 0; i < FUNCTION_LIMIT && memory_word(inspection->memory, table + i * sizeof table); i++) {
        const char *name =
            walker_function_at(inspection->walker, memory_word(inspection->memory, table + i * sizeof table));
        found = name && g_str_has_suffix(name, suffix) && ++count ? i : found;
    }
    return count == 1 ? found : FUNCTION_LIMIT;
}

/* It takes the symbols of the JVM's library, so it is done only where JVMTI's sampler may not do: where there is none,
 * which is where the code cache is in one piece, and where virtual threads cannot leave a monitor. */
static AllocatorLayout describe_allocator(const Inspection *inspection)
{
    const Layout *layout = &inspection->vm->layout;
    uint64_t buffer = layout->thread_buffer, heap = memory_word(inspection->memory, layout->collector);
    uint64_t all = buffer | layout->buffer_start | layout->buffer_top | layout->buffer_end |
                   layout->buffer_usual_words | layout->thread_allocated_bytes;
    if ((present(layout->code_heaps) && !layout_pins_by_monitors(layout)) || all >= LARGEST_THREAD_OFFSET)
        return (AllocatorLayout){ 0 };
    uint64_t table = memory_word(inspection->memory, heap);
    AllocatorLayout allocator = { heap,
                                  find_virtual_function(inspection, table, "Heap::allocate_new_tlab"),
                                  find_virtual_function(inspection, table, "Heap::mem_allocate"),
                                  present(layout->code_heaps),
                                  (uint32_t)layout->thread_allocated_bytes,
                                  (uint32_t)(buffer + layout->buffer_start),
                                  (uint32_t)(buffer + layout->buffer_top),
                                  (uint32_t)(buffer + layout->buffer_end),
                                  (uint32_t)(buffer + layout->buffer_usual_words) };
    return MAX(allocator.new_buffer, allocator.outside) < FUNCTION_LIMIT ? allocator : (AllocatorLayout){ 0 };
}

void inspection_describe_heap(const Inspection *inspection, Configure *configure)
{
    configure->layout.heap = objects_heap_layout(inspection->vm);
    configure->layout.monitor.frozen_count = objects_frozen_lock_count(inspection->vm);
    configure->layout.allocator = describe_allocator(inspection);
}

/* A memo is the last older compile id plus one. */
uint64_t inspection_find_older_code(Inspection *inspection, uint64_t memo)
{
    Hotspot *vm = inspection->vm;
    memory_start_epoch(vm->memory);
    if (inspection->inlining_switched_off)
        vm->last_older_compile_id = INT32_MAX;
    else if (inspection->debug_flag || memo == MEMO_UNFINISHED || (!memo && inspection->switched_on_late))
        vm->last_older_compile_id = blobs_newest_compile_id(vm->blobs);
    else
        vm->last_older_compile_id = memo ? (int32_t)MIN(memo - 1, INT32_MAX) : 0;
    return (uint64_t)vm->last_older_compile_id + 1;
}
