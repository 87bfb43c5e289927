/* The frames that a virtual thread has on the heap, in a list of chunks. They are as they were on the stack, except
 * that an interpreted frame's pointers count words from where they are kept. They stand only if they fill each chunk,
 * and end at the thread's first method. */
#include "unwind/architecture.h"

/* Where the walk takes a chunk to be. */
#define CHUNK_ADDRESS (UINT64_C(1) << 40)

static uint64_t relative(const Walk *walk, uint64_t base, uint64_t slot)
{
    return base + capture_word_or_zero(walk->capture, slot) * WORD;
}

/* sp is above the frame's pc, and own_sp is where it was before an interpreted callee took more room. These return
 * WALK_COMPLETE if they have moved on to the caller. */
typedef struct {
    uint64_t sp, own_sp, end;
    CallKind call;
} Position;

static WalkOutcome pass_interpreted(Walk *walk, Position *at)
{
    uint64_t fp = relative(walk, saved_fp_slot(at->sp), saved_fp_slot(at->sp));
    if (fp < at->sp || fp >= at->end)
        return WALK_FAILED;
    if (capture_ends_before(walk->capture, fp))
        return WALK_TRUNCATED;
    if (!walk_push_interpreted(walk, fp, false, 0))
        return WALK_FAILED;
    uint64_t locals = relative(walk, fp, interpreter_slot(fp, interpreter_bytecode_pointer(&walk->vm->layout) - 1));
    at->sp = locals + WORD >= at->end ? at->end : sp_above_fp(fp);
    at->own_sp = relative(walk, fp, interpreter_slot(fp, INTERPRETER_CALLER_SP));
    at->call = CALLED_JAVA;
    return WALK_COMPLETE;
}

/* A thread that waits for a monitor has the stub on top by which it called the JVM. */
static WalkOutcome pass_generated(Walk *walk, Position *at, uint64_t pc)
{
    Blob *blob = blobs_find(walk->vm->blobs, pc);
    if (!blob || blob->frame_bytes == 0 || at->own_sp < at->sp || at->own_sp >= at->end ||
        (!blob_is_java(blob) && at->call == CALLED_JAVA))
        return WALK_FAILED;
    WalkOutcome outcome =
        blob_is_java(blob) ? walk_push_compiled(walk, (Cursor){ pc, at->own_sp }, blob, CALLED_JAVA) : WALK_COMPLETE;
    at->sp = at->own_sp += blob->frame_bytes;
    at->sp = sp_above_fp(at->sp) >= at->end && saved_fp_slot(at->sp) <= at->end ? at->end : at->sp;
    at->call = CALLED_JAVA;
    return outcome;
}

static WalkOutcome walk_chunk(Walk *walk, const uint8_t *data, ChunkHeader header, CallKind call)
{
    Capture chunk = { .cut = header.copied_bytes < header.bytes,
                      .segments = { { CHUNK_ADDRESS, header.copied_bytes, data } } };
    const Capture *whole = walk->capture;
    walk->capture = &chunk;
    Position at = { sp_above_fp(CHUNK_ADDRESS), sp_above_fp(CHUNK_ADDRESS), CHUNK_ADDRESS + header.bytes, call };
    WalkOutcome outcome = WALK_COMPLETE;
    /* Each step moves up the chunk, so this ends. */
    while (outcome == WALK_COMPLETE && at.sp != at.end) {
        uint64_t pc;
        if (at.sp > at.end)
            outcome = WALK_FAILED;
        else if (!capture_word(&chunk, return_slot(at.sp), &pc) || walk->depth == walk->capacity)
            outcome = WALK_TRUNCATED;
        else if (range_holds(walk->vm->interpreter, code_address(pc)))
            outcome = pass_interpreted(walk, &at);
        else
            outcome = pass_generated(walk, &at, code_address(pc));
    }
    walk->capture = whole;
    return outcome;
}

/* While the JVM moves frames to or from the heap, some are in both places or in neither. */
static bool is_being_moved(const Walk *walk)
{
    const Capture *capture = walk->capture;
    uint64_t top_pc = 0;
    if (capture->chunk_bytes >= sizeof(ChunkHeader) + 2 * WORD)
        memcpy(&top_pc, capture->chunks + sizeof(ChunkHeader) + WORD, sizeof top_pc);
    if (capture->anchor.sp &&
        top_pc ==
            (capture->anchor.pc ? capture->anchor.pc : capture_word_or_zero(capture, return_slot(capture->anchor.sp))))
        return true;
    for (uint32_t i = 0; i < walk->depth; i++) {
        const Frame *frame = walk->frames[i];
        if (frame_is_java(frame))
            return strcmp(frame->name, CONTINUATION_METHOD("doYield")) == 0;
        if (frame->kind == FRAME_STUB && g_ascii_strncasecmp(frame->name, "cont", strlen("cont")) == 0)
            return true;
    }
    return true;
}

WalkOutcome walk_frozen(Walk *walk)
{
    const Capture *capture = walk->capture;
    uint32_t depth = walk->depth;
    if (!capture->is_unmounted && is_being_moved(walk))
        return WALK_TRUNCATED;
    WalkOutcome outcome = WALK_COMPLETE;
    ChunkHeader header;
    for (size_t at = 0; outcome == WALK_COMPLETE && capture->chunk_bytes - at >= sizeof header;
         at += header.copied_bytes) {
        CallKind call = at == 0 && capture->is_unmounted ? CALLED_LEAF : CALLED_JAVA;
        memcpy(&header, capture->chunks + at, sizeof header);
        at += sizeof header;
        if (header.copied_bytes <= 2 * WORD || header.copied_bytes > MIN(header.bytes, capture->chunk_bytes - at))
            break;
        outcome = walk_chunk(walk, capture->chunks + at, header, call);
    }
    if (outcome == WALK_FAILED)
        walk->depth = depth;
    bool has_root =
        walk->depth > depth && strcmp(walk->frames[walk->depth - 1]->name, CONTINUATION_METHOD("enter")) == 0;
    return outcome == WALK_COMPLETE && has_root ? WALK_COMPLETE : WALK_TRUNCATED;
}
