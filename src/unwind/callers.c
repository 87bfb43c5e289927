/* Frames below the top one are finished, so each tells exactly where its caller is. Every step is
 * checked all the same, since a wrong guess at the top must not get to the bottom. */
#include "hotspot/sites.h"
#include "unwind/architecture.h"
#include "unwind/native.h"

#define DOWNCALL_STUB "nep_invoker_blob"

typedef enum {
    STEP_COMPLETE = WALK_COMPLETE,
    STEP_TRUNCATED = WALK_TRUNCATED,
    STEP_FAILED = WALK_FAILED,
    STEP_ON
} Step;

static Step missing(const Walk *walk, uint64_t address)
{
    return capture_ends_before(walk->capture, address) ? STEP_TRUNCATED : STEP_FAILED;
}

static Step return_to(const Walk *walk, Cursor *cursor, uint64_t caller_sp)
{
    cursor->sp = caller_sp;
    if (!capture_word(walk->capture, return_slot(caller_sp), &cursor->pc) ||
        !capture_word(walk->capture, saved_fp_slot(caller_sp), &cursor->fp))
        return missing(walk, return_slot(caller_sp));
    cursor->pc = code_address(cursor->pc);
    return STEP_ON;
}

bool walk_push_interpreted(Walk *walk, uint64_t fp, bool running, uint64_t bytecode_pointer)
{
    const Capture *capture = walk->capture;
    Method *method =
        methods_find(walk->vm->methods, capture_word_or_zero(capture, interpreter_slot(fp, INTERPRETER_METHOD)));
    if (!method)
        return false;
    Range code = method_bytecodes(method);
    if (!range_holds(code, bytecode_pointer))
        bytecode_pointer =
            capture_word_or_zero(capture, interpreter_slot(fp, interpreter_bytecode_pointer(&walk->vm->layout)));
    /* During a collection, some releases keep an index there. */
    uint64_t length = code.end - code.begin,
             index = bytecode_pointer < length ? bytecode_pointer : bytecode_pointer - code.begin;
    if (index >= length && length > 0 && !running)
        return false;
    walk_push(walk, method_frame(method, index < length ? (int64_t)index : NO_BYTECODE, FRAME_INTERPRETED));
    return true;
}

/* Its monitors lie below the frame's fixed part, and one that has been left has no object. */
static bool holds_monitor(const Walk *walk, uint64_t fp)
{
    enum { MONITOR_WORDS = 2, MONITOR_LIMIT = 64 };
    uint64_t end = interpreter_slot(fp, interpreter_bytecode_pointer(&walk->vm->layout) + 1);
    uint64_t first = capture_word_or_zero(walk->capture, end);
    for (uint64_t at = first; at < end && end - first <= WORD * MONITOR_WORDS * MONITOR_LIMIT;
         at += MONITOR_WORDS * WORD)
        if (capture_word_or_zero(walk->capture, at + WORD))
            return true;
    return false;
}

static Step step_interpreted(Walk *walk, Cursor *cursor)
{
    uint64_t fp = cursor->fp, caller_sp;
    if (fp < cursor->sp)
        return STEP_FAILED;
    if (!capture_word(walk->capture, interpreter_slot(fp, INTERPRETER_CALLER_SP), &caller_sp))
        return missing(walk, fp);
    if (INTERPRETER_OVERLAPS_CALLER)
        caller_sp = MAX(caller_sp, sp_above_fp(fp));
    if (caller_sp <= fp || !walk_push_interpreted(walk, fp, false, 0))
        return STEP_FAILED;
    if (walk->capture->is_pinned && layout_pins_by_monitors(&walk->vm->layout) && holds_monitor(walk, fp))
        walk_note_pin(walk, walk->depth);
    Step step = return_to(walk, cursor, sp_above_fp(fp));
    cursor->sp = caller_sp;
    return step;
}

static Cursor cursor_of_anchor(const Walk *walk, FrameAnchor anchor)
{
    uint64_t pc = anchor.pc ? anchor.pc : capture_word_or_zero(walk->capture, return_slot(anchor.sp));
    return (Cursor){ code_address(pc), anchor.sp, anchor.fp };
}

/* Native code that enters Java saves the anchor of the Java frames that are already on the stack. */
static Step read_saved_anchor(const Walk *walk, uint64_t saved, FrameAnchor *anchor)
{
    const Layout *layout = &walk->vm->layout;
    if (!capture_word(walk->capture, saved + layout->anchor_sp, &anchor->sp) ||
        !capture_word(walk->capture, saved + layout->anchor_pc, &anchor->pc) ||
        !capture_word(walk->capture, saved + layout->anchor_fp, &anchor->fp))
        return missing(walk, saved + sizeof *anchor);
    return anchor->sp == 0 || anchor->sp > saved ? STEP_ON : STEP_FAILED;
}

/* Native frames cannot be moved to the heap. */
static Step step_to_anchor(Walk *walk, Cursor *cursor, FrameAnchor anchor)
{
    if (anchor.sp == 0)
        return STEP_COMPLETE;
    bool initialises = walk->depth > 0 && walk->capture->is_pinned &&
                       g_str_has_suffix(walk->frames[walk->depth - 1]->name, ".<clinit>");
    walk_note_pin(walk, walk->depth + !initialises);
    *cursor = cursor_of_anchor(walk, anchor);
    return cursor->pc ? STEP_ON : missing(walk, anchor.sp);
}

/* The frames of native code that has called back. They stand only if they lead to the anchor, or are lost on the way,
 * which is marked. Returns false if they lead elsewhere. */
static bool push_native_callers(Walk *walk, Cursor caller, FrameAnchor anchor)
{
    uint32_t depth = walk->depth;
    Cursor reached;
    NativeEnd end = native_walk_from(walk->native, walk, caller, &reached);
    bool arrives = end == NATIVE_REACHED_JAVA ? anchor.sp && (reached.sp == anchor.sp || reached.fp == anchor.fp)
                                              : end == NATIVE_REACHED_BOTTOM && !anchor.sp;
    if (arrives)
        return true;
    bool lost = end == NATIVE_LOST || end == NATIVE_RAN_OUT;
    if (!lost)
        walk->depth = depth;
    walk_push(walk, frame_mark(MARK_UNKNOWN_NATIVE));
    return lost;
}

static Cursor caller_by_fp(const Walk *walk, uint64_t fp)
{
    Cursor caller = { 0 };
    return_to(walk, &caller, sp_above_fp(fp));
    return caller;
}

/* Otherwise it is the JVM or the JDK that calls Java, to load a class or for reflection. As in a Java stack trace,
 * their own frames are left out. */
static bool calls_foreign_code(const Walk *walk, Cursor frame)
{
    Hotspot *vm = walk->vm;
    bool interpreted = range_holds(vm->interpreter, frame.pc);
    const Blob *blob = interpreted ? NULL : blobs_find(vm->blobs, frame.pc);
    if (!interpreted && (!blob || blob->kind != BLOB_NATIVE_WRAPPER))
        return blob && strcmp(blob->name, DOWNCALL_STUB) == 0;
    const Method *method = methods_find(
        vm->methods,
        blob ? blob->method : capture_word_or_zero(walk->capture, interpreter_slot(frame.fp, INTERPRETER_METHOD)));
    if (!method || method_bytecodes(method).begin != method_bytecodes(method).end)
        return false;
    const char *name = method_name(method);
    return !g_str_has_prefix(name, "java.") && !g_str_has_prefix(name, "jdk.") && !g_str_has_prefix(name, "sun.");
}

static Step step_entry(Walk *walk, Cursor *cursor)
{
    const Layout *layout = &walk->vm->layout;
    uint64_t wrapper,
        fp = cursor->fp,
        slot = present(layout->call_wrapper_slot) ? layout->call_wrapper_slot : (uint64_t)ENTRY_CALL_WRAPPER;
    if (fp < cursor->sp)
        return STEP_FAILED;
    if (!capture_word(walk->capture, fp + slot * WORD, &wrapper))
        return missing(walk, fp);
    FrameAnchor anchor;
    Step step = wrapper > fp ? read_saved_anchor(walk, wrapper + layout->call_wrapper_anchor, &anchor) : STEP_FAILED;
    if (step == STEP_ON)
        step = step_to_anchor(walk, cursor, anchor);
    if (step == STEP_ON && calls_foreign_code(walk, *cursor))
        push_native_callers(walk, caller_by_fp(walk, fp), anchor);
    return step;
}

/* While the stub itself runs, the thread may not have saved its anchor yet, or may have it back. */
static Step step_upcall(Walk *walk, Cursor *cursor, const Blob *stub, Cursor caller)
{
    FrameAnchor anchor = walk->capture->anchor;
    uint64_t saved = cursor->sp + stub->saved_anchor;
    if (anchor.sp <= cursor->sp) {
        Step step = read_saved_anchor(walk, saved, &anchor);
        if (step != STEP_ON || saved >= caller.sp)
            return step == STEP_ON ? STEP_FAILED : step;
    }
    return push_native_callers(walk, caller, anchor) ? step_to_anchor(walk, cursor, anchor) : STEP_FAILED;
}

WalkOutcome walk_push_compiled(Walk *walk, Cursor cursor, Blob *blob, CallKind call)
{
    uint64_t pc = cursor.pc, original_slot = cursor.sp + blob->original_pc_offset;
    if ((pc == blob->deopt_handlers[0] || pc == blob->deopt_handlers[1]) &&
        !capture_word(walk->capture, original_slot, &pc))
        return (WalkOutcome)missing(walk, original_slot);
    const Site *site = range_holds(blob->code, pc) ? site_at(walk->vm, blob, pc) : NULL;
    if (!site || blob->frame_bytes == 0 || (!site->exact && call == CALLED_JAVA))
        return WALK_FAILED;
    walk_push_site(walk, site);
    return WALK_COMPLETE;
}

static bool is_named(const Walk *walk, uint32_t from_the_end, const char *name)
{
    return walk->depth >= from_the_end && strcmp(walk->frames[walk->depth - from_the_end]->name, name) == 0;
}

static Step step_compiled(Walk *walk, Cursor *cursor, Blob *blob, CallKind call)
{
    WalkOutcome outcome = walk_push_compiled(walk, *cursor, blob, call);
    if (outcome != WALK_COMPLETE)
        return (Step)outcome;
    /* Below this lie the carrier's frames, which are not the virtual thread's callers. This one is the carrier's too,
     * and is left out, so that a stack is the same whether it is mounted or not. */
    if (blob->kind != BLOB_NATIVE_WRAPPER || !is_named(walk, 1, CONTINUATION_METHOD("enterSpecial")))
        return return_to(walk, cursor, cursor->sp + blob->frame_bytes);
    walk->depth -= is_named(walk, 2, CONTINUATION_METHOD("enter"));
    return STEP_COMPLETE;
}

/* A virtual thread's older frames wait on the heap, and this routine stands in for them. */
static bool is_return_barrier(Stub stub, uint64_t pc)
{
    g_autofree char *name = pc == stub.code.begin ? g_ascii_strdown(stub.frame->name, -1) : NULL;
    return name && g_str_has_prefix(name, "cont") && strstr(name, "barrier");
}

static Step step_stub(Walk *walk, Cursor *cursor, const Blob *blob, CallKind call)
{
    Hotspot *vm = walk->vm;
    if (blob->kind == BLOB_UPCALL)
        return step_upcall(walk, cursor, blob, caller_by_fp(walk, cursor->fp));
    Stub stub = stubs_find(vm->stubs, blob, cursor->pc);
    if (is_return_barrier(stub, cursor->pc))
        return (Step)walk_frozen(walk);
    if (blob->frame_bytes == 0 || call == CALLED_JAVA)
        return STEP_FAILED;
    /* The way into the runtime is no part of what allocates or waits, and differs from compiler to compiler. */
    if (walk->capture->has_registers)
        walk_push(walk, stub.frame);
    return return_to(walk, cursor, cursor->sp + blob->frame_bytes);
}

static Step step(Walk *walk, Cursor *cursor, CallKind *next_call)
{
    CallKind call = *next_call;
    *next_call = CALLED_LEAF;
    if (cursor->pc == walk->vm->call_stub_return)
        return step_entry(walk, cursor);
    if (range_holds(walk->vm->interpreter, cursor->pc)) {
        *next_call = CALLED_JAVA;
        return step_interpreted(walk, cursor);
    }
    Blob *blob = blobs_find(walk->vm->blobs, cursor->pc);
    if (!blob)
        return STEP_FAILED;
    if (!blob_is_java(blob))
        return step_stub(walk, cursor, blob, call);
    *next_call = CALLED_JAVA;
    return step_compiled(walk, cursor, blob, call);
}

WalkOutcome walk_callers(Walk *walk, Cursor cursor, CallKind call)
{
    /* Each step moves up the copy, so this ends. */
    while (walk->depth < walk->capacity) {
        Step result = step(walk, &cursor, &call);
        if (result != STEP_ON)
            return (WalkOutcome)result;
    }
    return WALK_TRUNCATED;
}

WalkOutcome walk_from_upcall(Walk *walk, const Blob *stub, uint64_t sp, Cursor caller)
{
    Cursor cursor = { .sp = sp };
    Step result = step_upcall(walk, &cursor, stub, caller);
    return result == STEP_ON ? walk_callers(walk, cursor, CALLED_LEAF) : (WalkOutcome)result;
}

WalkOutcome walk_from_anchor(Walk *walk, FrameAnchor anchor)
{
    return walk_callers(walk, cursor_of_anchor(walk, anchor), CALLED_LEAF);
}
