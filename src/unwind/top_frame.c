#include "unwind/top_frame.h"

#include "hotspot/sites.h"
#include "unwind/native.h"

enum { NESTED_STUB_LIMIT = 2 };

Cursor caller_of_frame(const Top *top, uint64_t caller_sp)
{
    return (Cursor){ code_address(stack_word(top, return_slot(caller_sp))), caller_sp,
                     stack_word(top, saved_fp_slot(caller_sp)) };
}

bool try_caller(Top *top, Cursor caller, CallKind call)
{
    uint32_t depth = top->walk->depth;
    top->outcome = walk_callers(top->walk, caller, call);
    if (top->outcome == WALK_FAILED)
        top->walk->depth = depth;
    return top->outcome != WALK_FAILED;
}

bool from_running_interpreted(Top *top, uint64_t bytecode_pointer)
{
    Walk *walk = top->walk;
    uint64_t fp = top->at.fp;
    uint32_t depth = walk->depth;
    Cursor caller = caller_of_frame(top, sp_above_fp(fp));
    caller.sp = stack_word(top, interpreter_slot(fp, INTERPRETER_CALLER_SP));
    if (walk_push_interpreted(walk, fp, true, bytecode_pointer) && try_caller(top, caller, CALLED_JAVA))
        return true;
    walk->depth = depth;
    return false;
}

bool from_entry_frame(Top *top)
{
    return try_caller(top, (Cursor){ top->walk->vm->call_stub_return, top->at.sp, top->at.fp }, CALLED_JAVA);
}

static bool from_upcall(Top *top, const Blob *blob)
{
    uint32_t depth = top->walk->depth;
    top->outcome = walk_from_upcall(top->walk, blob, top->at.sp, caller_of_entry_stub(top));
    if (top->outcome == WALK_FAILED)
        top->walk->depth = depth;
    return top->outcome != WALK_FAILED;
}

/* Until the JVM's call stub has built its frame, and once that is gone, fp leads to no saved anchor. The JVM's own
 * frames lead to the same place. */
static bool from_call_stub(Top *top)
{
    Walk *walk = top->walk;
    Cursor caller = caller_of_entry_stub(top), reached;
    uint32_t depth = walk->depth;
    NativeEnd end = native_walk_from(walk->native, walk, caller, &reached);
    top->outcome = WALK_COMPLETE;
    if (end == NATIVE_REACHED_BOTTOM || (end == NATIVE_REACHED_JAVA && try_caller(top, reached, CALLED_LEAF)))
        return true;
    walk->depth = depth;
    return caller.sp == sp_above_fp(top->at.fp) && from_entry_frame(top);
}

static bool from_blob(Top *top, Blob *blob)
{
    Hotspot *vm = top->walk->vm;
    if (blob_is_java(blob)) {
        Site *site = site_at(vm, blob, top->at.pc);
        if (!site)
            return false;
        top->walk->leaf_method = blob;
        return from_compiled(top, blob, site);
    }
    if (top->nesting > NESTED_STUB_LIMIT)
        return false;
    Stub stub = stubs_find(vm->stubs, blob, top->at.pc);
    walk_push(top->walk, stub.frame);
    if (blob->kind == BLOB_UPCALL)
        return from_upcall(top, blob);
    return range_holds(stub.code, vm->call_stub_return) ? from_call_stub(top) : from_stub(top, blob, stub.code);
}

bool try_stub_caller(Top *top, Cursor caller)
{
    Walk *walk = top->walk;
    bool by_fp = range_holds(walk->vm->interpreter, caller.pc) || caller.pc == walk->vm->call_stub_return;
    Blob *blob = by_fp ? NULL : blobs_find(walk->vm->blobs, caller.pc);
    if ((!blob || !blob_is_java(blob)) && try_caller(top, caller, CALLED_LEAF))
        return true;
    /* A call takes stack, unless the return address stays in a register. */
    bool is_above = caller.sp > top->at.sp || (HAS_LINK_REGISTER && caller.sp == top->at.sp);
    Top outer = { .walk = walk, .at = caller, .nesting = top->nesting + 1 };
    uint32_t depth = walk->depth;
    if (!blob || !is_above || !from_blob(&outer, blob)) {
        walk->depth = depth;
        return false;
    }
    top->outcome = outer.outcome;
    return true;
}

bool call_needs_whole_frame(const Hotspot *vm, uint64_t target)
{
    const Blob *called = blobs_find(vm->blobs, target);
    return called && (called->kind != BLOB_STUB || (called->frame_bytes > 0 && !strstr(called->name, "barrier")));
}

WalkOutcome walk_top_frame(Walk *walk, Cursor cursor, const uint64_t *registers)
{
    Top top = { .walk = walk, .at = cursor, .registers = registers };
    if (range_holds(walk->vm->interpreter, cursor.pc))
        return from_interpreter(&top) ? top.outcome : WALK_FAILED;
    Blob *blob = blobs_find(walk->vm->blobs, cursor.pc);
    return blob && from_blob(&top, blob) ? top.outcome : WALK_FAILED;
}
