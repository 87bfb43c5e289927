/* A thread can be stopped at any instruction, where its frame is half built, half gone or not there.
 * So the caller is guessed, the likeliest place first, and a guess stands only if the walk from it
 * gets to the bottom. Stale return addresses lie around in every stack: a guess that comes from
 * searching the stack must also be of a call that leads to the code above it. */
#include "hotspot/sites.h"
#include "unwind/lookahead_x86_64.h"
#include "unwind/walk.h"
#include "unwind/x86_64.h"

enum { SEARCH_WORDS = 512, LARGEST_ARGUMENTS = 4096, NESTED_STUB_LIMIT = 2, CODE_BEFORE = 16, CODE_AFTER = 8 };

typedef struct {
    uint8_t bytes[CODE_BEFORE + CODE_AFTER];
} Code;

typedef struct {
    Walk *walk;
    Cursor at;
    const uint64_t *registers;
    Code code;
    WalkOutcome outcome;
} Top;

static Code read_code(const Walk *walk, uint64_t pc)
{
    Code code;
    if (!memory_read(walk->vm->memory, pc - CODE_BEFORE, code.bytes, sizeof code.bytes))
        code = (Code){ 0 };
    return code;
}

#define STARTS(code, text) (memcmp((code)->bytes + CODE_BEFORE, text, sizeof(text) - 1) == 0)
#define FOLLOWS(code, text) (memcmp((code)->bytes + CODE_BEFORE - (sizeof(text) - 1), text, sizeof(text) - 1) == 0)
#define PUSH_RBP "\x55"
#define POP_RBP "\x5d"
#define RET "\xc3"
#define MOV_RBP_RSP "\x48\x8b\xec"
#define MOV_RBP_RSP_OTHER "\x48\x89\xe5"

/* Where the call before a return address goes, or 0 if the instruction does not say. */
static uint64_t call_target(const Walk *walk, uint64_t return_address)
{
    if (!code_heaps_hold(&walk->vm->heaps, return_address))
        return 0;
    Code code = read_code(walk, return_address);
    const uint8_t *end = code.bytes + CODE_BEFORE;
    if (FOLLOWS(&code, "\x41\xff\xd2") && memcmp(end - 13, "\x49\xba", 2) == 0) { /* through r10 */
        uint64_t target;
        memcpy(&target, end - 11, sizeof target);
        return target;
    }
    int32_t distance;
    memcpy(&distance, end - sizeof distance, sizeof distance);
    return end[-5] == 0xe8 ? return_address + (uint64_t)(int64_t)distance : 0;
}

static uint64_t stack_word(const Top *top, uint64_t address)
{
    return capture_word_or_zero(top->walk->capture, address);
}

static bool try_caller(Top *top, Cursor caller, CallKind call)
{
    uint32_t depth = top->walk->depth;
    top->outcome = walk_callers(top->walk, caller, call);
    if (top->outcome == WALK_FAILED)
        top->walk->depth = depth;
    return top->outcome != WALK_FAILED;
}

static Cursor caller_before_frame(const Top *top)
{
    return (Cursor){ stack_word(top, top->at.sp), top->at.sp + WORD, top->at.fp };
}

static Cursor caller_of_frame(const Top *top, uint64_t caller_sp)
{
    return (Cursor){ stack_word(top, return_slot(caller_sp)), caller_sp, stack_word(top, saved_fp_slot(caller_sp)) };
}

/* Whether the frame is nothing but the saved frame pointer. */
static bool only_fp_is_pushed(const Top *top)
{
    const Code *code = &top->code;
    bool sets_fp = STARTS(code, MOV_RBP_RSP) || STARTS(code, MOV_RBP_RSP_OTHER);
    bool grows = STARTS(code, "\x48\x83\xec") || STARTS(code, "\x48\x81\xec");
    return top->registers &&
           (STARTS(code, POP_RBP) || (FOLLOWS(code, PUSH_RBP) && (sets_fp || grows)) ||
            (grows && (FOLLOWS(code, PUSH_RBP MOV_RBP_RSP) || FOLLOWS(code, PUSH_RBP MOV_RBP_RSP_OTHER))));
}

static bool try_stub_caller(Top *top, Cursor caller, int nesting);

/* The return address is the first word of the stack that is of a call into the given code. */
static bool search_for_call(Top *top, uint64_t from, Range code, int nesting)
{
    for (uint64_t caller_sp = from; caller_sp < from + SEARCH_WORDS * WORD; caller_sp += WORD) {
        Cursor caller = caller_of_frame(top, caller_sp);
        if (!range_holds(code, call_target(top->walk, caller.pc)))
            continue;
        if (try_stub_caller(top, caller, nesting))
            return true;
        caller.fp = top->at.fp;
        if (try_stub_caller(top, caller, nesting))
            return true;
    }
    return false;
}

/* A native method's wrapper keeps a frame pointer, and moves its sp freely around calls of the runtime. */
static bool from_wrapper_frame(Top *top, const Blob *blob)
{
    return blob->kind == BLOB_NATIVE_WRAPPER && top->at.fp - top->at.sp < SEARCH_WORDS * WORD &&
           try_caller(top, caller_of_frame(top, sp_above_fp(top->at.fp)), CALLED_JAVA);
}

static bool from_compiled(Top *top, Blob *blob)
{
    Walk *walk = top->walk;
    Site *site = site_at(walk->vm, blob, top->at.pc);
    if (!site)
        return false;
    walk->leaf_method = blob;
    bool building = top->registers && top->at.pc < blob->frame_complete;
    if (!site->measured && !building)
        site->bytes_below_frame = bytes_below_frame(walk->vm, blob, top->at.pc);
    site->measured = true;
    uint64_t saved = site->bytes_below_frame;
    /* The stack is aligned to 16 bytes at each call, and within each finished frame. */
    bool frameless = top->registers && saved == 0 && (top->at.sp % (2 * WORD) != 0 || blob->frame_bytes == 0);
    /* A method calls interpreted code through a few instructions at its own end. */
    if (frameless && top->at.pc >= blob->call_stubs && try_caller(top, caller_before_frame(top), CALLED_JAVA))
        return true;

    uint32_t depth = walk->depth;
    walk_push(walk, site->frames[site->depth - 1]);
    Cursor fp_not_saved = caller_of_frame(top, top->at.sp + blob->frame_bytes);
    fp_not_saved.fp = top->at.fp;
    if (frameless ? try_caller(top, caller_before_frame(top), CALLED_JAVA)
        : saved == 0 && only_fp_is_pushed(top)
            ? try_caller(top, caller_of_frame(top, sp_above_fp(top->at.sp)), CALLED_JAVA)
            : building && try_caller(top, fp_not_saved, CALLED_JAVA))
        return true;

    walk->depth = depth;
    Cursor frame = { top->at.pc, top->at.sp + saved, top->at.fp };
    if (frame.sp % (2 * WORD) == 0 && (saved > 0 || !only_fp_is_pushed(top)) && try_caller(top, frame, CALLED_LEAF))
        return true;
    walk_push_site(walk, site);
    return from_wrapper_frame(top, blob);
}

/* Between two frames, the interpreter and the adapters carry the return address and the caller's sp
 * in registers. Only a compiled caller needs them: any other is found by the frame pointer. */
static bool from_transit(Top *top, bool r13_is_set)
{
    const uint64_t *registers = top->registers;
    /* An adapter that calls the runtime keeps its own sp in a register that calls preserve. */
    uint64_t kept_sp = top->walk->preserved_register;
    if (!registers)
        return kept_sp > top->at.sp &&
               try_caller(top, (Cursor){ stack_word(top, kept_sp), kept_sp + WORD, top->at.fp }, CALLED_JAVA);
    uint64_t sp = top->at.sp;
    const uint64_t returns[] = { stack_word(top, sp), registers[RAX], registers[R13], registers[RDI] };
    const uint64_t caller_sps[] = {
        r13_is_set ? registers[R13] : sp + WORD, registers[RBX], registers[R11], sp + WORD, sp, registers[R13]
    };
    for (size_t r = 0; r < G_N_ELEMENTS(returns); r++) {
        if (range_holds(top->walk->vm->interpreter, returns[r]))
            continue;
        for (size_t s = 0; s < G_N_ELEMENTS(caller_sps); s++)
            if (caller_sps[s] - sp <= LARGEST_ARGUMENTS * WORD &&
                try_caller(top, (Cursor){ returns[r], caller_sps[s], top->at.fp }, CALLED_JAVA))
                return true;
    }
    return false;
}

static bool from_frame_pointer(Top *top)
{
    Hotspot *vm = top->walk->vm;
    return try_caller(top, (Cursor){ vm->interpreter.begin, top->at.sp, top->at.fp }, CALLED_JAVA) ||
           (!code_heaps_hold(&vm->heaps, stack_word(top, top->at.fp + WORD)) &&
            memory_number(vm->memory, stack_word(top, top->at.fp + WORD), 1) != 0 &&
            try_caller(top, (Cursor){ vm->call_stub_return, top->at.sp, top->at.fp }, CALLED_JAVA));
}

static bool from_running_interpreted(Top *top)
{
    Walk *walk = top->walk;
    uint64_t fp = top->at.fp;
    uint32_t depth = walk->depth;
    Cursor caller = caller_of_frame(top, sp_above_fp(fp));
    caller.sp = stack_word(top, interpreter_slot(fp, INTERPRETER_CALLER_SP));
    if (walk_push_interpreted(walk, fp, true, top->registers ? top->registers[R13] : 0) &&
        try_caller(top, caller, CALLED_JAVA))
        return true;
    walk->depth = depth;
    return false;
}

static bool from_interpreter(Top *top)
{
    uint64_t fp = top->at.fp, sp = top->at.sp;
    if (top->registers && fp >= sp && sp > interpreter_slot(fp, INTERPRETER_METHOD)) {
        Cursor caller = caller_of_frame(top, sp_above_fp(fp));
        caller.sp = fp == sp ? top->registers[R13] : stack_word(top, interpreter_slot(fp, INTERPRETER_CALLER_SP));
        if (try_caller(top, caller, CALLED_JAVA))
            return true;
    }
    /* An interpreted frame notes its sp while it calls Java code. If it has not, or sp is back there,
     * nothing is above it. Newer releases note it in words from fp. */
    uint64_t noted = stack_word(top, interpreter_slot(fp, INTERPRETER_LAST_SP));
    bool running = fp > sp && (noted == 0 || noted == sp || fp + noted * WORD == sp);
    return (running && from_running_interpreted(top)) || from_transit(top, true) || from_frame_pointer(top);
}

static bool from_stub(Top *top, const Blob *blob, int nesting);

/* The caller of a stub may have pushed arguments, or be another stub. */
static bool try_stub_caller(Top *top, Cursor caller, int nesting)
{
    Walk *walk = top->walk;
    Top outer = { .walk = walk, .at = caller };
    uint32_t depth = walk->depth;
    bool by_fp = range_holds(walk->vm->interpreter, caller.pc) || caller.pc == walk->vm->call_stub_return;
    Blob *blob = by_fp ? NULL : blobs_find(walk->vm->blobs, caller.pc);
    if ((!blob || !blob_is_java(blob)) && try_caller(top, caller, CALLED_LEAF))
        return true;
    if (!blob || caller.sp <= top->at.sp ||
        !(blob_is_java(blob) ? from_compiled(&outer, blob)
                             : nesting < NESTED_STUB_LIMIT && from_stub(&outer, blob, nesting + 1))) {
        walk->depth = depth;
        return false;
    }
    top->outcome = outer.outcome;
    return true;
}

/* Whether a return address is of a call into this blob, or into a neighbour that may jump to it. */
static bool calls_stub(const Top *top, uint64_t return_address)
{
    const Blob *called = blobs_find(top->walk->vm->blobs, call_target(top->walk, return_address));
    return called && !blob_is_java(called);
}

/* The interpreter and the stubs also call through registers. */
static bool calls_indirectly(const Top *top, uint64_t return_address)
{
    Code code = read_code(top->walk, return_address);
    const uint8_t *end = code.bytes + CODE_BEFORE;
    return code_heaps_hold(&top->walk->vm->heaps, return_address) && end[-2] == 0xff && (end[-1] & 0xf8) == 0xd0;
}

/* Between two of the stubs that pass an exception on, the address at which it was thrown is only in rdx. */
static bool from_throwing_pc(Top *top)
{
    uint64_t sp = top->at.sp, aligned_sp = sp + sp % (2 * WORD);
    uint64_t pc = top->registers ? top->registers[RDX] : 0;
    return try_caller(top, (Cursor){ pc, aligned_sp, top->at.fp }, CALLED_JAVA) ||
           try_caller(top, (Cursor){ pc, sp_above_fp(sp), stack_word(top, sp) }, CALLED_JAVA);
}

static bool from_stub(Top *top, const Blob *blob, int nesting)
{
    Walk *walk = top->walk;
    Stub stub = stubs_find(walk->vm->stubs, blob, top->at.pc);
    walk_push(walk, stub.frame);
    /* An adapter sets r13 once it has the return address in rax. */
    if (blob->kind == BLOB_ADAPTER)
        return from_transit(top, top->registers && code_heaps_hold(&walk->vm->heaps, top->registers[RAX])) ||
               from_frame_pointer(top);
    if (range_holds(stub.code, walk->vm->call_stub_return))
        return try_caller(top, (Cursor){ walk->vm->call_stub_return, top->at.sp, top->at.fp }, CALLED_JAVA);

    Cursor before_frame = caller_before_frame(top), by_fp = caller_of_frame(top, sp_above_fp(top->at.fp));
    bool at_edge = top->registers && (top->at.pc == stub.code.begin || STARTS(&top->code, RET) ||
                                      STARTS(&top->code, PUSH_RBP MOV_RBP_RSP));
    if ((at_edge && try_stub_caller(top, before_frame, nesting)) ||
        (only_fp_is_pushed(top) && try_stub_caller(top, caller_of_frame(top, sp_above_fp(top->at.sp)), nesting)))
        return true;
    /* Stubs that dispatch or allocate have no frame, and leave their caller's frame pointer in place. */
    bool fp_near = top->at.fp - top->at.sp < SEARCH_WORDS * WORD;
    bool fp_is_own = fp_near && blob->kind != BLOB_DISPATCH && range_holds(blob->code, call_target(walk, by_fp.pc));
    bool frameless = top->registers && (blob->kind == BLOB_DISPATCH || calls_stub(top, before_frame.pc));
    if ((fp_is_own && try_stub_caller(top, by_fp, nesting)) ||
        (frameless && try_stub_caller(top, before_frame, nesting)))
        return true;
    if (blob->frame_bytes > 0 && try_caller(top, caller_of_frame(top, top->at.sp + blob->frame_bytes), CALLED_LEAF))
        return true;
    /* The stubs that pass an exception on have removed a frame, and at most aligned the stack since. */
    uint64_t aligned_sp = (top->at.sp + 2 * WORD) & ~(2 * WORD - 1);
    Cursor after_unwinding = { stack_word(top, return_slot(aligned_sp)), aligned_sp, top->at.fp };
    return search_for_call(top, top->at.sp + WORD, blob->code, nesting) ||
           (fp_near && (calls_stub(top, by_fp.pc) || calls_indirectly(top, by_fp.pc)) &&
            try_stub_caller(top, by_fp, nesting)) ||
           try_caller(top, after_unwinding, CALLED_JAVA) || from_throwing_pc(top);
}

WalkOutcome walk_top_frame(Walk *walk, Cursor cursor, const uint64_t *registers)
{
    Top top = { walk, cursor, registers, read_code(walk, cursor.pc), WALK_FAILED };
    if (range_holds(walk->vm->interpreter, cursor.pc))
        return from_interpreter(&top) ? top.outcome : WALK_FAILED;
    Blob *blob = blobs_find(walk->vm->blobs, cursor.pc);
    bool found = blob && (blob_is_java(blob) ? from_compiled(&top, blob) : from_stub(&top, blob, 0));
    return found ? top.outcome : WALK_FAILED;
}
