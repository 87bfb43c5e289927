#include "session/inspection.h"

#include "attach/refusal.h"
#include "base/error.h"
#include "hotspot/vm_facts.h"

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

void inspection_locate_park(const Inspection *inspection, Configure *configure)
{
    MethodPlace park = methods_locate(inspection->vm->methods, "jdk/internal/misc/Unsafe", "park");
    configure->layout.unsafe_methods = park.methods;
    configure->layout.park_offset = park.offset;
}

/* Generational ZGC keeps its marks below the address. On x86-64 the address starts after the one that is set. */
void inspection_describe_references(const Inspection *inspection, Configure *configure)
{
    const Layout *layout = &inspection->vm->layout;
    if (!present(layout->thread_running_handle) || present(layout->thread_running_id) ||
        !vm_flag(inspection->memory, layout, "UseZGC").value ||
        !vm_flag(inspection->memory, layout, "ZGenerational").value)
        return;
#ifdef __aarch64__
    configure->layout.reference_shift = 16;
#else
    configure->layout.reference_marks = 0xf000;
#endif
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
