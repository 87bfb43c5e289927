/* top_frame.h: what the architectures share in finding the caller of the top frame. A thread can be stopped at any
 * instruction, where its frame is half built, half gone or not there. So the caller is guessed, the likeliest place
 * first, and a guess stands only if the walk from it gets to the bottom. Each try_ and from_ function returns
 * whether one did. A Top borrows everything, and lives for one walk. */
#pragma once
#include "unwind/architecture.h"

enum { LARGEST_ARGUMENTS = 4096 }; /* in words */

typedef struct {
    Walk *walk;
    Cursor at;
    const uint64_t *registers; /* NULL if the thread was not stopped here, but will return here */
    int nesting;               /* the stubs above this frame */
    WalkOutcome outcome;
} Top;

/* Each architecture has its own of these. */
bool from_interpreter(Top *top);
bool from_compiled(Top *top, const Blob *blob, Site *site);
bool from_stub(Top *top, Blob *blob, Range routine);
/* A stub by which native code enters Java keeps a frame pointer, except at its very ends. */
Cursor caller_of_entry_stub(const Top *top);

static inline uint64_t stack_word(const Top *top, uint64_t address)
{
    return capture_word_or_zero(top->walk->capture, address);
}

Cursor caller_of_frame(const Top *top, uint64_t caller_sp);
bool try_caller(Top *top, Cursor caller, CallKind call);
/* The caller of a stub may have pushed arguments, or be another stub. */
bool try_stub_caller(Top *top, Cursor caller);
/* These take the frame at fp for an interpreted one that runs, or for an entry frame. */
bool from_running_interpreted(Top *top, uint64_t bytecode_pointer);
bool from_entry_frame(Top *top);

/* Whatever may walk the stack is called with nothing pushed. Leaf routines and barriers are not. */
bool call_needs_whole_frame(const Hotspot *vm, uint64_t target);
