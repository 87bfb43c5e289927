#include "unwind/walker.h"

#include "unwind/architecture.h"
#include "unwind/kernel.h"
#include "unwind/native.h"

struct Walker {
    Hotspot *vm;
    Native *native;
    uint32_t max_depth, capacity;
    Frame **frames;
};

Walker *walker_create(Hotspot *vm, int maps_fd, int root_fd, uint32_t max_depth)
{
    Walker *walker = g_new0(Walker, 1);
    walker->vm = vm;
    walker->native = native_create(vm->memory, maps_fd, root_fd);
    walker->max_depth = max_depth;
    walker->capacity = MAX(max_depth, PROOF_DEPTH) + 1;
    walker->frames = g_new(Frame *, walker->capacity + 1);
    return walker;
}

void walker_destroy(Walker *walker)
{
    if (!walker)
        return;
    native_destroy(walker->native);
    g_free(walker->frames);
    g_free(walker);
}

void walker_start_batch(Walker *walker)
{
    hotspot_start_batch(walker->vm);
    native_start_batch(walker->native);
}

/* On failure nothing is left of the attempt. */
static WalkOutcome try_anchor(Walk *walk)
{
    uint32_t depth = walk->depth;
    WalkOutcome outcome = walk->capture->anchor.sp ? walk_from_anchor(walk, walk->capture->anchor) : WALK_FAILED;
    if (outcome == WALK_FAILED)
        walk->depth = depth;
    return outcome;
}

static WalkOutcome walk_generated_code(Walk *walk, Cursor cursor, const uint64_t *registers)
{
    /* An anchor with no pc is finished only by the call that follows, and may be stale until then. */
    const FrameAnchor *anchor = &walk->capture->anchor;
    /* Native frames lie between an upcall stub and the anchor. */
    const Blob *blob = anchor->sp ? blobs_find(walk->vm->blobs, cursor.pc) : NULL;
    bool in_upcall = blob && blob->kind == BLOB_UPCALL;
    bool anchor_first = !in_upcall && (!registers || (!walk->capture->in_java && anchor->pc));
    WalkOutcome outcome = anchor_first ? try_anchor(walk) : WALK_FAILED;
    if (outcome != WALK_FAILED)
        return outcome;
    uint32_t depth = walk->depth;
    outcome = walk_top_frame(walk, cursor, registers);
    if (outcome != WALK_FAILED || anchor_first || !anchor->sp)
        return outcome;
    walk->depth = depth;
    if (in_upcall)
        walk_push(walk, frame_mark(MARK_UNKNOWN_NATIVE));
    return try_anchor(walk);
}

/* The JVM calls a few of its own stubs, and its assembly routines have no unwind tables. Neither has a frame. */
static NativeEnd walk_native_callers(Walker *walker, Walk *walk, Cursor *reached)
{
    uint32_t depth = walk->depth;
    NativeEnd end = native_walk(walker->native, walk, true, reached);
    if (end == NATIVE_LOST)
        walk->depth = depth;
    return end;
}

static WalkOutcome walk_interrupted(Walker *walker, Walk *walk)
{
    const Capture *capture = walk->capture;
    const uint64_t *registers = capture->registers;
    const CodeHeaps *heaps = &walk->vm->heaps;
    Cursor cursor = { registers[REGISTER_PC], registers[REGISTER_SP], registers[REGISTER_FP] };
    uint32_t depth = walk->depth;
    NativeEnd end;
    if (code_heaps_hold(heaps, cursor.pc)) {
        WalkOutcome outcome = walk_generated_code(walk, cursor, registers);
        if (outcome != WALK_FAILED || walk->leaf_method || code_heaps_hold(heaps, frameless_caller(capture).pc))
            return outcome;
        end = walk_native_callers(walker, walk, &cursor);
    } else {
        end = native_walk(walker->native, walk, false, &cursor);
        if (end == NATIVE_LOST && walk->depth == depth + 1)
            end = walk_native_callers(walker, walk, &cursor);
    }
    if (end == NATIVE_REACHED_JAVA)
        return walk_generated_code(walk, cursor, NULL);
    if (capture->anchor.sp) {
        walk_push(walk, frame_mark(MARK_UNKNOWN_NATIVE));
        return try_anchor(walk);
    }
    if (end == NATIVE_REACHED_BOTTOM)
        return WALK_COMPLETE;
    return end == NATIVE_RAN_OUT ? WALK_TRUNCATED : WALK_FAILED;
}

/* The walk ends early at a function that needs a register which the kernel does not tell. If it gets through, it must
 * arrive at the anchor. */
static WalkOutcome walk_waiting(Walker *walker, Walk *walk)
{
    uint32_t depth = walk->depth;
    Cursor reached;
    if (native_walk(walker->native, walk, false, &reached) == NATIVE_REACHED_JAVA) {
        if (reached.sp != walk->capture->anchor.sp)
            walk->depth = depth;
    } else if (walk->depth > depth && !g_str_has_prefix(walk->frames[walk->depth - 1]->name, "Java_")) {
        walk_push(walk, frame_mark(MARK_UNKNOWN_NATIVE));
    }
    return try_anchor(walk);
}

const char *walker_function_at(Walker *walker, uint64_t pc)
{
    const Frame *frame = native_function_at(walker->native, pc);
    return frame ? frame->name : NULL;
}

/* Where nothing else pins a thread, it is the wait itself, as for a monitor. */
static const char *pinning_method(const Walk *walk)
{
    for (uint32_t i = walk->pinning_depth ? walk->pinning_depth - 1 : 0; i < walk->depth; i++)
        if (frame_is_java(walk->frames[i]))
            return walk->frames[i]->name;
    return NULL;
}

WalkResult walker_walk(Walker *walker, const Capture *capture, Frame *leaf)
{
    Walk walk = { .vm = walker->vm,
                  .native = walker->native,
                  .capture = capture,
                  .frames = walker->frames,
                  .capacity = walker->capacity };
    hotspot_start_sample(walker->vm, capture->time);
    if (leaf)
        walk_push(&walk, leaf);
    for (uint32_t i = 0; i < capture->kernel_frame_count; i++) {
        uint64_t address;
        memcpy(&address, capture->kernel_frames + i * sizeof address, sizeof address);
        walk_push(&walk, kernel_frame(address - (i > 0)));
    }
    /* With neither, it is the JVM itself that allocates or waits, outside any Java method. */
    WalkResult result = { .outcome = walk.depth > 0 ? WALK_COMPLETE : WALK_FAILED };
    if (capture->is_unmounted)
        result.outcome = walk_frozen(&walk);
    else if (capture->only_sp_and_pc)
        result.outcome = walk_waiting(walker, &walk);
    else if (capture->has_registers)
        result.outcome = walk_interrupted(walker, &walk);
    else if (capture->anchor.sp)
        result.outcome = try_anchor(&walk);

    if (walk.depth > walker->max_depth && result.outcome == WALK_COMPLETE)
        result.outcome = WALK_TRUNCATED;
    walk.depth = MIN(walk.depth, walker->max_depth);
    if (walk.depth == 0 && result.outcome == WALK_COMPLETE)
        walk.frames[walk.depth++] = frame_mark(MARK_UNKNOWN_NATIVE);
    if (result.outcome != WALK_COMPLETE)
        walk.frames[walk.depth++] = frame_mark(result.outcome == WALK_TRUNCATED ? MARK_TRUNCATED : MARK_UNWIND_FAILED);
    result.stack = stack_intern(walk.frames, walk.depth);
    result.pinning_method = capture->is_pinned ? pinning_method(&walk) : NULL;
    result.in_compiled_code = walk.leaf_method && walk.leaf_method->kind == BLOB_METHOD;
    result.in_older_code = walk.leaf_method && hotspot_is_older_code(walker->vm, walk.leaf_method);
    return result;
}
