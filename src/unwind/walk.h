/* walk.h: the state of one stack walk, shared by the walker's parts. A Walk borrows everything from the walker, and
 * lives for one call, on the JVM's thread. */
#pragma once
#include "hotspot/hotspot.h"
#include "unwind/capture.h"

/* Callers are walked to at least this depth, even if fewer are kept, because that is what proves a guess. */
enum { PROOF_DEPTH = 256 };
enum { PRESERVED_LIMIT = 10 };

#define CONTINUATION_METHOD(name) "jdk.internal.vm.Continuation." name

typedef enum { WALK_COMPLETE, WALK_TRUNCATED, WALK_FAILED, WALK_OUTCOMES } WalkOutcome;

/* A physical frame. sp is its lowest address, as it was when the frame made its call. */
typedef struct {
    uint64_t pc, sp, fp;
} Cursor;

typedef struct Native Native;

typedef struct {
    Hotspot *vm;
    Native *native;
    const Capture *capture;
    Frame **frames; /* leaf first; borrowed from the caches */
    uint32_t depth, capacity;
    uint32_t pinning_depth; /* from 1 on: the first frame that keeps a virtual thread on its carrier, or 0 */
    /* From REGISTER_PRESERVED on, as they were when generated code called native code. */
    uint64_t preserved_registers[PRESERVED_LIMIT];
    const Blob *leaf_method; /* the compiled method that was running, if any */
} Walk;

static inline void walk_push(Walk *walk, Frame *frame)
{
    if (walk->depth < walk->capacity)
        walk->frames[walk->depth++] = frame;
}

static inline void walk_note_pin(Walk *walk, uint32_t depth)
{
    walk->pinning_depth = walk->pinning_depth ? walk->pinning_depth : depth;
}

static inline void walk_push_site(Walk *walk, const Site *site)
{
    if (site->locking_depth)
        walk_note_pin(walk, walk->depth + site->locking_depth);
    for (uint32_t i = 0; i < site->depth; i++)
        walk_push(walk, site->frames[i]);
}

/* How well the first frame's pc is known. */
typedef enum {
    CALLED_JAVA, /* a return address that the compiler must have recorded */
    CALLED_LEAF, /* that of a call into a stub or the runtime, which it need not have */
} CallKind;

/* Walks from a finished frame to the bottom of the stack. On failure it leaves the frames that it found. */
WalkOutcome walk_callers(Walk *walk, Cursor cursor, CallKind call);
/* Walks on from an upcall stub whose frame is, or will be, at sp. caller is the native code that has called it. */
WalkOutcome walk_from_upcall(Walk *walk, const Blob *stub, uint64_t sp, Cursor caller);
WalkOutcome walk_from_anchor(Walk *walk, FrameAnchor anchor);
/* Goes on through a virtual thread's frames on the heap. It never fails: what is not proven is left out. */
WalkOutcome walk_frozen(Walk *walk);
/* Pushes the finished frame of a compiled method, or returns why not. */
WalkOutcome walk_push_compiled(Walk *walk, Cursor cursor, Blob *blob, CallKind call);
/* Pushes the method of the interpreted frame at fp. If that is the running one, a bytecode pointer
 * from a register may be newer than the frame's own. */
bool walk_push_interpreted(Walk *walk, uint64_t fp, bool running, uint64_t bytecode_pointer);

/* Walks from generated code whose frame may be half built or half gone. registers is NULL if the
 * cursor is not where the thread was stopped, but where native code will return to. */
WalkOutcome walk_top_frame(Walk *walk, Cursor cursor, const uint64_t *registers);
