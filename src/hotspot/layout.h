/* layout.h: where HotSpot keeps things, as its own gHotSpotVMStructs tables tell. Each row lists the names that
 * releases have used. Code tests for a field, never for a release. A Layout is plain data, and never changes once it
 * is read. */
#pragma once
#include "agent/protocol.h"
#include "hotspot/memory.h"

#include <string.h>

#define ABSENT (UINT64_C(1) << 63) /* no address plus this can be read */

enum { LARGEST_THREAD_OFFSET = 1 << 14 };

/* A plain name gives a field's offset, or its address if it is static; #T the size of a type; =C a constant. */
#define HOTSPOT_LAYOUT(NEEDED, OPTIONAL) \
    NEEDED(thread_anchor, "JavaThread::_anchor") \
    NEEDED(thread_os_thread, "JavaThread::_osthread Thread::_osthread") \
    NEEDED(thread_stack_base, "JavaThread::_stack_base Thread::_stack_base") \
    NEEDED(thread_stack_size, "JavaThread::_stack_size Thread::_stack_size") \
    OPTIONAL(thread_allocated_bytes, "Thread::_allocated_bytes") \
    OPTIONAL(thread_running_id, "JavaThread::_monitor_owner_id") \
    OPTIONAL(thread_running_handle, "JavaThread::_vthread") \
    OPTIONAL(thread_own_handle, "JavaThread::_threadObj") \
    OPTIONAL(thread_awaited_monitor, "JavaThread::_current_pending_monitor Thread::_current_pending_monitor") \
    OPTIONAL(thread_held_objects, "JavaThread::_lock_stack") \
    OPTIONAL(held_end, "LockStack::_top") \
    OPTIONAL(held_first, "LockStack::_base[0]") \
    OPTIONAL(monitor_owner, "ObjectMonitor::_owner") \
    OPTIONAL(monitor_object, "ObjectMonitor::_object") \
    OPTIONAL(thread_buffer, "Thread::_tlab") \
    OPTIONAL(buffer_start, "ThreadLocalAllocBuffer::_start") \
    OPTIONAL(buffer_top, "ThreadLocalAllocBuffer::_top") \
    OPTIONAL(buffer_end, "ThreadLocalAllocBuffer::_end") \
    OPTIONAL(buffer_usual_words, "ThreadLocalAllocBuffer::_desired_size") \
    OPTIONAL(collector, "Universe::_collectedHeap") \
    OPTIONAL(collector_is_active, "CollectedHeap::_is_stw_gc_active CollectedHeap::_is_gc_active") \
    OPTIONAL(collector_collections, "CollectedHeap::_total_collections") \
    OPTIONAL(collector_reserved, "CollectedHeap::_reserved") \
    OPTIONAL(collector_barriers, "CollectedHeap::_barrier_set") \
    OPTIONAL(span_start, "MemRegion::_start") \
    OPTIONAL(span_words, "MemRegion::_word_size") \
    OPTIONAL(barriers, "BarrierSet::_barrier_set") \
    OPTIONAL(barrier_card_table, "CardTableBarrierSet::_card_table") \
    OPTIONAL(cards_map, "CardTable::_byte_map CardTableModRefBS::_byte_map") \
    OPTIONAL(cards_bytes, "CardTable::_byte_map_size CardTableModRefBS::_byte_map_size") \
    OPTIONAL(thread_list, "ThreadsSMRSupport::_java_thread_list") \
    OPTIONAL(list_threads, "ThreadsList::_threads") \
    OPTIONAL(first_thread, "Threads::_thread_list") \
    OPTIONAL(thread_next, "JavaThread::_next") \
    OPTIONAL(reference_base, "CompressedOops::_base CompressedOops::_narrow_oop._base Universe::_narrow_oop._base") \
    OPTIONAL(reference_shift, \
             "CompressedOops::_shift CompressedOops::_narrow_oop._shift Universe::_narrow_oop._shift") \
    OPTIONAL( \
        class_base, \
        "CompressedKlassPointers::_base CompressedKlassPointers::_narrow_klass._base Universe::_narrow_klass._base") \
    OPTIONAL(class_shift, "CompressedKlassPointers::_shift CompressedKlassPointers::_narrow_klass._shift " \
                          "Universe::_narrow_klass._shift") \
    OPTIONAL(zgc, "ZGlobalsForVMStructs::_instance_p") \
    OPTIONAL(zgc_stale_bits, "ZGlobalsForVMStructs::_ZPointerLoadBadMask") \
    OPTIONAL(old_zgc, "XGlobalsForVMStructs::_instance_p") \
    OPTIONAL(old_zgc_stale_bits, "XGlobalsForVMStructs::_XAddressBadMask") \
    OPTIONAL(os_thread_state, "OSThread::_state") \
    OPTIONAL(os_thread_interrupted, "OSThread::_interrupted") \
    NEEDED(state_in_java, "=_thread_in_Java") \
    NEEDED(state_in_native, "=_thread_in_native") \
    NEEDED(state_blocked, "=_thread_blocked") \
    NEEDED(anchor_sp, "JavaFrameAnchor::_last_Java_sp") \
    NEEDED(anchor_pc, "JavaFrameAnchor::_last_Java_pc") \
    NEEDED(anchor_fp, "JavaFrameAnchor::_last_Java_fp") \
    NEEDED(call_wrapper_anchor, "JavaCallWrapper::_anchor") \
    OPTIONAL(call_wrapper_slot, "=frame::entry_frame_call_wrapper_offset") \
    NEEDED(call_stub_return, "StubRoutines::_call_stub_return_address") \
    OPTIONAL(interpreter_last_sp_slot, "=frame::interpreter_frame_last_sp_offset") \
    NEEDED(interpreter_code, "AbstractInterpreter::_code") \
    NEEDED(stub_queue_buffer, "StubQueue::_stub_buffer") \
    OPTIONAL(code_heap, "CodeCache::_heap") \
    OPTIONAL(code_heaps, "CodeCache::_heaps") \
    NEEDED(array_data, "GrowableArray<int>::_data") \
    OPTIONAL(heap_bytes, "#CodeHeap") \
    NEEDED(heap_memory, "CodeHeap::_memory") \
    NEEDED(heap_segment_map, "CodeHeap::_segmap") \
    NEEDED(space_low, "VirtualSpace::_low") \
    NEEDED(space_high, "VirtualSpace::_high") \
    NEEDED(space_boundary, "VirtualSpace::_high_boundary") \
    NEEDED(block_bytes, "#HeapBlock") \
    NEEDED(blob_name, "CodeBlob::_name") \
    OPTIONAL(blob_code_begin, "CodeBlob::_code_begin") \
    OPTIONAL(blob_mutable_data, "CodeBlob::_mutable_data") \
    NEEDED(nmethod_method, "nmethod::_method CompiledMethod::_method") \
    OPTIONAL(nmethod_deopt_begin, "CompiledMethod::_deopt_handler_begin") \
    OPTIONAL(nmethod_deopt_mh_begin, "CompiledMethod::_deopt_mh_handler_begin") \
    OPTIONAL(nmethod_immutable_data, "nmethod::_immutable_data") \
    OPTIONAL(nmethod_scopes_begin, "CompiledMethod::_scopes_data_begin") \
    NEEDED(position_bytes, "#PcDesc") \
    OPTIONAL(zero_free_streams, "InstanceKlass::_fieldinfo_stream") \
    NEEDED(method_bytes, "#Method") \
    NEEDED(method_constant, "Method::_constMethod") \
    NEEDED(constant_bytes, "#ConstMethod") \
    NEEDED(constant_pool, "ConstMethod::_constants") \
    OPTIONAL(has_line_table, "=ConstMethodFlags::_misc_has_linenumber_table =ConstMethod::_has_linenumber_table") \
    NEEDED(pool_bytes, "#ConstantPool") \
    NEEDED(pool_holder, "ConstantPool::_pool_holder") \
    NEEDED(class_name, "Klass::_name") \
    OPTIONAL(class_shape, "Klass::_layout_helper") \
    OPTIONAL(class_next, "Klass::_next_link") \
    OPTIONAL(first_loader, "ClassLoaderDataGraph::_head") \
    OPTIONAL(loader_next, "ClassLoaderData::_next") \
    OPTIONAL(loader_classes, "ClassLoaderData::_klasses") \
    OPTIONAL(class_methods, "InstanceKlass::_methods") \
    OPTIONAL(method_array_data, "Array<Method*>::_data") \
    OPTIONAL(vm_classes, "vmClasses::_klasses[static_cast<int>(vmClassID::Object_klass_knum)]") \
    OPTIONAL(vm_symbols, "Symbol::_vm_symbols[0]") \
    OPTIONAL(byte_array_data, "Array<u1>::_data") \
    NEEDED(symbol_body, "Symbol::_body") \
    OPTIONAL(flags, "JVMFlag::flags Flag::flags") \
    OPTIONAL(flag_bytes, "#JVMFlag #Flag") \
    OPTIONAL(flag_name, "JVMFlag::_name Flag::_name") \
    OPTIONAL(flag_address, "JVMFlag::_addr Flag::_addr") \
    OPTIONAL(perf_memory_start, "PerfMemory::_start") \
    OPTIONAL(perf_memory_end, "PerfMemory::_end") \
    OPTIONAL(shared_begin, "MetaspaceObj::_aot_metaspace_base MetaspaceObj::_shared_metaspace_base") \
    OPTIONAL(shared_end, "MetaspaceObj::_aot_metaspace_top MetaspaceObj::_shared_metaspace_top") \
    OPTIONAL(release, "Abstract_VM_Version::_s_vm_release") \
    OPTIONAL(security_version, "Abstract_VM_Version::_vm_security_version") \
    OPTIONAL(arguments, "Arguments::_jvm_args_array")

/* Fields that hold an integer. Releases change their widths. */
#define HOTSPOT_INTEGERS(NEEDED, OPTIONAL) \
    NEEDED(thread_state, "JavaThread::_thread_state") \
    NEEDED(os_thread_id, "OSThread::_thread_id") \
    OPTIONAL(list_length, "ThreadsList::_length") \
    OPTIONAL(upcall_frame_data, "UpcallStub::_frame_data_offset") \
    NEEDED(stub_queue_limit, "StubQueue::_buffer_limit") \
    NEEDED(array_length, "GrowableArrayBase::_len GenericGrowableArray::_len") \
    NEEDED(heap_segment_shift, "CodeHeap::_log2_segment_size") \
    NEEDED(block_length, "HeapBlock::Header::_length") \
    NEEDED(block_used, "HeapBlock::Header::_used") \
    NEEDED(blob_size, "CodeBlob::_size") \
    OPTIONAL(blob_header_size, "CodeBlob::_header_size") \
    NEEDED(blob_frame_size, "CodeBlob::_frame_size") \
    NEEDED(blob_frame_complete, "CodeBlob::_frame_complete_offset") \
    OPTIONAL(blob_code_offset, "CodeBlob::_code_offset") \
    OPTIONAL(blob_relocation_size, "CodeBlob::_relocation_size") \
    NEEDED(nmethod_compile_id, "nmethod::_compile_id") \
    NEEDED(nmethod_original_pc, "nmethod::_orig_pc_offset") \
    OPTIONAL(nmethod_stubs, "nmethod::_stub_offset") \
    OPTIONAL(nmethod_deopt_offset, \
             "nmethod::_deopt_handler_entry_offset nmethod::_deopt_handler_offset nmethod::_deoptimize_offset") \
    OPTIONAL(nmethod_deopt_mh_offset, "nmethod::_deopt_mh_handler_offset nmethod::_deoptimize_mh_offset") \
    OPTIONAL(nmethod_positions, "nmethod::_scopes_pcs_offset") \
    OPTIONAL(nmethod_dependencies, "nmethod::_dependencies_offset") \
    OPTIONAL(nmethod_scopes_offset, "nmethod::_scopes_data_offset") \
    OPTIONAL(nmethod_metadata, "nmethod::_metadata_offset") \
    NEEDED(position_pc, "PcDesc::_pc_offset") \
    NEEDED(position_scope, "PcDesc::_scope_decode_offset") \
    NEEDED(constant_code_size, "ConstMethod::_code_size") \
    NEEDED(constant_name, "ConstMethod::_name_index") \
    OPTIONAL(constant_signature, "ConstMethod::_signature_index") \
    OPTIONAL(constant_flags, "ConstMethod::_flags._flags ConstMethod::_flags") \
    NEEDED(pool_length, "ConstantPool::_length") \
    OPTIONAL(pool_source_file, "ConstantPool::_source_file_name_index") \
    OPTIONAL(class_source_file, "InstanceKlass::_source_file_name_index") \
    OPTIONAL(method_array_length, "Array<int>::_length") \
    NEEDED(symbol_length, "Symbol::_length") \
    OPTIONAL(flag_count, "JVMFlag::numFlags Flag::numFlags") \
    OPTIONAL(flag_origin, "JVMFlag::_flags Flag::_flags") \
    OPTIONAL(argument_count, "Arguments::_num_jvm_args")

typedef struct {
    uint64_t offset; /* or its address, or ABSENT */
    uint32_t bytes, is_signed;
} IntegerField;

#define LAYOUT_MEMBER(member, names) uint64_t member;
#define INTEGER_MEMBER(member, names) IntegerField member;
typedef struct {
    HOTSPOT_LAYOUT(LAYOUT_MEMBER, LAYOUT_MEMBER)
    HOTSPOT_INTEGERS(INTEGER_MEMBER, INTEGER_MEMBER)
} Layout;

/* The error names what this JVM lacks. */
bool layout_read(Layout *layout, Memory *memory, const VmTables *tables, GError **error);
/* Without these, compiled frames have no inlined frames and no lines. */
bool layout_has_scopes(const Layout *layout);
JvmLayout layout_for_agent(const Layout *layout);

static inline bool present(uint64_t member)
{
    return member != ABSENT;
}

/* Whether it has virtual threads that keep their carriers while they hold a monitor. */
static inline bool layout_pins_by_monitors(const Layout *layout)
{
    return present(layout->thread_running_handle) && !present(layout->thread_running_id);
}

static inline uint64_t field_widened(uint64_t number, IntegerField field)
{
    uint64_t sign = field.is_signed ? UINT64_C(1) << (8 * field.bytes - 1) : 0;
    return (number ^ sign) - sign;
}

/* The field of the structure at base, which is 0 for a static one. A negative value wraps, so it can be added to an
 * address. 0 if it cannot be read. */
static inline uint64_t field_value(Memory *memory, uint64_t base, IntegerField field)
{
    return field_widened(memory_number(memory, base + field.offset, field.bytes), field);
}

/* The same in a copy of that many bytes. */
static inline uint64_t field_in_copy(const uint8_t *copy, size_t bytes, uint64_t base, IntegerField field)
{
    uint64_t number = 0, place = base + field.offset;
    if (place < bytes && field.bytes <= MIN(bytes - place, sizeof number))
        memcpy(&number, copy + place, field.bytes);
    return field_widened(number, field);
}
