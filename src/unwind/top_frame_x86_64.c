/* The caller is guessed from the instructions around the pc. Stale return addresses lie around in every stack:
 * a guess that comes from searching the stack must also be of a call that leads to the code above it. */
#include "unwind/lookahead_x86_64.h"
#include "unwind/top_frame.h"

enum { SEARCH_WORDS = 512, CODE_BEFORE = 16, CODE_AFTER = 8 };

typedef struct {
    uint8_t bytes[CODE_BEFORE + CODE_AFTER];
} Code;

static Code read_code_from(Memory *memory, uint64_t pc)
{
    Code code;
    if (!memory_read(memory, pc - CODE_BEFORE, code.bytes, sizeof code.bytes))
        code = (Code){ 0 };
    return code;
}

static Code read_code(const Walk *walk, uint64_t pc)
{
    return read_code_from(walk->vm->memory, pc);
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

static Cursor caller_before_frame(const Top *top)
{
    return (Cursor){ stack_word(top, top->at.sp), top->at.sp + WORD, top->at.fp };
}

static bool fp_is_near(const Top *top)
{
    return top->at.fp - top->at.sp < SEARCH_WORDS * WORD;
}

/* Whether the frame is nothing but the saved frame pointer. */
static bool only_fp_is_pushed(const Top *top, const Blob *blob)
{
    const Code around = read_code_from(blobs_memory_of(top->walk->vm->blobs, blob), top->at.pc), *code = &around;
    bool sets_fp = STARTS(code, MOV_RBP_RSP) || STARTS(code, MOV_RBP_RSP_OTHER);
    bool grows = STARTS(code, "\x48\x83\xec") || STARTS(code, "\x48\x81\xec");
    return top->registers &&
           (STARTS(code, POP_RBP) || (FOLLOWS(code, PUSH_RBP) && (sets_fp || grows)) ||
            (grows && (FOLLOWS(code, PUSH_RBP MOV_RBP_RSP) || FOLLOWS(code, PUSH_RBP MOV_RBP_RSP_OTHER))));
}

/* The return address is the first word of the stack that is of a call into the given code. */
static bool search_for_call(Top *top, uint64_t from, Range code)
{
    for (uint64_t caller_sp = from; caller_sp < from + SEARCH_WORDS * WORD; caller_sp += WORD) {
        Cursor caller = caller_of_frame(top, caller_sp);
        if (!range_holds(code, call_target(top->walk, caller.pc)))
            continue;
        if (try_stub_caller(top, caller))
            return true;
        caller.fp = top->at.fp;
        if (try_stub_caller(top, caller))
            return true;
    }
    return false;
}

/* A native method's wrapper keeps a frame pointer, and moves its sp freely around calls of the runtime. */
static bool from_wrapper_frame(Top *top, const Blob *blob)
{
    return blob->kind == BLOB_NATIVE_WRAPPER && fp_is_near(top) &&
           try_caller(top, caller_of_frame(top, sp_above_fp(top->at.fp)), CALLED_JAVA);
}

static uint64_t measure_pushed_bytes(const Top *top, Site *site, bool building)
{
    if (!site->measured && !building)
        site->bytes_below_frame = bytes_below_frame(top->walk->vm, site->blob, top->at.pc);
    site->measured = true;
    return site->bytes_below_frame;
}

/* The stack is aligned at each call, and within each finished frame. */
static bool has_no_frame(const Top *top, const Blob *blob)
{
    return top->registers && (top->at.sp % STACK_ALIGNMENT != 0 || blob->frame_bytes == 0);
}

/* A prologue may make room for the whole frame first, and save the frame pointer then. */
static bool from_frame_without_fp(Top *top, const Blob *blob)
{
    Cursor caller = caller_of_frame(top, top->at.sp + blob->frame_bytes);
    caller.fp = top->at.fp;
    return try_caller(top, caller, CALLED_JAVA);
}

static bool from_unfinished_frame(Top *top, const Blob *blob, uint64_t pushed, bool building)
{
    if (pushed == 0 && has_no_frame(top, blob))
        return try_caller(top, caller_before_frame(top), CALLED_JAVA);
    if (pushed == 0 && only_fp_is_pushed(top, blob))
        return try_caller(top, caller_of_frame(top, sp_above_fp(top->at.sp)), CALLED_JAVA);
    return building && from_frame_without_fp(top, blob);
}

static bool from_finished_frame(Top *top, const Blob *blob, uint64_t pushed)
{
    Cursor frame = { top->at.pc, top->at.sp + pushed, top->at.fp };
    if (frame.sp % STACK_ALIGNMENT != 0 || (pushed == 0 && only_fp_is_pushed(top, blob)))
        return false;
    return try_caller(top, frame, CALLED_LEAF);
}

bool from_compiled(Top *top, const Blob *blob, Site *site)
{
    Walk *walk = top->walk;
    bool building = top->registers && top->at.pc < blob->frame_complete;
    uint64_t pushed = measure_pushed_bytes(top, site, building);
    /* A method calls interpreted code through a few instructions at its own end. */
    bool in_call_stub = top->at.pc >= blob->call_stubs && pushed == 0 && has_no_frame(top, blob);
    if (in_call_stub && try_caller(top, caller_before_frame(top), CALLED_JAVA))
        return true;

    uint32_t depth = walk->depth;
    walk_push(walk, site->frames[site->depth - 1]);
    if (from_unfinished_frame(top, blob, pushed, building))
        return true;
    walk->depth = depth;
    if (from_finished_frame(top, blob, pushed))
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
    uint64_t kept_sp = top->walk->preserved_registers[0];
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
    uint64_t return_address = stack_word(top, top->at.fp + WORD);
    return try_caller(top, (Cursor){ vm->interpreter.begin, top->at.sp, top->at.fp }, CALLED_JAVA) ||
           (!code_heaps_hold(&vm->heaps, return_address) && memory_number(vm->memory, return_address, 1) != 0 &&
            from_entry_frame(top));
}

bool from_interpreter(Top *top)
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
    return (running && from_running_interpreted(top, top->registers ? top->registers[R13] : 0)) ||
           from_transit(top, true) || from_frame_pointer(top);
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
    uint64_t sp = top->at.sp, aligned_sp = sp + sp % STACK_ALIGNMENT;
    uint64_t pc = top->registers ? top->registers[RDX] : 0;
    return try_caller(top, (Cursor){ pc, aligned_sp, top->at.fp }, CALLED_JAVA) ||
           try_caller(top, (Cursor){ pc, sp_above_fp(sp), stack_word(top, sp) }, CALLED_JAVA);
}

/* An adapter sets r13 once it has the return address in rax. */
static bool from_adapter(Top *top)
{
    bool r13_is_set = top->registers && code_heaps_hold(&top->walk->vm->heaps, top->registers[RAX]);
    return from_transit(top, r13_is_set) || from_frame_pointer(top);
}

static bool from_stub_edge(Top *top, const Blob *blob, Range routine)
{
    Code code = read_code(top->walk, top->at.pc);
    bool before_or_after_frame =
        top->registers && (top->at.pc == routine.begin || STARTS(&code, RET) || STARTS(&code, PUSH_RBP MOV_RBP_RSP));
    if (before_or_after_frame && try_stub_caller(top, caller_before_frame(top)))
        return true;
    return only_fp_is_pushed(top, blob) && try_stub_caller(top, caller_of_frame(top, sp_above_fp(top->at.sp)));
}

static bool from_own_frame_pointer(Top *top, const Blob *blob)
{
    Cursor caller = caller_of_frame(top, sp_above_fp(top->at.fp));
    return fp_is_near(top) && blob->kind != BLOB_DISPATCH &&
           range_holds(blob->code, call_target(top->walk, caller.pc)) && try_stub_caller(top, caller);
}

/* Stubs that dispatch or allocate have no frame, and leave their caller's frame pointer in place. */
static bool from_frameless_stub(Top *top, const Blob *blob)
{
    Cursor caller = caller_before_frame(top);
    return top->registers && (blob->kind == BLOB_DISPATCH || calls_stub(top, caller.pc)) &&
           try_stub_caller(top, caller);
}

static bool from_fixed_frame(Top *top, const Blob *blob)
{
    return blob->frame_bytes > 0 && try_caller(top, caller_of_frame(top, top->at.sp + blob->frame_bytes), CALLED_LEAF);
}

/* The call does not name this stub, but may well have led here. */
static bool from_likely_frame_pointer(Top *top)
{
    Cursor caller = caller_of_frame(top, sp_above_fp(top->at.fp));
    return fp_is_near(top) && (calls_stub(top, caller.pc) || calls_indirectly(top, caller.pc)) &&
           try_stub_caller(top, caller);
}

/* The stubs that pass an exception on have removed a frame, and at most aligned the stack since. */
static bool from_unwound_frame(Top *top)
{
    uint64_t aligned_sp = (top->at.sp + STACK_ALIGNMENT) & ~(STACK_ALIGNMENT - 1);
    return try_caller(top, (Cursor){ stack_word(top, return_slot(aligned_sp)), aligned_sp, top->at.fp }, CALLED_JAVA);
}

static bool from_stub_exit(Top *top, Blob *blob)
{
    Cursor caller;
    return blob->kind == BLOB_STUB && lookahead_find_stubs_caller(top, blob, &caller) && try_stub_caller(top, caller);
}

/* A poll's trap is no call. Until its stub has stored the poll's address, that place holds anything. */
static bool from_safepoint_stub(Top *top, Blob *blob)
{
    Cursor caller;
    return lookahead_find_stubs_caller(top, blob, &caller) && try_caller(top, caller, CALLED_JAVA);
}

Cursor caller_of_entry_stub(const Top *top)
{
    Code code = read_code(top->walk, top->at.pc);
    if (top->registers && (STARTS(&code, RET) || STARTS(&code, PUSH_RBP MOV_RBP_RSP)))
        return caller_before_frame(top);
    bool sets_fp = top->registers && FOLLOWS(&code, PUSH_RBP) && STARTS(&code, MOV_RBP_RSP);
    return caller_of_frame(top, sp_above_fp(sets_fp ? top->at.sp : top->at.fp));
}

bool from_stub(Top *top, Blob *blob, Range routine)
{
    if (blob->kind == BLOB_ADAPTER)
        return from_adapter(top);
    if (strstr(blob->name, "Safepoint"))
        return from_safepoint_stub(top, blob);
    /* One blob holds many routines, and the frame of one may hold a stale return address of another. */
    return from_stub_edge(top, blob, routine) || from_own_frame_pointer(top, blob) || from_stub_exit(top, blob) ||
           from_frameless_stub(top, blob) || from_fixed_frame(top, blob) ||
           search_for_call(top, top->at.sp + WORD, routine) || search_for_call(top, top->at.sp + WORD, blob->code) ||
           from_likely_frame_pointer(top) || from_unwound_frame(top) || from_throwing_pc(top);
}
